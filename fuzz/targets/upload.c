/* A stranger's file on its way into a store: archives within archives, sorting, indexing, and the release's record. */
#include "fuzz.h"
#include "serve/inflated_size.h"
#include "symbols/import/add.h"

static void hear_release(void *context, const struct release *release, bool is_change, uint64_t bytes) {
    (void)context, (void)is_change, (void)bytes;
    struct buffer json = {0};
    release_write(release, store_library_detail, &json);
    buffer_free(&json);
}

static void hear_remark(void *faults, const char *message, bool is_fault) {
    fuzz_touch(slice_of(message));
    *(size_t *)faults += is_fault;
}

static const char *name_for(struct slice input) {
    if (slice_starts(input, "PK"))
        return input.size % 2 ? "upload/app.apk" : "upload/symbols.zip";
    return slice_starts(input, "\177ELF") ? "upload/libshop.so" : "upload/file";
}

void fuzz_one(struct slice input) {
    enum { MAX_UPLOAD_BYTES = 4 << 20 };
    if (!inflates_within(input, MAX_UPLOAD_BYTES))
        return;
    struct arena arena = {0};
    struct unstack_error error;
    size_t faults = 0;
    struct store_listener listener = {hear_release, hear_remark, &faults};
    const char *path = fuzz_file(name_for(input), input), *store = arena_printf(&arena, "%s/store", fuzz_folder()).data;
    struct store_addition addition = {.paths = &path, .path_count = 1, .is_confined = true};
    if (store_add(store, &addition, listener, &error)) {
        release_list releases = {0};
        faults = 0;
        REQUIRE(store_list(store, &arena, &releases, listener, &error) && faults == 0);
    }
    fuzz_empty_folder();
    arena_free(&arena);
}
