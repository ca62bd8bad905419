/*
 * A build folder holds several variants, and stale ones. A file goes with the app that it names, or with those that
 * carry its ID; failing that, with the app whose folder it is in, as in an archive of past releases. What has no such
 * tie is of the latest build, so it goes with each app that is not left over.
 */
#include "symbols/import/release_plan.h"

#include "symbols/store/write/versions.h"

struct sorter {
    const struct import *import;
    struct arena *arena;
    lot_list lots;
    struct table by_path; /* the lot of each package file */
    struct table by_id;   /* the lot_list that carries a build ID or a map ID */
    struct table by_role; /* the lot nearest to the files of a role; `appless` if they are near several */
    lot_list unmarked;    /* Android release builds that have no map ID */
    lot_list current;     /* those that are not left over */
    bool has_android_app, has_hap;
    bool has_named_mapping; /* one that names its app, which then has no other */
    struct lot *appless;
};

static bool app_equals(const struct app_identity *a, const struct app_identity *b) {
    return slice_equal(a->package, b->package) && slice_equal(a->version, b->version) &&
           a->version_code == b->version_code;
}

/* The manifest of a split APK has the version's code, and not its name. */
static struct app_identity completed(const struct import *import, struct app_identity app) {
    for (size_t i = 0; i < import->packages.count && !app.version.size && app.version_code; i++) {
        const struct app_identity *other = &import->packages.items[i].app;
        if (slice_equal(other->package, app.package) && other->version_code == app.version_code)
            app.version = other->version;
    }
    return app;
}

/* The app's one lot; that for no app when memory runs out. */
static struct lot *lot_of(struct sorter *sorter, struct app_identity app) {
    if (!app_is_known(&app))
        return sorter->appless;
    app = completed(sorter->import, app);
    for (size_t i = 0; i < sorter->lots.count; i++)
        if (app_equals(&sorter->lots.items[i]->app, &app))
            return sorter->lots.items[i];
    struct lot *lot = ARENA_NEW(sorter->arena, struct lot, 1);
    if (!lot || !ARENA_PUSH(sorter->arena, &sorter->lots, lot))
        return sorter->appless;
    lot->app = app;
    return lot;
}

static void tie(struct sorter *sorter, struct slice id, struct lot *lot) {
    lot_list *lots = table_get(&sorter->by_id, id);
    if (!lots) {
        lots = ARENA_NEW(sorter->arena, lot_list, 1);
        sorter->arena->failed |= !lots || !table_put(&sorter->by_id, id, lots);
    }
    if (lots)
        ARENA_PUSH(sorter->arena, lots, lot);
}

static void take_package(struct sorter *sorter, const struct package_file *package) {
    if (!app_is_known(&package->app))
        return;
    struct lot *lot = lot_of(sorter, package->app);
    sorter->arena->failed |= !table_put(&sorter->by_path, package->path, lot);
    sorter->has_android_app |= package->is_android;
    sorter->has_hap |= !package->is_android;
    if (package->map_id.size)
        tie(sorter, package->map_id, lot);
    else if (package->is_android && !is_debug_apk(package->path))
        ARENA_PUSH(sorter->arena, &sorter->unmarked, lot);
}

/* What was built says more than a project's settings, which may have moved on since. */
static bool names_its_app(const struct sorter *sorter, const struct imported *item) {
    bool was_built = item->file.kind == DOCUMENT_MAPPING ? sorter->has_android_app : sorter->has_hap;
    return app_is_known(&item->app) && (item->file.kind == DOCUMENT_DEX || item->predates_version || !was_built);
}

/* The APKs for each ABI have one name for their version, and codes of their own. */
static bool is_left_over(const struct sorter *sorter, const struct app_identity *app) {
    const struct app_version own = {.name = app->version, .code = app->version_code};
    for (size_t i = 0; i < sorter->lots.count; i++) {
        const struct app_identity *other = &sorter->lots.items[i]->app;
        const struct app_version rival = {.name = other->version, .code = other->version_code};
        if (slice_equal(other->package, app->package) && !slice_equal(rival.name, own.name) &&
            (rival.code > own.code ? !version_outruns_code(&own, &rival) : version_outruns_code(&rival, &own)))
            return true;
    }
    return false;
}

static void find_apps(struct sorter *sorter) {
    const struct import *import = sorter->import;
    for (size_t i = 0; i < import->packages.count; i++)
        take_package(sorter, &import->packages.items[i]);
    for (size_t i = 0; i < import->items.count; i++) {
        const struct imported *item = &import->items.items[i];
        if (!names_its_app(sorter, item))
            continue;
        lot_of(sorter, item->app);
        sorter->has_named_mapping |= item->file.kind == DOCUMENT_MAPPING;
    }
    for (size_t i = 0; i < import->packed.count; i++) {
        struct lot *lot = table_get(&sorter->by_path, import->packed.items[i].archive_path);
        if (lot)
            tie(sorter, import->packed.items[i].id_hex, lot);
    }
    for (size_t i = 0; i < sorter->lots.count; i++) {
        struct lot *lot = sorter->lots.items[i];
        lot->is_left_over = is_left_over(sorter, &lot->app);
        if (!lot->is_left_over)
            ARENA_PUSH(sorter->arena, &sorter->current, lot);
    }
}

static void give(struct sorter *sorter, const struct imported *item, struct lot *lot) {
    if (!lot->items.count || lot->items.items[lot->items.count - 1] != item)
        ARENA_PUSH(sorter->arena, &lot->items, item);
}

/* Whatever no app takes is kept all the same. */
static void give_to_each(struct sorter *sorter, const struct imported *item, const lot_list *lots, bool is_tied) {
    bool is_taken = false;
    for (size_t i = 0; i < lots->count; i++) {
        if (lots->items[i]->is_left_over && !is_tied)
            continue;
        give(sorter, item, lots->items[i]);
        is_taken = true;
    }
    if (!is_taken)
        give(sorter, item, sorter->appless);
}

/* The size of the folder that holds both. */
static size_t common_folder(struct slice one, struct slice other) {
    size_t size = 0;
    for (size_t i = 0; i < one.size && i < other.size && one.data[i] == other.data[i]; i++)
        size = one.data[i] == '/' ? i + 1 : size;
    return size;
}

/* The app that lies nearer to the path than any other, or NULL. */
static struct lot *nearest_app(const struct sorter *sorter, struct slice path, bool *is_in_its_folder) {
    struct lot *nearest = NULL;
    size_t longest = 0;
    for (size_t i = 0; i < sorter->import->packages.count; i++) {
        const struct slice app_path = sorter->import->packages.items[i].path;
        const size_t size = common_folder(path, app_path);
        struct lot *lot = size >= longest ? table_get(&sorter->by_path, app_path) : NULL;
        if (!lot)
            continue;
        *is_in_its_folder = (size == longest && *is_in_its_folder) ||
                            slice_equal(path_folder(slice_before(path, "!")), path_folder(slice_before(app_path, "!")));
        nearest = size > longest || lot == nearest ? lot : NULL;
        longest = size;
    }
    return nearest;
}

static struct slice role_of(struct sorter *sorter, const struct imported *item) {
    const bool goes_by_name = item->file.kind == DOCUMENT_NONE || item->file.kind == DOCUMENT_JS_MAP;
    struct slice name = library_stem(item->library.id_hex.size ? item->library.name : item->file.path);
    return arena_printf(sorter->arena, "%d %.*s", (int)item->file.kind, SLICE_ARG(goes_by_name ? name : NO_SLICE));
}

static void note_roles(struct sorter *sorter) {
    for (size_t i = 0; i < sorter->import->items.count; i++) {
        const struct imported *item = &sorter->import->items.items[i];
        for (size_t j = 0; j < item->origins->count; j++) {
            bool is_in_its_folder = false;
            struct slice role = role_of(sorter, item);
            struct lot *lot = nearest_app(sorter, item->origins->items[j], &is_in_its_folder);
            const struct lot *known = table_get(&sorter->by_role, role);
            if (lot)
                sorter->arena->failed |=
                    !table_put(&sorter->by_role, role, known && known != lot ? sorter->appless : lot);
        }
    }
}

static bool is_among(const lot_list *lots, const struct lot *lot) {
    for (size_t i = 0; i < lots->count; i++)
        if (lots->items[i] == lot)
            return true;
    return false;
}

/*
 * Nearness alone proves nothing: an old APK may lie in the build folder, and today's be exported beside it. It counts
 * for a file in the app's own folder, or where another app has a file of the same role nearer to itself.
 */
static void give_by_place(struct sorter *sorter, const struct imported *item, const lot_list *possible,
                          const lot_list *otherwise) {
    const bool has_rivals = table_get(&sorter->by_role, role_of(sorter, item)) == sorter->appless;
    bool is_placed = true;
    for (size_t i = 0; i < item->origins->count; i++) {
        bool is_in_its_folder = false;
        struct lot *lot = nearest_app(sorter, item->origins->items[i], &is_in_its_folder);
        if (lot && (is_in_its_folder || has_rivals) && is_among(possible, lot))
            give(sorter, item, lot);
        else
            is_placed = false;
    }
    if (!is_placed)
        give_to_each(sorter, item, otherwise, false);
}

static void sort_item(struct sorter *sorter, const struct imported *item) {
    struct slice id = item->library.id_hex.size ? item->library.id_hex : item->file.map_id;
    const lot_list *carriers = id.size ? table_get(&sorter->by_id, id) : NULL;
    if (names_its_app(sorter, item))
        give(sorter, item, lot_of(sorter, item->app));
    else if (carriers)
        give_to_each(sorter, item, carriers, true);
    else if (library_is_dwz_file(&item->library))
        give_to_each(sorter, item, &sorter->lots, true);
    else if (item->file.kind == DOCUMENT_MAPPING && (sorter->has_android_app || sorter->has_named_mapping))
        give_by_place(sorter, item, &sorter->unmarked, &sorter->unmarked);
    else
        give_by_place(sorter, item, &sorter->lots, &sorter->current);
}

/* A version from the user is for all that was found, and the apps tell only what they agree on. */
static void sort_as_one(struct sorter *sorter) {
    struct app_identity *app = &sorter->appless->app;
    if (sorter->lots.count)
        *app = sorter->lots.items[0]->app;
    for (size_t i = 1; i < sorter->lots.count; i++)
        *app = (struct app_identity){
            .package = slice_equal(app->package, sorter->lots.items[i]->app.package) ? app->package : NO_SLICE};
    sorter->lots.count = 0;
    for (size_t i = 0; i < sorter->import->items.count; i++)
        give(sorter, &sorter->import->items.items[i], sorter->appless);
}

static void override(struct app_identity *app, const struct app_identity *given) {
    if (given->package.size)
        app->package = given->package;
    if (given->version.size && !slice_equal(given->version, app->version))
        *app = (struct app_identity){app->package, given->version, given->version_code};
}

static int by_version(const void *a, const void *b) {
    const struct app_identity *one = &(*(struct lot *const *)a)->app, *other = &(*(struct lot *const *)b)->app;
    if (one->version_code != other->version_code)
        return COMPARE(one->version_code, other->version_code);
    int order = slice_compare(one->version, other->version);
    return order ? order : slice_compare(one->package, other->package);
}

lot_list sort_into_releases(const struct import *import, const struct app_identity *given) {
    struct arena *arena = &import->writer->arena;
    struct sorter sorter = {.import = import, .arena = arena, .appless = ARENA_NEW(arena, struct lot, 1)};
    if (!sorter.appless)
        return sorter.lots;
    find_apps(&sorter);
    note_roles(&sorter);
    if (given->version.size)
        sort_as_one(&sorter);
    for (size_t i = 0; i < import->items.count && !given->version.size; i++)
        sort_item(&sorter, &import->items.items[i]);
    ARENA_PUSH(arena, &sorter.lots, sorter.appless);
    for (size_t i = 0; i < sorter.lots.count; i++)
        override(&sorter.lots.items[i]->app, given);
    /* Releases are listed as they were added, so one that is left over comes first. */
    ARRAY_SORT(&sorter.lots, by_version);
    table_free(&sorter.by_path);
    table_free(&sorter.by_id);
    table_free(&sorter.by_role);
    return sorter.lots;
}
