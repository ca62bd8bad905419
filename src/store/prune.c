/* Listing a store's releases, and removing old ones with the libraries that no other release has. */
#include "base/json_out.h"
#include "base/table.h"
#include "store/libraries.h"

#include <inttypes.h>

struct listing {
    struct store_listener listener;
    size_t problems;
};

static void tell_problem(void *context, const struct unstack_error *problem) {
    struct listing *listing = context;
    listing->problems++;
    if (listing->listener.remark)
        listing->listener.remark(listing->listener.context, problem->message, true);
}

bool store_list(const char *store, struct arena *arena, release_list *releases, struct store_listener listener,
                struct unstack_error *error) {
    struct listing listing = {listener, 0};
    if (!store_check_place(slice_of(store), error))
        return false;
    store_read_releases(slice_of(store), RELEASE_RECORD, arena, releases,
                        (struct problem_sink){tell_problem, &listing});
    return !arena->failed || fail_no_memory(error);
}

void store_write_json(const release_list *releases, struct buffer *json) {
    json_open(json, NULL, '{');
    json_open(json, "releases", '[');
    for (size_t i = 0; i < releases->count; i++)
        release_write(releases->items[i], store_library_detail, json);
    json_close(json, ']');
    json_close(json, '}');
}

struct pruner {
    struct writer writer;
    const struct store_pruning *pruning;
    struct table series;    /* of struct series */
    struct table libraries; /* the IDs that stay, or have gone already */
};

/* The releases of one app, or those without an app that hold a file of one name. */
struct series {
    ARRAY_OF(struct slice) versions; /* the newest first, up to the number to keep */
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
static bool is_kept_by_count(struct pruner *pruner, const struct release *release) {
    struct arena *arena = &pruner->writer.arena;
    const struct app_identity *app = &release->app;
    struct slice version =
        app->version.size || app->version_code
            ? arena_printf(arena, "%.*s %" PRIu64, SLICE_ARG(app->version), app->version.size ? 0 : app->version_code)
            : release_id(release);
    if (app->package.size)
        return is_among_newest(pruner, app->package, version);
    bool is_kept = false;
    for (size_t i = 0; i < release->libraries.count; i++) {
        const struct release_library *library = &release->libraries.items[i];
        struct slice name = arena_printf(arena, "%d/%.*s", (int)library->abi, SLICE_ARG(library->name));
        is_kept |= library->name.size && is_among_newest(pruner, name, version);
    }
    for (size_t i = 0; i < release->files.count; i++) {
        const struct release_file *file = &release->files.items[i];
        struct slice name =
            file->kind == DOCUMENT_NONE ? path_name(file->path) : slice_of(release_kind_name(file->kind));
        is_kept |= is_among_newest(pruner, arena_printf(arena, "/%.*s", SLICE_ARG(name)), version);
    }
    return is_kept;
}

static bool is_kept(struct pruner *pruner, const struct release *release, uint64_t now) {
    const struct store_pruning *pruning = pruner->pruning;
    return (pruning->has_keep && is_kept_by_count(pruner, release)) ||
           (pruning->has_age && (release->added_us > now || now - release->added_us <= pruning->age_us));
}

static bool spare_libraries(struct pruner *pruner, const struct release *release) {
    for (size_t i = 0; i < release->libraries.count; i++)
        if (!table_put(&pruner->libraries, release->libraries.items[i].id_hex, pruner))
            return fail_no_memory(pruner->writer.error);
    return true;
}

/* Its record is renamed first and removed last, so readers never meet half a release, and the next prune can go on. */
static bool remove_release(struct pruner *pruner, const struct release *release, bool is_whole) {
    struct writer *writer = &pruner->writer;
    const bool is_dry_run = pruner->pruning->is_dry_run;
    struct slice record = arena_printf(&writer->arena, "%s/" RELEASE_RECORD, release->folder.data);
    struct slice pending = arena_printf(&writer->arena, "%s/" PENDING_RECORD, release->folder.data);
    uint64_t bytes = 0;
    if (writer->arena.failed)
        return fail_no_memory(writer->error);
    if (is_whole && !is_dry_run && !file_move(record.data, pending.data, writer->error))
        return false;
    for (size_t i = 0; i < release->libraries.count; i++) {
        struct slice id = release->libraries.items[i].id_hex;
        if (!table_get(&pruner->libraries, id) && !library_remove(writer, id, is_dry_run, &bytes))
            return false;
    }
    struct slice files = arena_printf(&writer->arena, "%s/files", release->folder.data);
    if (!spare_libraries(pruner, release) || (!is_dry_run && !writer_remove(writer, files, false, &bytes)) ||
        !writer_remove(writer, release->folder, is_dry_run, &bytes))
        return false;
    if (is_whole && writer->listener.release)
        writer->listener.release(writer->listener.context, release, true, bytes);
    return true;
}

static bool prune_open_store(struct pruner *pruner) {
    struct writer *writer = &pruner->writer;
    struct listing listing = {writer->listener, 0};
    release_list releases = {0}, doomed = {0}, pending = {0};
    store_read_releases(writer->store, RELEASE_RECORD, &writer->arena, &releases,
                        (struct problem_sink){tell_problem, &listing});
    if (listing.problems)
        return fail(writer->error, UNSTACK_DAMAGED,
                    "%s: nothing is pruned, since a release that cannot be read may need any library; add that release "
                    "again, or remove its folder",
                    writer->store.data);
    store_read_releases(writer->store, PENDING_RECORD, &writer->arena, &pending,
                        (struct problem_sink){tell_problem, &listing});
    const uint64_t now = calendar_us();
    bool is_ok = true;
    for (size_t i = releases.count; is_ok && i-- > 0;)
        is_ok = is_kept(pruner, releases.items[i], now) ? spare_libraries(pruner, releases.items[i])
                                                        : ARENA_PUSH(&writer->arena, &doomed, releases.items[i]);
    if (writer->arena.failed)
        return fail_no_memory(writer->error);
    for (size_t i = doomed.count; is_ok && i-- > 0;)
        is_ok = remove_release(pruner, doomed.items[i], true);
    for (size_t i = 0; is_ok && i < pending.count; i++)
        if (file_is_absent(arena_printf(&writer->arena, "%s/" RELEASE_RECORD, pending.items[i]->folder.data).data))
            is_ok = remove_release(pruner, pending.items[i], false);
    return is_ok && (pruner->pruning->is_dry_run || writer_sweep(writer));
}

bool store_prune(const char *store, const struct store_pruning *pruning, struct store_listener listener,
                 struct unstack_error *error) {
    struct pruner pruner = {.writer = {.store = slice_of(store), .listener = listener, .error = error},
                            .pruning = pruning};
    if (!store_check_place(slice_of(store), error))
        return false;
    bool is_pruned =
        !store_is_at(slice_of(store)) ||
        ((pruning->is_dry_run || writer_open(&pruner.writer, store, listener, error)) && prune_open_store(&pruner));
    table_free(&pruner.series);
    table_free(&pruner.libraries);
    writer_close(&pruner.writer);
    return is_pruned;
}
