#include "symbols/files/binary_files.h"

#include <stdio.h>
#include <stdlib.h>

bool binary_storage_map(const char *path, struct binary_storage *storage, struct unstack_error *error) {
    enum { PATH_BYTES = 4096 };
    char table[PATH_BYTES];
    struct unstack_error unread = {0};
    *storage = (struct binary_storage){0};
    if (!file_map(path, &storage->mapping, error))
        return false;
    storage->bytes = storage->mapping.bytes;
    /* If a writer has replaced the file meanwhile, the checksums may be those of the new one. */
    if (snprintf(table, sizeof table, "%s" CHECKSUMS_SUFFIX, path) < PATH_BYTES &&
        file_map(table, &storage->checksums, &unread) && !file_is_unchanged(path, &storage->mapping.stamp))
        file_unmap(&storage->checksums);
    if (unread.code != UNSTACK_NO_MEMORY)
        return true;
    file_unmap(&storage->mapping);
    return fail_no_memory(error);
}

void binary_storage_free(struct binary_storage *storage) {
    file_unmap(&storage->checksums);
    file_unmap(&storage->mapping);
    free(storage->heap);
}

struct held_file *held_file_adopt(const char *name, struct binary_storage storage, struct unstack_error *error) {
    size_t name_size = strlen(name) + 1;
    struct held_file *file = calloc(1, sizeof *file + name_size);
    if (file) {
        memcpy(file->path, name, name_size);
        file->storage = storage;
        file->offer = (struct companion){.elf = &file->elf, .path = file->path};
        if (elf_open_checked(&file->elf, storage.bytes, binary_storage_checksums(&storage), error))
            return file;
        held_file_close(file);
    } else {
        binary_storage_free(&storage);
        fail_no_memory(error);
    }
    error_prefix(error, "%s", name);
    return NULL;
}

struct held_file *held_file_open(const char *path, struct unstack_error *error) {
    struct binary_storage storage;
    if (!binary_storage_map(path, &storage, error))
        return NULL;
    struct held_file *file = held_file_adopt(path, storage, error);
    if (file)
        file->is_on_disk = true;
    return file;
}

void held_file_close(struct held_file *file) {
    elf_close(&file->elf);
    binary_storage_free(&file->storage);
    free(file);
}

void file_set_add(struct file_set *files, struct held_file *file) {
    file->next = atomic_load(&files->companions);
    while (!atomic_compare_exchange_weak(&files->companions, &file->next, file)) {
    }
}

struct split_candidate *file_set_candidate(struct file_set *files, struct slice key) {
    struct split_candidate *candidate = table_get(&files->candidates.by_key, key);
    if (candidate)
        return candidate;
    char *kept_key = ARENA_NEW(&files->candidates.arena, char, key.size);
    candidate = ARENA_NEW(&files->candidates.arena, struct split_candidate, 1);
    if (!kept_key || !candidate ||
        !table_put(&files->candidates.by_key, (struct slice){memcpy(kept_key, key.data, key.size), key.size},
                   candidate))
        return NULL;
    candidate->next = files->candidates.first;
    return files->candidates.first = candidate;
}

static bool is_current(const struct held_file *file) {
    return !file->is_on_disk || file_is_unchanged(file->path, &file->storage.mapping.stamp);
}

bool file_set_is_current(struct file_set *files) {
    for (const struct held_file *file = atomic_load(&files->companions); file; file = file->next)
        if (!is_current(file))
            return false;
    return is_current(files->main);
}

void file_set_close_companions(struct file_set *files) {
    for (const struct split_candidate *candidate = files->candidates.first; candidate; candidate = candidate->next)
        if (candidate->file && !candidate->file->was_sought)
            held_file_close(candidate->file);
    table_free(&files->candidates.by_key);
    arena_free(&files->candidates.arena);
    for (struct held_file *file = atomic_load(&files->companions), *next; file; file = next) {
        next = file->next;
        held_file_close(file);
    }
}
