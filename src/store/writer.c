#include "store/writer.h"

#include "base/bounds.h"

#define LOCK_NAME "lock"
#define BUSY_NAME "busy" /* is there from a writer's first change until it ends, so the next can tell that it died */

void writer_remark(struct writer *writer, bool is_fault, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    struct slice message = arena_vprintf(&writer->arena, format, arguments);
    va_end(arguments);
    if (writer->listener.remark && message.size)
        writer->listener.remark(writer->listener.context, message.data, is_fault);
}

static const char *in_store(struct writer *writer, const char *name) {
    struct slice path = arena_printf(&writer->arena, "%s/%s", writer->store.data, name);
    return path.size ? path.data : "";
}

static bool note_stranger(void *has_stranger, const char *name, enum file_kind kind) {
    static const char *const harmless[] = {LOCK_NAME, "lost+found", ".DS_Store", "desktop.ini", ".gitkeep", NULL};
    (void)kind;
    *(bool *)has_stranger =
        !slice_starts(slice_of(name), DRAFT_PREFIX) && !slice_any(slice_of(name), slice_is, harmless);
    return !*(bool *)has_stranger;
}

bool store_check_place(struct slice store, struct unstack_error *error) {
    bool has_stranger = false;
    if (!file_is_absent(store.data) && !folder_list(store.data, note_stranger, &has_stranger, error))
        return false;
    /* The mark is made before all else, so one that is not there now was not made meanwhile. */
    if (store_is_at(store))
        return store_check_version(store, error);
    return !has_stranger ||
           fail(error, UNSTACK_INVALID, "%s: this folder holds other files, and is no symbol store", store.data);
}

static bool write_whole(struct writer *writer, const char *path, struct source source) {
    struct new_file file;
    if (!new_file_start(&file, path, writer->error))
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

static bool take_lock(struct writer *writer) {
    const char *path = in_store(writer, LOCK_NAME);
    writer->is_locked = file_lock(path, false, &writer->lock, writer->error);
    if (!writer->is_locked && writer->error->code == UNSTACK_LIMIT) {
        writer_remark(writer, false, "%s: waiting for another process that is changing the store", writer->store.data);
        writer->is_locked = file_lock(path, true, &writer->lock, writer->error);
    }
    return writer->is_locked;
}

bool writer_open(struct writer *writer, const char *store, struct store_listener listener,
                 struct unstack_error *error) {
    *writer = (struct writer){.listener = listener, .error = error};
    writer->store = arena_copy(&writer->arena, slice_of(store));
    struct slice mark = arena_printf(&writer->arena, STORE_MARK_TEXT "%d\n", STORE_VERSION);
    if (writer->arena.failed)
        return fail_no_memory(error);
    if (!store_check_place(writer->store, error) || !folder_make(writer->store, error) || !take_lock(writer))
        return false;
    if (!store_is_at(writer->store))
        return writer_sweep(writer) &&
               write_whole(writer, in_store(writer, STORE_MARK), (struct source){.bytes = mark});
    writer->is_marked_busy = file_exists(in_store(writer, BUSY_NAME));
    return !writer->is_marked_busy || writer_sweep(writer);
}

void writer_close(struct writer *writer) {
    struct unstack_error costs_only_a_sweep;
    if (writer->is_marked_busy)
        file_remove(in_store(writer, BUSY_NAME), &costs_only_a_sweep);
    if (writer->is_locked)
        stream_close(writer->lock);
    arena_free(&writer->arena);
}

static bool holds(const char *path, struct slice bytes) {
    struct mapped_file file;
    struct unstack_error then_it_does_not;
    bool is_same = file_map(path, &file, &then_it_does_not) && slice_equal(file.bytes, bytes);
    file_unmap(&file);
    return is_same;
}

static bool mark_busy(struct writer *writer) {
    int stream;
    if (!writer->is_marked_busy && !file_lock(in_store(writer, BUSY_NAME), true, &stream, writer->error))
        return false;
    if (!writer->is_marked_busy)
        stream_close(stream);
    writer->is_marked_busy = true;
    return true;
}

bool writer_put(struct writer *writer, struct slice path, struct source source) {
    if (writer->arena.failed)
        return fail_no_memory(writer->error);
    if (holds(path.data, source.bytes))
        return true;
    writer->changes++;
    return mark_busy(writer) && write_whole(writer, path.data, source);
}

bool writer_put_record(struct writer *writer, const struct release *release, const char *name) {
    struct buffer json = {0};
    release_write(release, NULL, &json);
    buffer_add_byte(&json, '\n');
    writer->arena.failed |= json.failed;
    bool is_put = writer_put(writer, arena_printf(&writer->arena, "%s/%s", release->folder.data, name),
                             (struct source){.bytes = buffer_slice(&json)});
    buffer_free(&json);
    return is_put;
}

bool writer_rename_record(struct writer *writer, const struct release *release, const char *from, const char *to) {
    struct slice old_path = arena_printf(&writer->arena, "%s/%s", release->folder.data, from);
    struct slice new_path = arena_printf(&writer->arena, "%s/%s", release->folder.data, to);
    return writer->arena.failed ? fail_no_memory(writer->error)
                                : file_move(old_path.data, new_path.data, writer->error);
}

/* Removing */

struct removal {
    struct writer *writer;
    struct buffer path;
    unsigned depth;
    bool only_drafts, is_dry_run, is_ok;
    uint64_t bytes;
};

static bool remove_path(struct removal *removal);

static bool remove_entry(void *context, const char *name, enum file_kind kind) {
    struct removal *removal = context;
    size_t folder_size = removal->path.size;
    bool may_hold_drafts = kind == FILE_FOLDER && strcmp(name, "lost+found") != 0;
    if (removal->only_drafts && !may_hold_drafts && !slice_starts(slice_of(name), DRAFT_PREFIX))
        return true;
    buffer_printf(&removal->path, "/%s", name);
    removal->depth++;
    removal->is_ok = remove_path(removal);
    removal->depth--;
    removal->path.size = folder_size;
    return removal->is_ok;
}

static bool remove_path(struct removal *removal) {
    struct unstack_error *error = removal->writer->error, gone;
    struct file_stamp stamp;
    if (removal->path.failed)
        return fail_no_memory(error);
    if (removal->depth > 2 * LIMIT_FOLDER_DEPTH)
        return fail(error, UNSTACK_LIMIT, "%s: too many folders deep", buffer_text(&removal->path));
    bool is_folder = folder_is_real(buffer_text(&removal->path));
    if (is_folder && !(folder_list(buffer_text(&removal->path), remove_entry, removal, error) && removal->is_ok))
        return false;
    if (!is_folder && file_stamp(buffer_text(&removal->path), &stamp, &gone))
        removal->bytes += stamp.size;
    bool stays = removal->only_drafts && !slice_starts(path_name(buffer_slice(&removal->path)), DRAFT_PREFIX);
    return removal->is_dry_run || stays || file_remove(buffer_text(&removal->path), error);
}

bool writer_remove(struct writer *writer, struct slice path, bool is_dry_run, uint64_t *bytes) {
    struct removal removal = {.writer = writer, .is_dry_run = is_dry_run, .is_ok = true};
    buffer_add(&removal.path, path);
    bool is_removed = writer->arena.failed ? fail_no_memory(writer->error) : remove_path(&removal);
    buffer_free(&removal.path);
    *bytes += removal.bytes;
    return is_removed;
}

/* A reader that is rebuilding an index may lose its draft too, which costs it nothing but the index. */
bool writer_sweep(struct writer *writer) {
    struct removal removal = {.writer = writer, .only_drafts = true, .is_ok = true};
    buffer_add(&removal.path, writer->store);
    bool is_swept = folder_list(writer->store.data, remove_entry, &removal, writer->error) && removal.is_ok;
    buffer_free(&removal.path);
    return is_swept;
}
