#include "cli/log_queue.h"

#include "base/bounds.h"
#include "base/os_paths.h"

void log_queue_init(struct log_queue *queue, bool has_records, struct unstack_symbols *symbols) {
    *queue = (struct log_queue){.has_records = has_records, .symbols = symbols};
    lock_init(&queue->lock);
}

void log_queue_free(struct log_queue *queue) {
    if (queue->is_in_stream)
        record_stream_close(&queue->records);
    free(queue->paths.items);
    arena_free(&queue->arena);
    lock_destroy(&queue->lock);
}

struct listing {
    struct log_queue *queue;
    struct slice folder;
    unsigned depth;
    struct unstack_error *error;
    bool *is_ok;
};

static void add_folder(struct listing listing);

/* A link to a folder could lead in a circle, or count a log twice. So could an earlier --html, by its examples. */
static bool add_entry(void *context, const char *name, enum file_kind kind) {
    struct listing inner = *(const struct listing *)context;
    struct log_queue *queue = inner.queue;
    if (name[0] == '.' || kind == FILE_OTHER || (kind == FILE_REGULAR && slice_ends(slice_of(name), ".html")))
        return true;
    inner.folder =
        arena_printf(&queue->arena, "%s%s%s", inner.folder.data, slice_ends(inner.folder, "/") ? "" : "/", name);
    inner.depth++;
    if (kind == FILE_REGULAR)
        queue->arena.failed |= !ARRAY_PUSH(&queue->paths, inner.folder);
    else if (!queue->arena.failed && folder_is_real(inner.folder.data))
        add_folder(inner);
    return !queue->arena.failed;
}

static void add_folder(struct listing listing) {
    if (listing.depth > LIMIT_FOLDER_DEPTH)
        *listing.is_ok = fail(listing.error, UNSTACK_LIMIT, "%s: not searched: more than %d folders deep",
                              listing.folder.data, LIMIT_FOLDER_DEPTH);
    else if (!folder_list(listing.folder.data, add_entry, &listing, listing.error))
        *listing.is_ok = false;
}

bool log_queue_add(struct log_queue *queue, const char *path, struct unstack_error *error) {
    struct file_stamp stamp = {0};
    if (strcmp(path, "-") != 0 && !file_stamp(path, &stamp, error))
        return false;
    if (stamp.kind != FILE_FOLDER)
        return ARRAY_PUSH(&queue->paths, slice_of(path)) || fail_no_memory(error);
    const size_t first = queue->paths.count;
    bool is_ok = true;
    add_folder((struct listing){queue, path_with_slashes(&queue->arena, path), 0, error, &is_ok});
    if (queue->arena.failed) {
        queue->paths.count = first;
        return fail_no_memory(error);
    }
    if (queue->paths.count == first)
        return is_ok && fail(error, UNSTACK_INVALID, "%s: the folder holds no file", path);
    qsort(queue->paths.items + first, queue->paths.count - first, sizeof *queue->paths.items, slice_order);
    return is_ok;
}

static bool take_locked(struct log_queue *queue, struct queued_log *log, struct unstack_error *error) {
    error->code = UNSTACK_OK;
    while (!queue->is_stopped && error->code == UNSTACK_OK) {
        if (queue->is_in_stream) {
            if (record_stream_next(&queue->records, &log->record, error))
                return true;
            record_stream_close(&queue->records);
            queue->is_in_stream = false;
        } else if (queue->next_path == queue->paths.count) {
            return false;
        } else {
            log->path = queue->paths.items[queue->next_path++].data;
            if (!queue->has_records)
                return true;
            queue->is_in_stream = record_stream_open(&queue->records, log->path, queue->symbols, error);
        }
    }
    return false;
}

bool log_queue_take(struct log_queue *queue, struct queued_log *log, struct unstack_error *error) {
    lock_acquire(&queue->lock);
    bool is_taken = take_locked(queue, log, error);
    log->sequence = queue->sequence;
    queue->sequence += is_taken;
    lock_release(&queue->lock);
    return is_taken;
}

void log_queue_stop(struct log_queue *queue) {
    lock_acquire(&queue->lock);
    queue->is_stopped = true;
    lock_release(&queue->lock);
}
