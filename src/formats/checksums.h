/* A CRC for each block of a stored file, so that a reader checks only what it reads. See docs/store-format.md. */
#ifndef FORMATS_CHECKSUMS_H
#define FORMATS_CHECKSUMS_H

#include "platform/os.h"

#include <stdatomic.h>

#define CHECKSUMS_SUFFIX ".crc"
#define CHANGED_IN_STORE "it is damaged: it has changed since it was stored; add it to the store again"

/* The table and the file are borrowed. When zeroed, it passes everything. Threads may share it. */
struct checksums {
    struct slice table;
    struct mapped_file file;
    atomic_uchar *passed; /* a bit for each block that need not be checked again; may be NULL */
};

/* Sets `passed`, for a file that is read in many small parts. The caller frees it. False when out of memory. */
bool checksums_remember_passed(struct checksums *checksums);

void checksums_make(struct slice bytes, struct buffer *table);

/*
 * Checks the blocks that hold `part` of the file, and its size. Bytes from elsewhere pass, and so do all if the table
 * is itself damaged or of another version.
 */
bool checksums_check(const struct checksums *checksums, struct slice part, struct unstack_error *error);

static inline bool checksums_check_all(const struct checksums *checksums, struct unstack_error *error) {
    return checksums_check(checksums, checksums->file.bytes, error);
}

/* Whether the table is whole and of this version. */
bool checksums_are_usable(struct slice table);

uint32_t crc_of(uint32_t seed, struct slice bytes);

/* Identifies a large file cheaply: one CRC-32 over eight evenly spaced pieces, with the headers at both ends. */
uint32_t crc_of_samples(struct slice bytes, size_t piece_size);

#endif
