#include "symbols/project_version.h"

#include "symbols/stored_files.h"
#include "symbols/symbols.h"

static void read_app(struct catalog *catalog, struct listed_file *package) {
    struct binary_storage storage;
    struct unstack_error error;
    if (!listed_file_load(package, &storage, &error) ||
        !manifest_of_archive(storage.bytes, &catalog->arena, package->app, &error))
        catalog->arena.failed |= error.code == UNSTACK_NO_MEMORY;
    listed_file_unload(&storage);
}

/* That a package file holds, or that another file's project builds. NULL if its version is not known. */
static const struct app_identity *app_of(struct catalog *catalog, struct listed_file *file, bool is_package) {
    if (!file->app) {
        file->app = ARENA_NEW(&catalog->arena, struct app_identity, 1);
        if (!file->app)
            return NULL;
        if (is_package)
            read_app(catalog, file);
        else
            *file->app = manifest_of_project(listed_file_on_disk(file)->path.data, &catalog->arena);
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

/* The start of the path up to the folder that has AppScope; nothing if the path starts inside that. */
static struct slice project_folder(struct slice path, struct arena *arena) {
    struct file_stamp stamp;
    struct unstack_error error;
    for (size_t end; (end = slice_find_last(path, "/")) != NOT_FOUND; path.size = end) {
        struct slice folder = slice_first(path, end + 1);
        struct slice manifest = arena_printf(arena, "%.*sAppScope/app.json5", SLICE_ARG(folder));
        if (arena->failed || file_stamp(manifest.data, &stamp, &error))
            return folder;
        arena->failed |= error.code == UNSTACK_NO_MEMORY;
    }
    return NO_SLICE;
}

static int likeness(const struct app_identity *app, const struct report *report) {
    return 2 * slice_equal(app->package, report->package) + !app_is_of_other_version(app, report->version);
}

static const struct app_identity *built_app(struct catalog *catalog, struct slice path, struct report *report) {
    const file_list *archives = &catalog->by_role[FILE_ARCHIVE];
    const struct app_identity *best = NULL;
    struct slice folder = archives->count ? project_folder(path, &report->arena) : NO_SLICE;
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
