#include "symbols/store/write/writer.h"

#define LOCK_NAME "lock"
#define BUSY_NAME "busy" /* is there from a writer's first change until it ends, so the next can tell that it died */

void writer_remark(struct store_writer *writer, bool is_fault, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    struct slice message = arena_vprintf(&writer->arena, format, arguments);
    va_end(arguments);
    if (writer->listener.remark && message.size)
        writer->listener.remark(writer->listener.context, message.data, is_fault);
}

bool writer_may_pass_over(struct store_writer *writer, const struct unstack_error *error) {
    writer->arena.failed |= error->code == UNSTACK_NO_MEMORY;
    return error->code != UNSTACK_NO_MEMORY;
}

static const char *in_store(struct store_writer *writer, const char *name) {
    return arena_printf(&writer->arena, "%s/%s", writer->store.data, name).data;
}

static bool note_foreign_file(void *has_stranger, const char *name, enum file_kind kind) {
    static const char *const harmless[] = {LOCK_NAME, "lost+found", ".DS_Store", "desktop.ini", ".gitkeep", NULL};
    (void)kind;
    *(bool *)has_stranger =
        !slice_starts(slice_of(name), DRAFT_PREFIX) && !slice_any(slice_of(name), slice_is, harmless);
    return !*(bool *)has_stranger;
}

bool store_check_place(struct slice store, struct unstack_error *error) {
    bool has_stranger = false, is_store;
    if (!file_is_absent(store.data) && !folder_list(store.data, note_foreign_file, &has_stranger, error))
        return false;
    /* The mark is made before all else, so one that is not there now was not made meanwhile. */
    if (!store_detect(store, &is_store, error))
        return false;
    return is_store || !has_stranger ||
           fail(error, UNSTACK_INVALID, "%s: this folder holds other files, and is no symbol store", store.data);
}

/* A new name needs each folder on the way to it, and an earlier writer may have died before it synced one. */
void writer_note_folders(struct store_writer *writer, struct slice path) {
    while (path.size > writer->store.size) {
        path = path_folder(path);
        if (table_get(&writer->is_unsynced, path))
            return;
        struct slice folder = arena_copy(&writer->arena, path);
        writer->arena.failed |=
            !ARENA_PUSH(&writer->arena, &writer->unsynced, folder) || !table_put(&writer->is_unsynced, folder, writer);
    }
}

bool writer_sync(struct store_writer *writer) {
    if (writer->arena.failed)
        return fail_no_memory(writer->error);
    for (size_t i = 0; i < writer->unsynced.count; i++)
        if (!folder_make_durable(writer->unsynced.items[i].data, writer->error))
            return false;
    writer->unsynced.count = 0;
    table_free(&writer->is_unsynced);
    return true;
}

/* Any parent folder may be new, and so needs syncing. An unreadable one is not new. */
static bool sync_parents(struct store_writer *writer) {
    struct buffer path = {0};
    struct unstack_error unreadable;
    bool is_found = file_real_path(writer->store.data, &path, writer->error);
    while (is_found && slice_find_last(buffer_slice(&path), "/") != NOT_FOUND) {
        path.size = slice_find_last(buffer_slice(&path), "/");
        folder_make_durable(path.size ? buffer_text(&path) : "/", &unreadable);
    }
    buffer_free(&path);
    return is_found;
}

static bool write_whole(struct store_writer *writer, const char *path, struct store_source source) {
    struct new_file file;
    if (!file_is_replaceable(path, writer->error) || !new_file_start(&file, path, writer->error))
        return false;
    bool is_written = stream_write(file.stream, path, source.bytes, writer->error) &&
                      stream_make_durable(file.stream, path, writer->error);
    if (source.path && !file_is_unchanged(source.path, &source.stamp))
        is_written = fail(writer->error, UNSTACK_SYSTEM, "%s: it changed while it was copied", source.path);
    if (is_written)
        return new_file_commit(&file, writer->error);
    new_file_discard(&file);
    return false;
}

static bool take_lock(struct store_writer *writer, const char *path) {
    writer->is_locked = file_lock(path, false, &writer->lock, writer->error);
    if (!writer->is_locked && writer->error->code == UNSTACK_LIMIT) {
        writer_remark(writer, false, "%s: waiting for another process that is changing the store", writer->store.data);
        writer->is_locked = file_lock(path, true, &writer->lock, writer->error);
    }
    return writer->is_locked;
}

bool writer_open(struct store_writer *writer, const char *store, struct store_listener listener,
                 struct unstack_error *error) {
    *writer = (struct store_writer){.listener = listener, .error = error};
    writer->store = arena_copy(&writer->arena, slice_of(store));
    struct slice mark = arena_printf(&writer->arena, STORE_MARK_TEXT "%d\n", STORE_VERSION);
    const char *lock_path = in_store(writer, LOCK_NAME), *mark_path = in_store(writer, STORE_MARK);
    writer->busy_path = in_store(writer, BUSY_NAME);
    if (writer->arena.failed)
        return fail_no_memory(error);
    if (!store_check_place(writer->store, error) || !folder_make(writer->store, error) || !take_lock(writer, lock_path))
        return false;
    if (!store_is_at(writer->store))
        return writer_sweep(writer) && sync_parents(writer) &&
               write_whole(writer, mark_path, (struct store_source){.bytes = mark}) &&
               folder_make_durable(writer->store.data, error);
    writer->is_marked_busy = file_exists(writer->busy_path);
    return !writer->is_marked_busy || writer_sweep(writer);
}

bool store_recover(const char *store, struct unstack_error *error) {
    const struct store_pruning keeps_all = {.has_age = true, .age_us = UINT64_MAX};
    struct store_writer probe = {.store = slice_of(store)};
    const char *lock_path = in_store(&probe, LOCK_NAME), *busy_path = in_store(&probe, BUSY_NAME);
    release_list pending = {0};
    bool is_store = !probe.arena.failed && store_is_at(probe.store);
    if (is_store)
        store_read_records(probe.store, PENDING_RECORD, &probe.arena, &pending, probe.listener);
    bool has_dead_writer =
        is_store && (pending.count || file_exists(busy_path)) && file_lock(lock_path, false, &probe.lock, error);
    if (has_dead_writer)
        stream_close(probe.lock);
    arena_free(&probe.arena);
    return !has_dead_writer || store_prune(store, &keeps_all, (struct store_listener){0}, error);
}

void writer_close(struct store_writer *writer) {
    struct unstack_error costs_only_a_sweep;
    if (writer->is_marked_busy)
        file_remove(writer->busy_path, &costs_only_a_sweep);
    if (writer->is_locked)
        stream_close(writer->lock);
    table_free(&writer->is_unsynced);
    arena_free(&writer->arena);
}

static bool mark_busy(struct store_writer *writer) {
    int stream;
    if (writer->is_marked_busy)
        return true;
    if (!file_lock(writer->busy_path, true, &stream, writer->error))
        return false;
    stream_close(stream);
    writer->is_marked_busy = true;
    return true;
}

bool writer_put(struct store_writer *writer, struct slice path, struct store_source source) {
    writer_note_folders(writer, path);
    if (writer->arena.failed)
        return fail_no_memory(writer->error);
    if (file_holds(path.data, source.bytes))
        return true;
    writer->changes++;
    return mark_busy(writer) && write_whole(writer, path.data, source);
}

bool writer_put_record(struct store_writer *writer, const struct release *release, const char *name) {
    struct buffer json = {0};
    release_write_record(release, &writer->arena, &json);
    writer->arena.failed |= json.failed;
    bool is_put = writer_put(writer, arena_printf(&writer->arena, "%s/%s", release->folder.data, name),
                             (struct store_source){.bytes = buffer_slice(&json)});
    buffer_free(&json);
    return is_put;
}

bool writer_rename_record(struct store_writer *writer, const struct release *release, const char *from,
                          const char *to) {
    struct slice old_path = arena_printf(&writer->arena, "%s/%s", release->folder.data, from);
    struct slice new_path = arena_printf(&writer->arena, "%s/%s", release->folder.data, to);
    /* The rename commits the earlier writes and allows later removals, so the disk is synced on both sides of it. */
    if (!writer_sync(writer) || !file_move(old_path.data, new_path.data, writer->error))
        return false;
    writer_note_folders(writer, new_path);
    return writer_sync(writer);
}
