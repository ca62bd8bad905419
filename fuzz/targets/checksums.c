/* The input as a stored file, with one byte changed; and as the checksums of one. */
#include "formats/checksums.h"
#include "fuzz.h"

#include <stdlib.h>

void fuzz_one(struct slice input) {
    struct unstack_error error;
    struct buffer table = {0}, changed = {0};
    struct checksums foreign = {.table = input, .file.bytes = input};
    REQUIRE(checksums_check_all(&foreign, &error) || checksums_are_usable(input));
    checksums_make(input, &table);
    buffer_add(&changed, input);
    struct checksums checksums = {.table = buffer_slice(&table), .file.bytes = buffer_slice(&changed)};
    REQUIRE(checksums_are_usable(checksums.table) && checksums_check_all(&checksums, &error));
    if (input.size) {
        const size_t at = (uint8_t)input.data[0] * (input.size - 1) / UINT8_MAX;
        changed.data[at] ^= 1;
        const struct slice part = {changed.data + at, 1};
        REQUIRE(!checksums_check(&checksums, part, &error) && checksums_remember_passed(&checksums));
        /* Neither the blocks that pass nor a failure may mark the changed block as passed. */
        REQUIRE(!checksums_check_all(&checksums, &error) && !checksums_check(&checksums, part, &error));
        free(checksums.passed);
    }
    buffer_free(&table);
    buffer_free(&changed);
}
