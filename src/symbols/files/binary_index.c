#include "symbols/files/binary_index.h"

#include "formats/samples.h"

/* Identity */

static void put_identity(struct buffer *out, const struct elf *elf) {
    enum { SAMPLE_BYTES = 4096 };
    put_uint(out, elf->bytes.size, 8);
    put_uint(out, crc_of_samples(elf->bytes, SAMPLE_BYTES), 4);
    put_sized(out, elf->build_id);
}

static bool identify(struct kept_index *kept, struct unstack_error *error) {
    struct original *original = &kept->original;
    if (!original->files) {
        if (!kept->describe(kept->binary, original, error))
            return false;
        buffer_printf(&kept->path, "%s.index", original->files->main->path);
        put_identity(&kept->identity, &original->files->main->elf);
        if (original->debug && original->debug != original->files->main)
            put_identity(&kept->identity, &original->debug->elf);
    }
    return (!kept->path.failed && !kept->identity.failed) || fail_no_memory(error);
}

/* Reading */

static void close_file(struct index_file *file) {
    index_close(&file->index);
    file_unmap(&file->mapping);
    *file = (struct index_file){0};
}

static bool open_file(const struct kept_index *kept, struct index_file *file) {
    struct unstack_error unusable;
    if (file_map(kept->path.data, &file->mapping, &unusable) &&
        index_open(&file->index, file->mapping.bytes, buffer_slice(&kept->identity)))
        return true;
    close_file(file);
    return false;
}

/* Writing */

static bool write_bytes(void *context, struct slice bytes, struct unstack_error *error) {
    const struct new_file *file = context;
    return stream_write(file->stream, file->path, bytes, error);
}

static bool fill_file(const struct kept_index *kept, struct new_file *file, uint64_t *deferred,
                      struct unstack_error *error) {
    const struct name_index *names;
    struct index_writer writer;
    if (!kept->list_names(kept->binary, &names, error))
        return false;
    index_writer_start(&writer, (struct index_sink){write_bytes, file}, buffer_slice(&kept->identity));
    bool ok = index_build(&writer, &kept->original, names, error);
    *deferred = writer.footer.deferred;
    index_writer_free(&writer);
    return ok || (!slice_starts(slice_of(error->message), file->path) && fail_within(error, "%s", file->path));
}

/*
 * The file is made first, so that a read-only folder costs no work. It is dropped if the intact index `rival` answers
 * as much, or if the original has changed meanwhile, whose next reader will index it.
 */
static bool write_file(const struct kept_index *kept, const struct index *rival, struct unstack_error *error) {
    struct new_file file;
    uint64_t deferred = 0;
    if (!file_is_replaceable(kept->path.data, error) || !new_file_start(&file, kept->path.data, error))
        return false;
    bool ok = fill_file(kept, &file, &deferred, error);
    if (ok && (!rival || deferred < rival->footer.deferred) && file_set_is_current(kept->original.files))
        return new_file_commit(&file, error);
    new_file_discard(&file);
    return ok;
}

bool kept_index_write(struct kept_index *kept, struct unstack_error *error) {
    struct index_file old = {0};
    lock_acquire(&kept->lock);
    bool ok = identify(kept, error);
    bool is_intact = ok && open_file(kept, &old) && index_is_intact(&old.index);
    /* What an index defers may have waited for a companion that has come since. */
    if (ok && (!is_intact || old.index.footer.deferred))
        ok = write_file(kept, is_intact ? &old.index : NULL, error);
    lock_release(&kept->lock);
    close_file(&old);
    return ok;
}

/* Use */

void kept_index_init(struct kept_index *kept, original_describer *describe, original_namer *list_names, void *binary) {
    *kept = (struct kept_index){.describe = describe, .list_names = list_names, .binary = binary};
    lock_init(&kept->lock);
}

void kept_index_close(struct kept_index *kept) {
    close_file(&kept->found);
    close_file(&kept->rewritten);
    buffer_free(&kept->path);
    buffer_free(&kept->identity);
    lock_destroy(&kept->lock);
}

static void rewrite(struct kept_index *kept) {
    struct unstack_error passed_over;
    if (write_file(kept, NULL, &passed_over) && open_file(kept, &kept->rewritten))
        atomic_store(&kept->in_use, &kept->rewritten);
}

static void seek(struct kept_index *kept) {
    struct unstack_error told_by_lookups;
    lock_acquire(&kept->lock);
    if (!atomic_load(&kept->was_sought) && identify(kept, &told_by_lookups)) {
        if (open_file(kept, &kept->found))
            atomic_store(&kept->in_use, &kept->found);
        else
            rewrite(kept);
    }
    atomic_store(&kept->was_sought, true);
    lock_release(&kept->lock);
}

const struct index *kept_index_get(struct kept_index *kept) {
    if (!kept->is_wanted)
        return NULL;
    if (UNLIKELY(!atomic_load(&kept->was_sought)))
        seek(kept);
    const struct index_file *file = atomic_load(&kept->in_use);
    return file ? &file->index : NULL;
}

/* A file that has been replaced or removed leaves the mapped one as it was. */
static bool is_overwritten(const struct kept_index *kept, const struct index_file *file) {
    const struct file_stamp *then = &file->mapping.stamp;
    struct file_stamp now;
    struct unstack_error gone;
    return file_stamp(kept->path.data, &now, &gone) && now.device == then->device && now.inode == then->inode &&
           (now.size != then->size || now.modified_ns != then->modified_ns);
}

/* Of the threads that meet the damage, one rewrites the index. The others ask the original meanwhile. */
static void give_up(struct kept_index *kept, const struct index *index) {
    const struct index_file *damaged = index == &kept->found.index ? &kept->found : &kept->rewritten;
    /* Earlier answers may have come from changed bytes, and rewriting would hide that. */
    if (is_overwritten(kept, damaged))
        atomic_store(&kept->was_overwritten, true);
    if (atomic_compare_exchange_strong(&kept->in_use, &damaged, NULL) && damaged == &kept->found) {
        lock_acquire(&kept->lock);
        rewrite(kept);
        lock_release(&kept->lock);
    }
}

bool kept_index_answered(struct kept_index *kept, const struct index *index, enum index_outcome outcome) {
    if (outcome == INDEX_DAMAGED)
        give_up(kept, index);
    return outcome == INDEX_ANSWERED;
}

/* The flag is read last, since another thread may give the file up and replace it meanwhile. */
bool kept_index_is_current(struct kept_index *kept) {
    const struct index_file *file = atomic_load(&kept->in_use);
    return !(file && is_overwritten(kept, file)) && !atomic_load(&kept->was_overwritten);
}
