/* Removing files and folders from a store. */
#include "base/bounds.h"
#include "symbols/store/write/writer.h"

/* A stored path has the depth of its origin, and the store's own folders above it. */
enum { MAX_STORE_DEPTH = 2 * MAX_FOLDER_DEPTH };

struct removal {
    struct store_writer *writer;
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
    if (removal->depth > MAX_STORE_DEPTH) {
        error_set(error, UNSTACK_LIMIT, "more than %d folders deep", MAX_STORE_DEPTH);
        return fail_within(error, "%s", buffer_text(&removal->path));
    }
    bool is_folder = folder_is_real(buffer_text(&removal->path));
    if (is_folder && !(folder_list(buffer_text(&removal->path), remove_entry, removal, error) && removal->is_ok))
        return false;
    if (!is_folder && file_stamp(buffer_text(&removal->path), &stamp, &gone))
        removal->bytes += stamp.size;
    bool stays = removal->only_drafts && !slice_starts(path_name(buffer_slice(&removal->path)), DRAFT_PREFIX);
    return removal->is_dry_run || stays || file_remove(buffer_text(&removal->path), error);
}

bool writer_remove(struct store_writer *writer, struct slice path, bool is_dry_run, uint64_t *bytes) {
    struct removal removal = {.writer = writer, .is_dry_run = is_dry_run, .is_ok = true};
    buffer_add(&removal.path, path);
    bool is_removed = writer->arena.failed ? fail_no_memory(writer->error) : remove_path(&removal);
    buffer_free(&removal.path);
    *bytes += removal.bytes;
    return is_removed;
}

/* A reader that is rebuilding an index may lose its draft too, which costs it nothing but the index. */
bool writer_sweep(struct store_writer *writer) {
    struct removal removal = {.writer = writer, .only_drafts = true, .is_ok = true};
    buffer_add(&removal.path, writer->store);
    bool is_swept = folder_list(writer->store.data, remove_entry, &removal, writer->error) && removal.is_ok;
    buffer_free(&removal.path);
    return is_swept;
}
