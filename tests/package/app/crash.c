/* Usage: crash FOLDER. Crashes, and has the device library write the report there. */
#include <unstack/capture.h>

int main(int argc, char **argv) {
    if (argc != 2 || unstack_crash_install(argv[1]) != 0)
        return 2;
    __builtin_trap();
}
