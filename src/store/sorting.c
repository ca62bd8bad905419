/*
 * A build folder holds several variants, and stale ones. A file goes with the app that it names, or with those that
 * carry its ID. What has no such tie is of the latest build, so it goes with each app that is not left over.
 */
#include "store/sorting.h"

struct sorter {
    const struct haul *haul;
    struct arena *arena;
    lot_list lots;
    struct table by_path; /* the lot of each package file */
    struct table by_id;   /* the lot_list that carries a build ID or a map ID */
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
static struct app_identity completed(const struct haul *haul, struct app_identity app) {
    for (size_t i = 0; i < haul->packages.count && !app.version.size && app.version_code; i++) {
        const struct app_identity *other = &haul->packages.items[i].app;
        if (slice_equal(other->package, app.package) && other->version_code == app.version_code)
            app.version = other->version;
    }
    return app;
}

/* The app's one lot; that for no app when memory runs out. */
static struct lot *lot_of(struct sorter *sorter, struct app_identity app) {
    if (!app_is_known(&app))
        return sorter->appless;
    app = completed(sorter->haul, app);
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
    bool is_debug_build =
        slice_is(path_name(path_folder(package->path)), "debug") || slice_ends(package->path, "-debug.apk");
    sorter->arena->failed |= !table_put(&sorter->by_path, package->path, lot);
    sorter->has_android_app |= package->is_android;
    sorter->has_hap |= !package->is_android;
    if (package->map_id.size)
        tie(sorter, package->map_id, lot);
    else if (package->is_android && !is_debug_build)
        ARENA_PUSH(sorter->arena, &sorter->unmarked, lot);
}

/* What was built says more than a project's settings, which may have moved on since. */
static bool names_its_app(const struct sorter *sorter, const struct hauled *item) {
    bool was_built = item->file.kind == DOCUMENT_MAPPING ? sorter->has_android_app : sorter->has_hap;
    return app_is_known(&item->app) && (item->file.kind == DOCUMENT_DEX || !was_built);
}

/* The APKs for each ABI have one name for their version, and codes of their own. */
static bool is_left_over(const struct sorter *sorter, const struct app_identity *app) {
    for (size_t i = 0; i < sorter->lots.count; i++) {
        const struct app_identity *other = &sorter->lots.items[i]->app;
        if (other->version_code > app->version_code && slice_equal(other->package, app->package) &&
            !slice_equal(other->version, app->version))
            return true;
    }
    return false;
}

static void find_apps(struct sorter *sorter) {
    const struct haul *haul = sorter->haul;
    for (size_t i = 0; i < haul->packages.count; i++)
        take_package(sorter, &haul->packages.items[i]);
    for (size_t i = 0; i < haul->items.count; i++) {
        const struct hauled *item = &haul->items.items[i];
        if (!names_its_app(sorter, item))
            continue;
        lot_of(sorter, item->app);
        sorter->has_named_mapping |= item->file.kind == DOCUMENT_MAPPING;
    }
    for (size_t i = 0; i < haul->packed.count; i++) {
        struct lot *lot = table_get(&sorter->by_path, haul->packed.items[i].archive_path);
        if (lot)
            tie(sorter, haul->packed.items[i].id_hex, lot);
    }
    for (size_t i = 0; i < sorter->lots.count; i++) {
        struct lot *lot = sorter->lots.items[i];
        lot->is_left_over = is_left_over(sorter, &lot->app);
        if (!lot->is_left_over)
            ARENA_PUSH(sorter->arena, &sorter->current, lot);
    }
}

static void give(struct sorter *sorter, const struct hauled *item, struct lot *lot) {
    if (!lot->items.count || lot->items.items[lot->items.count - 1] != item)
        ARENA_PUSH(sorter->arena, &lot->items, item);
}

/* Whatever no app takes is kept all the same. */
static void give_to_each(struct sorter *sorter, const struct hauled *item, const lot_list *lots, bool is_tied) {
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

static void sort_item(struct sorter *sorter, const struct hauled *item) {
    struct slice id = item->library.id_hex.size ? item->library.id_hex : item->file.map_id;
    const lot_list *carriers = id.size ? table_get(&sorter->by_id, id) : NULL;
    if (names_its_app(sorter, item))
        give(sorter, item, lot_of(sorter, item->app));
    else if (carriers)
        give_to_each(sorter, item, carriers, true);
    else if (library_is_dwz_file(&item->library))
        give_to_each(sorter, item, &sorter->lots, true);
    else if (item->file.kind == DOCUMENT_MAPPING && (sorter->has_android_app || sorter->has_named_mapping))
        give_to_each(sorter, item, &sorter->unmarked, false);
    else
        give_to_each(sorter, item, &sorter->current, false);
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
    for (size_t i = 0; i < sorter->haul->items.count; i++)
        give(sorter, &sorter->haul->items.items[i], sorter->appless);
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

lot_list sort_into_releases(const struct haul *haul, const struct app_identity *given) {
    struct arena *arena = &haul->writer->arena;
    struct sorter sorter = {.haul = haul, .arena = arena, .appless = ARENA_NEW(arena, struct lot, 1)};
    if (!sorter.appless)
        return sorter.lots;
    find_apps(&sorter);
    if (given->version.size)
        sort_as_one(&sorter);
    for (size_t i = 0; i < haul->items.count && !given->version.size; i++)
        sort_item(&sorter, &haul->items.items[i]);
    ARENA_PUSH(arena, &sorter.lots, sorter.appless);
    for (size_t i = 0; i < sorter.lots.count; i++)
        override(&sorter.lots.items[i]->app, given);
    /* Releases are listed as they were added, so one that is left over comes first. */
    ARRAY_SORT(&sorter.lots, by_version);
    table_free(&sorter.by_path);
    table_free(&sorter.by_id);
    return sorter.lots;
}
