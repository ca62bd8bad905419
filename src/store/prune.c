/* Removing old releases, with the libraries that no other release has. */
#include "base/table.h"
#include "store/libraries.h"

#include <inttypes.h>

struct pruner {
    struct writer writer;
    const struct store_pruning *pruning;
    struct table series;  /* of struct series */
    struct table keepers; /* by build ID: the newest release that stays and has that library */
    struct table removed; /* build IDs */
};

/* The releases of one app, or those without an app or a version that hold a file of one name. */
struct series {
    slice_list versions; /* the newest first, up to the number to keep */
};

/* Call it for the releases from the newest on. */
static bool is_among_newest(struct pruner *pruner, struct slice name, struct slice version) {
    struct arena *arena = &pruner->writer.arena;
    struct series *series = table_get(&pruner->series, name);
    if (!series) {
        series = ARENA_NEW(arena, struct series, 1);
        arena->failed |= !series || !table_put(&pruner->series, name, series);
    }
    for (size_t i = 0; series && i < series->versions.count; i++)
        if (slice_equal(series->versions.items[i], version))
            return true;
    return !series || (series->versions.count < pruner->pruning->keep && ARENA_PUSH(arena, &series->versions, version));
}

/* Builds under one version stay or go together. */
static struct slice version_of(struct arena *arena, const struct release *release) {
    if (release->app.version.size)
        return arena_printf(arena, "name %s", release->app.version.data);
    return release->app.version_code ? arena_printf(arena, "code %" PRIu64, release->app.version_code)
                                     : release_id(release);
}

/* A library or a script's map is superseded by one of its name. The others are often renamed for each release. */
static struct slice role_of(const struct release_file *file) {
    bool goes_by_name = file->kind == DOCUMENT_NONE || file->kind == DOCUMENT_JS_MAP;
    return goes_by_name ? path_name(file->path) : slice_of(release_kind_name(file->kind));
}

/* Without a version, one build's files may have come in several releases, which must not crowd each other out. */
static bool is_kept_by_count(struct pruner *pruner, const struct release *release) {
    struct arena *arena = &pruner->writer.arena;
    const struct app_identity *app = &release->app;
    struct slice version = version_of(arena, release);
    if (app->package.size && (app->version.size || app->version_code))
        return is_among_newest(pruner, app->package, version);
    bool is_kept = false;
    for (size_t i = 0; i < release->libraries.count; i++) {
        const struct release_library *library = &release->libraries.items[i];
        struct slice name =
            arena_printf(arena, "%.*s/%d/%.*s", SLICE_ARG(app->package), (int)library->abi, SLICE_ARG(library->name));
        is_kept |= library->name.size && is_among_newest(pruner, name, version);
    }
    for (size_t i = 0; i < release->files.count; i++) {
        struct slice role = role_of(&release->files.items[i]);
        is_kept |= is_among_newest(pruner, arena_printf(arena, "%.*s//%.*s", SLICE_ARG(app->package), SLICE_ARG(role)),
                                   version);
    }
    return is_kept;
}

static bool is_kept(struct pruner *pruner, const struct release *release, uint64_t now) {
    const struct store_pruning *pruning = pruner->pruning;
    return (pruning->has_keep && is_kept_by_count(pruner, release)) ||
           (pruning->has_age && (release->added_us > now || now - release->added_us <= pruning->age_us));
}

static void spare_library(struct pruner *pruner, struct slice id_hex, struct release *keeper) {
    if (!table_get(&pruner->keepers, id_hex))
        pruner->writer.arena.failed |= !table_put(&pruner->keepers, id_hex, keeper);
}

/* Returns those that go, the newest first. */
static release_list choose(struct pruner *pruner, const release_list *releases) {
    const uint64_t now = calendar_us();
    release_list doomed = {0};
    for (size_t i = releases->count; i-- > 0;) {
        struct release *release = releases->items[i];
        bool stays = is_kept(pruner, release, now);
        for (size_t j = 0; stays && j < release->libraries.count; j++)
            spare_library(pruner, release->libraries.items[j].id_hex, release);
        if (!stays)
            ARENA_PUSH(&pruner->writer.arena, &doomed, release);
    }
    return doomed;
}

static bool bequeath(struct pruner *pruner, const struct release_library *dwz_file, struct release *heir) {
    if (release_lists_library(heir, dwz_file))
        return true;
    spare_library(pruner, dwz_file->id_hex, heir);
    ARENA_PUSH(&pruner->writer.arena, &heir->libraries, *dwz_file);
    return pruner->pruning->is_dry_run || writer_put_record(&pruner->writer, heir, RELEASE_RECORD);
}

/* A release that brought a library stripped does not list the dwz file of the better copy, which it now needs. */
static bool bequeath_dwz_files(struct pruner *pruner, const struct release *release) {
    for (size_t i = 0; i < release->libraries.count; i++) {
        const struct release_library *dwz_file = &release->libraries.items[i];
        for (size_t j = 0; library_is_dwz_file(dwz_file) && j < release->libraries.count; j++) {
            const struct release_library *library = &release->libraries.items[j];
            struct release *heir = library->name.size ? table_get(&pruner->keepers, library->id_hex) : NULL;
            if (heir && !bequeath(pruner, dwz_file, heir))
                return false;
        }
    }
    return true;
}

static bool remove_libraries(struct pruner *pruner, const struct release *release, uint64_t *bytes) {
    for (size_t i = 0; i < release->libraries.count; i++) {
        struct slice id = release->libraries.items[i].id_hex;
        if (table_get(&pruner->keepers, id) || table_get(&pruner->removed, id))
            continue;
        if (!table_put(&pruner->removed, id, pruner))
            return fail_no_memory(pruner->writer.error);
        if (!library_remove(&pruner->writer, id, pruner->pruning->is_dry_run, bytes))
            return false;
    }
    return true;
}

struct emptying {
    struct writer *writer;
    struct slice folder;
    uint64_t *bytes;
    bool is_ok;
};

static bool remove_unless_record(void *context, const char *name, enum file_kind kind) {
    struct emptying *emptying = context;
    struct slice path = arena_printf(&emptying->writer->arena, "%s/%s", emptying->folder.data, name);
    (void)kind;
    emptying->is_ok = !strcmp(name, PENDING_RECORD) || writer_remove(emptying->writer, path, false, emptying->bytes);
    return emptying->is_ok;
}

/*
 * Its record is renamed first and removed last, so readers never meet half a release, and the next prune can go on.
 * Where its folder is a link, only that goes: what it leads to is not the store's.
 */
static bool remove_release(struct pruner *pruner, const struct release *release, bool is_whole) {
    struct writer *writer = &pruner->writer;
    const bool is_dry_run = pruner->pruning->is_dry_run;
    const bool empties = !is_dry_run && folder_is_real(release->folder.data);
    uint64_t bytes = 0;
    struct emptying emptying = {writer, release->folder, &bytes, true};
    if (is_whole && empties && !writer_rename_record(writer, release, RELEASE_RECORD, PENDING_RECORD))
        return false;
    if (!remove_libraries(pruner, release, &bytes))
        return false;
    if (empties &&
        !(folder_list(release->folder.data, remove_unless_record, &emptying, writer->error) && emptying.is_ok))
        return false;
    if (!writer_remove(writer, release->folder, is_dry_run, &bytes))
        return false;
    if (is_whole && writer->listener.release)
        writer->listener.release(writer->listener.context, release, true, bytes);
    return true;
}

/* Those that a killed process was adding or removing. */
static release_list unfinished_releases(struct writer *writer) {
    release_list pending = {0}, unfinished = {0};
    store_read_records(writer->store, PENDING_RECORD, &writer->arena, &pending, writer->listener);
    for (size_t i = 0; i < pending.count; i++) {
        struct slice record = arena_printf(&writer->arena, "%s/" RELEASE_RECORD, pending.items[i]->folder.data);
        if (record.size && file_is_absent(record.data))
            ARENA_PUSH(&writer->arena, &unfinished, pending.items[i]);
    }
    return unfinished;
}

static bool prune_open_store(struct pruner *pruner) {
    struct writer *writer = &pruner->writer;
    release_list releases = {0};
    if (store_read_records(writer->store, RELEASE_RECORD, &writer->arena, &releases, writer->listener))
        return fail(writer->error, UNSTACK_DAMAGED,
                    "%s: nothing is pruned, since a release that cannot be read may need any library; add that release "
                    "again, or remove its folder",
                    writer->store.data);
    release_list doomed = choose(pruner, &releases), unfinished = unfinished_releases(writer);
    bool is_ok = true;
    for (size_t i = 0; is_ok && i < doomed.count; i++)
        is_ok = bequeath_dwz_files(pruner, doomed.items[i]);
    for (size_t i = 0; is_ok && i < unfinished.count; i++)
        is_ok = bequeath_dwz_files(pruner, unfinished.items[i]);
    if (writer->arena.failed)
        return fail_no_memory(writer->error);
    for (size_t i = doomed.count; is_ok && i-- > 0;)
        is_ok = remove_release(pruner, doomed.items[i], true);
    for (size_t i = 0; is_ok && i < unfinished.count; i++)
        is_ok = remove_release(pruner, unfinished.items[i], false);
    return is_ok && (pruner->pruning->is_dry_run || writer_sweep(writer));
}

bool store_prune(const char *store, const struct store_pruning *pruning, struct store_listener listener,
                 struct unstack_error *error) {
    struct pruner pruner = {.writer = {.store = slice_of(store), .listener = listener, .error = error},
                            .pruning = pruning};
    if (!store_check_place(slice_of(store), error))
        return false;
    if (!store_is_at(slice_of(store)))
        return true;
    bool is_pruned =
        (pruning->is_dry_run || writer_open(&pruner.writer, store, listener, error)) && prune_open_store(&pruner);
    table_free(&pruner.series);
    table_free(&pruner.keepers);
    table_free(&pruner.removed);
    writer_close(&pruner.writer);
    return is_pruned;
}
