#include "symbols/project_version.h"

#include "symbols/stored_files.h"
#include "symbols/symbols.h"

#include <inttypes.h>

/* What cannot be read tells nothing. */
static struct app_identity read_app(struct listed_file *package, struct arena *arena) {
    struct app_identity app = {0};
    struct binary_storage storage;
    struct unstack_error error;
    if (!listed_file_load(package, &storage, &error) || !manifest_of_archive(storage.bytes, arena, &app, &error))
        arena->failed |= error.code == UNSTACK_NO_MEMORY;
    binary_storage_free(&storage);
    return app;
}

static struct slice read_package(struct slice on_disk, struct arena *arena) {
    struct slice package = NO_SLICE;
    if (file_role_of(on_disk) == FILE_ARCHIVE)
        package = read_app(&(struct listed_file){.path = on_disk}, arena).package;
    if (!package.size)
        package = manifest_package_of_mapping(on_disk, arena);
    return package.size ? package : manifest_of_project(on_disk.data, arena).package;
}

struct slice project_package_of(struct unstack_symbols *symbols, struct slice on_disk, struct arena *arena) {
    struct file_stamp stamp = {0};
    struct unstack_error then_it_tells_nothing;
    struct slice package;
    file_stamp(on_disk.data, &stamp, &then_it_tells_nothing);
    struct slice key = arena_printf(arena, "package at %" PRId64 " of %s", stamp.modified_ns, on_disk.data);
    if (shared_cache_recall(&symbols->names, key, arena, &package))
        return package;
    package = read_package(on_disk, arena);
    if (!arena->failed)
        shared_cache_remember(&symbols->names, key, package);
    return package;
}

/* That a package file holds, or that another file's project builds. NULL if its version is not known. */
static const struct app_identity *app_of(struct catalog *catalog, struct listed_file *file, bool is_package) {
    if (!file->app) {
        file->app = ARENA_NEW(&catalog->arena, struct app_identity, 1);
        if (!file->app)
            return NULL;
        *file->app = is_package ? read_app(file, &catalog->arena)
                                : manifest_of_project(listed_file_on_disk(file)->path.data, &catalog->arena);
    }
    return file->app->version.size || file->app->version_code ? file->app : NULL;
}

static bool are_all_apps_of_other_versions(struct catalog *catalog, struct slice version) {
    static const char *const suffixes[] = {".apk", ".aab", ".hap", NULL};
    const file_list *archives = &catalog->by_role[FILE_ARCHIVE];
    bool has_any = false;
    for (size_t i = 0; i < archives->count; i++) {
        struct listed_file *file = archives->items[i];
        const struct app_identity *app =
            slice_any(file->path, slice_ends, suffixes) ? app_of(catalog, file, true) : NULL;
        if (app && !app_is_of_other_version(app, version))
            return false;
        has_any |= app != NULL;
    }
    return has_any;
}

static int likeness(const struct app_identity *app, const struct report *report) {
    return 2 * slice_equal(app->package, report->package) + !app_is_of_other_version(app, report->version);
}

static const struct app_identity *built_app(struct catalog *catalog, struct slice path, struct report *report) {
    const file_list *archives = &catalog->by_role[FILE_ARCHIVE];
    const struct app_identity *best = NULL;
    struct slice folder = archives->count ? manifest_project_folder(path, &report->arena) : NO_SLICE;
    for (size_t i = 0; i < archives->count; i++) {
        struct listed_file *file = archives->items[i];
        bool is_built = slice_ends(file->path, ".hap") && slice_has_prefix(file->path, folder) &&
                        slice_contains(slice_from(file->path, folder.size), "outputs/") && !file->release.size;
        const struct app_identity *app = is_built ? app_of(catalog, file, true) : NULL;
        if (app && (!best || likeness(app, report) > likeness(best, report)))
            best = app;
    }
    return best;
}

struct app_identity project_app_as_built(struct unstack_symbols *symbols, struct slice path, struct report *report) {
    struct app_identity app = {0};
    lock_acquire(&symbols->lock);
    const struct app_identity *built = symbols->catalog ? built_app(symbols->catalog, path, report) : NULL;
    if (built)
        app = (struct app_identity){arena_copy(&report->arena, built->package),
                                    arena_copy(&report->arena, built->version), built->version_code};
    report->arena.failed |= symbols->catalog && symbols->catalog->arena.failed;
    lock_release(&symbols->lock);
    return app;
}

bool project_is_at_other_version(struct catalog *catalog, struct listed_file *file, struct report *report) {
    bool is_arkts = file->kind == DOCUMENT_ARK_MAP || file->kind == DOCUMENT_NAME_CACHE;
    const struct app_identity *app = is_arkts ? app_of(catalog, file, false) : NULL;
    if (!app)
        return are_all_apps_of_other_versions(catalog, report->version);
    const struct app_identity *built = built_app(catalog, listed_file_on_disk(file)->path, report);
    return app_is_of_other_version(built ? built : app, report->version);
}
