#include "symbols/files/file_bytes.h"

#include <stdio.h>
#include <stdlib.h>

bool file_bytes_map(const char *path, struct file_bytes *storage, struct unstack_error *error) {
    enum { PATH_BYTES = 4096 };
    char table[PATH_BYTES];
    struct unstack_error unread = {0};
    *storage = (struct file_bytes){0};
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

void file_bytes_free(struct file_bytes *storage) {
    file_unmap(&storage->checksums);
    file_unmap(&storage->mapping);
    free(storage->heap);
}

bool file_holds(const char *path, struct slice bytes) {
    struct mapped_file file;
    struct unstack_error then_it_does_not;
    bool is_same = file_map(path, &file, &then_it_does_not) && slice_equal(file.bytes, bytes);
    file_unmap(&file);
    return is_same;
}
