#include "symbols/project_version.h"

#include "symbols/stored_files.h"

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

bool project_is_at_other_version(struct catalog *catalog, struct listed_file *file, struct slice version) {
    bool is_arkts = file->kind == DOCUMENT_ARK_MAP || file->kind == DOCUMENT_NAME_CACHE;
    const struct app_identity *app = is_arkts ? app_of(catalog, file, false) : NULL;
    return app ? app_is_of_other_version(app, version) : are_all_apps_of_other_versions(catalog, version);
}
