/* Gives a target the empty input and then each file that is named, where there is no libFuzzer. */
#include "fuzz.h"
#include "platform/os.h"

#include <stdio.h>

int main(int argc, char **argv) {
    fuzz_one(slice_of(""));
    for (int i = 1; i < argc; i++) {
        struct mapped_file file;
        struct unstack_error error;
        fprintf(stderr, "%s\n", argv[i]);
        REQUIRE(file_map(argv[i], &file, &error));
        fuzz_one(file.bytes);
        file_unmap(&file);
    }
    return 0;
}
