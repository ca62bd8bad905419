#include "symbols/files/binary_index.h"

#include "formats/checksums.h"

/* Identity */

static void put_identity(struct buffer *out, const struct elf *elf) {
    enum { SAMPLE_BYTES = 4096 };
    buffer_add_uint(out, elf->bytes.size, 8);
    buffer_add_uint(out, crc_of_samples(elf->bytes, SAMPLE_BYTES), 4);
    put_sized(out, elf->build_id);
}

static bool identify(struct index_cache *cache, struct unstack_error *error) {
    struct index_source *original = &cache->original;
    if (!original->files) {
        if (!cache->describe(cache->binary, original, error))
            return false;
        buffer_printf(&cache->path, "%s.index", original->files->main->path);
        put_identity(&cache->identity, &original->files->main->elf);
        if (original->debug && original->debug != original->files->main)
            put_identity(&cache->identity, &original->debug->elf);
    }
    return (!cache->path.failed && !cache->identity.failed) || fail_no_memory(error);
}

/* Reading */

static void close_file(struct index_file *file) {
    index_close(&file->index);
    file_unmap(&file->mapping);
    *file = (struct index_file){0};
}

static bool open_file(const struct index_cache *cache, struct index_file *file) {
    struct unstack_error unusable;
    if (file_map(cache->path.data, &file->mapping, &unusable) &&
        index_open(&file->index, file->mapping.bytes, buffer_slice(&cache->identity)))
        return true;
    close_file(file);
    return false;
}

/* Writing */

static bool write_bytes(void *context, struct slice bytes, struct unstack_error *error) {
    const struct new_file *file = context;
    return stream_write(file->stream, file->path, bytes, error);
}

static bool fill_file(const struct index_cache *cache, struct new_file *file, uint64_t *deferred,
                      struct unstack_error *error) {
    const struct name_index *names;
    struct index_writer writer;
    if (!cache->list_names(cache->binary, &names, error))
        return false;
    index_writer_start(&writer, (struct index_sink){write_bytes, file}, buffer_slice(&cache->identity));
    bool ok = index_build(&writer, &cache->original, names, error);
    *deferred = writer.footer.deferred;
    index_writer_free(&writer);
    return ok || (!slice_starts(slice_of(error->message), file->path) && fail_within(error, "%s", file->path));
}

/*
 * The file is made first, so that a read-only folder costs no work. It is dropped if the intact index `rival` answers
 * as much, or if the original has changed meanwhile, whose next reader will index it.
 */
static bool write_file(const struct index_cache *cache, const struct index *rival, struct unstack_error *error) {
    struct new_file file;
    uint64_t deferred = 0;
    if (!file_is_replaceable(cache->path.data, error) || !new_file_start(&file, cache->path.data, error))
        return false;
    bool ok = fill_file(cache, &file, &deferred, error);
    if (ok && (!rival || deferred < rival->footer.deferred) && file_set_is_current(cache->original.files))
        return new_file_commit(&file, error);
    new_file_discard(&file);
    return ok;
}

bool index_cache_write(struct index_cache *cache, struct unstack_error *error) {
    struct index_file old = {0};
    lock_acquire(&cache->lock);
    bool ok = identify(cache, error);
    bool is_intact = ok && open_file(cache, &old) && index_is_intact(&old.index);
    /* What an index defers may have waited for a companion that has come since. */
    if (ok && (!is_intact || old.index.footer.deferred))
        ok = write_file(cache, is_intact ? &old.index : NULL, error);
    lock_release(&cache->lock);
    close_file(&old);
    return ok;
}

/* Use */

void index_cache_init(struct index_cache *cache, index_source_getter *describe, index_names_getter *list_names,
                      void *binary) {
    *cache = (struct index_cache){.describe = describe, .list_names = list_names, .binary = binary};
    lock_init(&cache->lock);
}

void index_cache_close(struct index_cache *cache) {
    close_file(&cache->found);
    close_file(&cache->rewritten);
    buffer_free(&cache->path);
    buffer_free(&cache->identity);
    lock_destroy(&cache->lock);
}

static void rewrite(struct index_cache *cache) {
    struct unstack_error passed_over;
    if (write_file(cache, NULL, &passed_over) && open_file(cache, &cache->rewritten))
        atomic_store(&cache->in_use, &cache->rewritten);
}

static void seek(struct index_cache *cache) {
    struct unstack_error told_by_lookups;
    lock_acquire(&cache->lock);
    if (!atomic_load(&cache->was_sought) && identify(cache, &told_by_lookups)) {
        if (open_file(cache, &cache->found))
            atomic_store(&cache->in_use, &cache->found);
        else
            rewrite(cache);
    }
    atomic_store(&cache->was_sought, true);
    lock_release(&cache->lock);
}

const struct index *index_cache_get(struct index_cache *cache) {
    if (!cache->is_wanted)
        return NULL;
    if (UNLIKELY(!atomic_load(&cache->was_sought)))
        seek(cache);
    const struct index_file *file = atomic_load(&cache->in_use);
    return file ? &file->index : NULL;
}

/* A file that has been replaced or removed leaves the mapped one as it was. */
static bool is_overwritten(const struct index_cache *cache, const struct index_file *file) {
    const struct file_stamp *then = &file->mapping.stamp;
    struct file_stamp now;
    struct unstack_error gone;
    return file_stamp(cache->path.data, &now, &gone) && now.device == then->device && now.inode == then->inode &&
           (now.size != then->size || now.modified_ns != then->modified_ns);
}

/* Of the threads that meet the damage, one rewrites the index. The others ask the original meanwhile. */
static void give_up(struct index_cache *cache, const struct index *index) {
    const struct index_file *damaged = index == &cache->found.index ? &cache->found : &cache->rewritten;
    /* Earlier answers may have come from changed bytes, and rewriting would hide that. */
    if (is_overwritten(cache, damaged))
        atomic_store(&cache->was_overwritten, true);
    if (atomic_compare_exchange_strong(&cache->in_use, &damaged, NULL) && damaged == &cache->found) {
        lock_acquire(&cache->lock);
        rewrite(cache);
        lock_release(&cache->lock);
    }
}

bool index_cache_answered(struct index_cache *cache, const struct index *index, enum index_outcome outcome) {
    if (outcome == INDEX_DAMAGED)
        give_up(cache, index);
    return outcome == INDEX_ANSWERED;
}

/* The flag is read last, since another thread may give the file up and replace it meanwhile. */
bool index_cache_is_current(struct index_cache *cache) {
    const struct index_file *file = atomic_load(&cache->in_use);
    return !(file && is_overwritten(cache, file)) && !atomic_load(&cache->was_overwritten);
}
