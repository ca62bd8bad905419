/* Sorts what was found into releases, and writes each. */
#include "base/file_name.h"
#include "store/haul.h"
#include "store/libraries.h"

#include <inttypes.h>

typedef ARRAY_OF(const struct hauled *) item_list;

/* Which release */

/* Whether a package file of this app, or of any if that is NULL, is the mapping's. */
static bool has_package_of(const struct haul *haul, struct slice map_id, const struct app_identity *app) {
    for (size_t i = 0; i < haul->items.count; i++) {
        const struct hauled *other = &haul->items.items[i];
        bool is_debug_build = slice_contains(other->file.path, "/debug/") || slice_ends(other->file.path, "-debug.apk");
        if (other->file.kind == DOCUMENT_DEX && slice_equal(other->tie, map_id) && (map_id.size || !is_debug_build) &&
            (!app || app_equals(&other->app, app)))
            return true;
    }
    return false;
}

static bool has_android_app(const struct haul *haul) {
    for (size_t i = 0; i < haul->items.count; i++)
        if (haul->items.items[i].file.kind == DOCUMENT_DEX && app_is_known(&haul->items.items[i].app))
            return true;
    return false;
}

/*
 * A build folder holds several variants, and stale ones. A file that names its app goes with that. A mapping goes with
 * the app that R8 marked with its ID, else with the unmarked release builds, else with none. The rest goes with all.
 */
static bool belongs_to(const struct haul *haul, const struct hauled *item, const struct app_identity *app) {
    if (app_is_known(&item->app))
        return app_equals(&item->app, app);
    if (item->file.kind != DOCUMENT_MAPPING || !has_android_app(haul))
        return app_is_known(app) || haul->apps.count == 0;
    struct slice tie = has_package_of(haul, item->file.map_id, NULL) ? item->file.map_id : NO_SLICE;
    return has_package_of(haul, tie, NULL) ? has_package_of(haul, tie, app) : !app_is_known(app);
}

/* Its record */

static struct slice key_of(const struct hauled *item) {
    return item->library.id_hex.size ? item->library.id_hex : item->file.sha256;
}

static int by_key(const void *a, const void *b) {
    return slice_compare(key_of(*(const struct hauled *const *)a), key_of(*(const struct hauled *const *)b));
}

/* Of contents alone, so that the same build is the same release wherever it lies, and stripped or not. */
static struct slice id_of(struct arena *arena, const struct app_identity *app, const item_list *items) {
    item_list sorted = {0};
    struct buffer text = {0};
    for (size_t i = 0; i < items->count; i++)
        ARENA_PUSH(arena, &sorted, items->items[i]);
    ARRAY_SORT(&sorted, by_key);
    buffer_printf(&text, "%.*s\n%.*s\n%" PRIu64 "\n", SLICE_ARG(app->package), SLICE_ARG(app->version),
                  app->version_code);
    for (size_t i = 0; i < sorted.count; i++) {
        bool is_dwz_file = sorted.items[i]->library.id_hex.size && !sorted.items[i]->library.name.size;
        if (!is_dwz_file && (i == 0 || by_key(&sorted.items[i - 1], &sorted.items[i]) != 0))
            buffer_printf(&text, "%s\n", key_of(sorted.items[i]).data);
    }
    struct slice id = slice_first(sha256_of(arena, buffer_slice(&text)), RELEASE_ID_DIGITS);
    arena->failed |= text.failed;
    buffer_free(&text);
    return id;
}

static struct slice folder_of(struct writer *writer, const struct app_identity *app, const item_list *items) {
    struct slice id = id_of(&writer->arena, app, items);
    struct slice name =
        arena_printf(&writer->arena, "%.*s%s%.*s%s%.*s", SLICE_ARG(app->package), app->package.size ? "-" : "",
                     SLICE_ARG(app->version), app->version.size ? "-" : "", SLICE_ARG(id));
    struct buffer path = {0};
    buffer_printf(&path, "%s/releases/", writer->store.data);
    buffer_add_file_name(&path, name);
    struct slice folder = arena_copy(&writer->arena, buffer_slice(&path));
    writer->arena.failed |= path.failed;
    buffer_free(&path);
    return folder;
}

static bool lists_library(const struct release *release, const struct release_library *library) {
    for (size_t i = 0; i < release->libraries.count; i++)
        if (slice_equal(release->libraries.items[i].id_hex, library->id_hex) &&
            (!library->name.size ||
             slice_equal(library_stem(release->libraries.items[i].name), library_stem(library->name))))
            return true;
    return false;
}

/* A release that is there keeps its files' paths and its date. It may gain a dwz file, or a library's other name. */
static void fill_record(struct arena *arena, struct release *release, const item_list *items, bool is_new) {
    for (size_t i = 0; i < items->count; i++) {
        const struct hauled *item = items->items[i];
        if (item->library.id_hex.size && !lists_library(release, &item->library))
            ARENA_PUSH(arena, &release->libraries, item->library);
        else if (!item->library.id_hex.size && is_new)
            ARENA_PUSH(arena, &release->files, item->file);
    }
}

static bool put_record(struct writer *writer, const struct release *release, const char *name) {
    struct buffer json = {0};
    release_write(release, NULL, &json);
    buffer_add_byte(&json, '\n');
    writer->arena.failed |= json.failed;
    bool is_put = writer_put(writer, arena_printf(&writer->arena, "%s/%s", release->folder.data, name),
                             (struct source){.bytes = buffer_slice(&json)});
    buffer_free(&json);
    return is_put;
}

/* Its files */

static bool index_mapping(struct writer *writer, struct slice path) {
    struct listed_file file = {.path = path};
    struct document *mapping = document_open(&file, DOCUMENT_MAPPING, writer->error);
    bool is_indexed = mapping && document_write_index(mapping, writer->error);
    document_release(mapping);
    return is_indexed;
}

static bool put_item(struct writer *writer, struct slice path, const struct hauled *item) {
    const struct document *document = item->document;
    if (document)
        return writer_put(writer, path,
                          (struct source){document->storage.bytes, document->on_disk.data, document->stamp});
    struct file_set *files;
    struct unstack_error told_when_gathered;
    binary_gather_files(item->binary, &files, &told_when_gathered);
    return library_put_companions(writer, path, files) && writer_put(writer, path, library_source(files->main));
}

static bool put_files(struct writer *writer, const struct release *release, const item_list *items) {
    struct table by_contents = {0};
    bool is_ok = true;
    for (size_t i = 0; is_ok && i < items->count; i++)
        is_ok =
            table_put(&by_contents, key_of(items->items[i]), (void *)items->items[i]) || fail_no_memory(writer->error);
    for (size_t i = 0; is_ok && i < release->files.count; i++) {
        const struct release_file *file = &release->files.items[i];
        const struct hauled *item = table_get(&by_contents, file->sha256);
        is_ok = !item || !item->file.sha256.size ||
                put_item(writer, arena_printf(&writer->arena, "%s/%s", release->folder.data, file->path.data), item);
    }
    table_free(&by_contents);
    return is_ok;
}

/* The originals are safe by now, so a failure here loses nothing. */
static void index_files(struct writer *writer, const struct release *release) {
    bool is_ok = true;
    for (size_t i = 0; i < release->libraries.count + release->files.count && !writer->arena.failed; i++) {
        if (i < release->libraries.count) {
            const struct release_library *library = &release->libraries.items[i];
            is_ok = !library->name.size ||
                    library_index(writer, store_library_path(&writer->arena, writer->store, library->id_hex, ".debug"));
        } else {
            const struct release_file *file = &release->files.items[i - release->libraries.count];
            struct slice path = arena_printf(&writer->arena, "%s/%s", release->folder.data, file->path.data);
            is_ok = file->kind == DOCUMENT_NONE      ? library_index(writer, path)
                    : file->kind == DOCUMENT_MAPPING ? index_mapping(writer, path)
                                                     : true;
        }
        if (!is_ok)
            writer_remark(writer, false, "%s; it is kept without an index, so decoding is slower",
                          writer->error->message);
    }
}

static bool put_release(struct writer *writer, struct app_identity app, const item_list *items) {
    struct slice folder = folder_of(writer, &app, items);
    struct unstack_error then_it_is_new;
    if (writer->arena.failed)
        return fail_no_memory(writer->error);
    struct release *release = release_read(folder, RELEASE_RECORD, &writer->arena, &then_it_is_new);
    struct release new_release = {.folder = folder, .app = app, .added_us = calendar_us()};
    const bool is_new = !release;
    release = is_new ? &new_release : release;
    size_t known_libraries = release->libraries.count;
    fill_record(&writer->arena, release, items, is_new);
    if (is_new && !put_record(writer, release, PENDING_RECORD))
        return false;
    if (!put_files(writer, release, items))
        return false;
    if (is_new ? !file_move(arena_printf(&writer->arena, "%s/" PENDING_RECORD, folder.data).data,
                            arena_printf(&writer->arena, "%s/" RELEASE_RECORD, folder.data).data, writer->error)
               : release->libraries.count > known_libraries && !put_record(writer, release, RELEASE_RECORD))
        return false;
    index_files(writer, release);
    if (writer->listener.release)
        writer->listener.release(writer->listener.context, release, writer->changes > 0, 0);
    return true;
}

static struct app_identity overridden(struct app_identity app, const struct app_identity *given) {
    bool is_other_version = given->version.size && !slice_equal(given->version, app.version);
    return (struct app_identity){given->package.size ? given->package : app.package,
                                 given->version.size ? given->version : app.version,
                                 is_other_version ? 0 : app.version_code};
}

static bool put_releases(struct haul *haul, const struct store_addition *addition) {
    struct writer *writer = haul->writer;
    if (haul->items.count == 0)
        return fail(writer->error, UNSTACK_INVALID,
                    "%s%s: found no library, mapping, source map, name cache or APK to keep", addition->paths[0],
                    addition->path_count > 1 ? " and the rest" : "");
    /* The last round is for what belongs to no app. A version from the user is for all that was found. */
    const bool is_one = addition->app.version.size > 0;
    for (size_t round = is_one ? haul->apps.count : 0; round <= haul->apps.count; round++) {
        struct app_identity app = round < haul->apps.count ? haul->apps.items[round] : (struct app_identity){0};
        item_list items = {0};
        for (size_t i = 0; i < haul->items.count; i++)
            if (is_one || belongs_to(haul, &haul->items.items[i], &app))
                ARENA_PUSH(&writer->arena, &items, &haul->items.items[i]);
        app = is_one && haul->apps.count == 1 ? haul->apps.items[0] : app;
        if (items.count && !put_release(writer, overridden(app, &addition->app), &items))
            return false;
    }
    return !writer->arena.failed || fail_no_memory(writer->error);
}

bool store_add(const char *store, const struct store_addition *addition, struct store_listener listener,
               struct unstack_error *error) {
    struct writer writer;
    struct haul haul = {0};
    bool is_added = writer_open(&writer, store, listener, error) && haul_gather(&haul, &writer, addition) &&
                    put_releases(&haul, addition);
    haul_free(&haul);
    writer_close(&writer);
    return is_added;
}
