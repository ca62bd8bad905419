/* Zip archives: the central directory, its zip64 fields, and the entries. */
#include "formats/zip/zip.h"
#include "base/bounds.h"
#include "fuzz.h"

#include <stdlib.h>

struct listing {
    struct slice archive;
    uint64_t bytes_left; /* to extract */
};

static bool wants(void *context, struct slice name) {
    (void)context;
    fuzz_touch(name);
    return true;
}

static void visit(void *context, struct slice name, const struct zip_entry *entry) {
    struct listing *listing = context;
    struct unstack_error error;
    char room[64];
    struct slice head = zip_head(listing->archive, entry, room, sizeof room);
    (void)name;
    fuzz_touch(zip_in_place(listing->archive, entry));
    if (entry->size > listing->bytes_left)
        return;
    listing->bytes_left -= entry->size;
    char *bytes = zip_extract(listing->archive, entry, &error);
    if (bytes && entry->size)
        REQUIRE(slice_has_prefix((struct slice){bytes, (size_t)entry->size}, head));
    free(bytes);
}

void fuzz_one(struct slice input) {
    struct unstack_error error;
    zip_list(input, (struct zip_visitor){wants, visit, &(struct listing){input, MEBIBYTES(1)}}, &error);
}
