/* What names an app and its version: each kind of manifest, a project's app.json5, and a store's release.json. */
#include "fuzz.h"
#include "symbols/store/store.h"

#include <libdeflate.h>

static void touch_app(struct app_identity app) {
    fuzz_touch(app.package);
    fuzz_touch(app.version);
}

static void add_number(struct buffer *out, uint64_t value, size_t size) {
    buffer_add(out, (struct slice){(const char *)&value, size});
}

/* What an entry's header and its line in the directory share. */
static void add_entry_facts(struct buffer *zip, struct slice name, struct slice bytes) {
    add_number(zip, 0, 6); /* the version needed, the flags and the method */
    add_number(zip, 0, 4); /* the time */
    add_number(zip, libdeflate_crc32(0, bytes.data, bytes.size), 4);
    add_number(zip, bytes.size, 4);
    add_number(zip, bytes.size, 4);
    add_number(zip, name.size, 4); /* and no extra field */
}

/* An archive of one stored entry, so that no mutation is lost on its checksum. */
static void pack(struct buffer *zip, struct slice name, struct slice bytes) {
    buffer_add_text(zip, "PK\3\4");
    add_entry_facts(zip, name, bytes);
    buffer_add(zip, name);
    buffer_add(zip, bytes);
    size_t directory = zip->size;
    buffer_add_text(zip, "PK\1\2");
    add_number(zip, 0, 2); /* the version that made it */
    add_entry_facts(zip, name, bytes);
    add_number(zip, 0, 6); /* the comment, the disk and the inner attributes */
    add_number(zip, 0, 8); /* the outer attributes and the entry's offset */
    buffer_add(zip, name);
    size_t end = zip->size;
    buffer_add_text(zip, "PK\5\6");
    add_number(zip, 0, 4); /* the disks */
    add_number(zip, 1, 2);
    add_number(zip, 1, 2);
    add_number(zip, end - directory, 4);
    add_number(zip, directory, 6); /* and no comment */
}

static void read_packed(const char *name, struct slice input, struct arena *arena) {
    struct buffer zip = {0};
    struct app_identity app;
    struct unstack_error error;
    pack(&zip, slice_of(name), input);
    if (manifest_of_archive(buffer_slice(&zip), arena, &app, &error))
        touch_app(app);
    else
        REQUIRE(slice_starts(slice_of(error.message), name) && error.code != UNSTACK_NO_MEMORY);
    buffer_free(&zip);
}

static void check_paths(const struct release *release, struct arena *arena) {
    for (size_t i = 0; i < release->files.count; i++)
        REQUIRE(!slice_contains(arena_printf(arena, "/%s/", release->files.items[i].path.data), "/../"));
    for (size_t i = 0; i < release->libraries.count; i++) {
        const struct release_library *library = &release->libraries.items[i];
        REQUIRE(!slice_contains(store_library_path(arena, slice_of("store"), library->id_hex, ""), ".."));
    }
}

/* A record that was read is written again when its release gains a library, and must still be readable then. */
static void read_release(struct slice input, struct arena *arena) {
    struct unstack_error error;
    struct buffer text = {0};
    struct release first = {.folder = slice_of("store/releases/0123456789ab")}, again = first;
    if (!release_parse(input, &first, arena, &error))
        return;
    check_paths(&first, arena);
    release_is_called(&first, slice_of("123456"));
    release_describe(&first, &text);
    text.size = 0;
    release_write(&first, NULL, &text);
    REQUIRE(release_parse(buffer_slice(&text), &again, arena, &error));
    REQUIRE(again.files.count == first.files.count && again.libraries.count == first.libraries.count);
    REQUIRE(again.added_us == first.added_us && again.app.version_code == first.app.version_code);
    buffer_free(&text);
}

void fuzz_one(struct slice input) {
    static const char *const names[] = {"AndroidManifest.xml", "base/manifest/AndroidManifest.xml", "module.json"};
    struct arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        read_packed(names[i], input, &arena);
    touch_app(manifest_of_json5(input, &arena));
    read_release(input, &arena);
    arena_free(&arena);
}
