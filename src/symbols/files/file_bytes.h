/* The contents of a symbol file in memory: mapped, or inflated from an archive. */
#ifndef SYMBOLS_FILES_FILE_BYTES_H
#define SYMBOLS_FILES_FILE_BYTES_H

#include "formats/checksums.h"

struct file_bytes {
    struct slice bytes;
    struct mapped_file mapping;   /* `bytes` lies either in this... */
    char *heap;                   /* ...or in this, from malloc() */
    struct mapped_file checksums; /* of a file in a store */
    int64_t written_s;            /* of an archive's entry, as in struct zip_entry; else 0 */
};

/* Maps a file, and "<path>.crc" if it is there. */
bool file_bytes_map(const char *path, struct file_bytes *storage, struct unstack_error *error);

static inline struct checksums file_bytes_checksums(const struct file_bytes *storage) {
    return (struct checksums){.table = storage->checksums.bytes, .file = storage->mapping};
}

void file_bytes_free(struct file_bytes *storage);

/* Whether the file can be read and is exactly these bytes. */
bool file_holds(const char *path, struct slice bytes);

#endif
