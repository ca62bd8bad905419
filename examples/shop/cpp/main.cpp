// Usage: shop CRASH_FOLDER ITEM...
#include <cstdio>
#include <unstack/capture.h>

extern "C" long shop_checkout(const char *const *items, int count);

int main(int argc, char **argv) {
    if (argc < 2 || unstack_crash_install(argv[1]) != 0)
        return 2;
    std::printf("%ld cents\n", shop_checkout(argv + 2, argc - 2));
}
