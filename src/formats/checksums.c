#include "formats/checksums.h"

#include "base/cursor.h"
#include "platform/memory.h"

#include <libdeflate.h>
#include <stdlib.h>

#define MAGIC "UNSTKCRC\1\0\0" /* with its NUL, version 1 as a u32 */

enum { BLOCK_BYTES = 4096, CRC_BYTES = 4, HEADER_BYTES = sizeof MAGIC + sizeof(uint64_t), SHED_BYTES = 4 << 20 };

uint32_t crc_of(uint32_t seed, struct slice bytes) {
    return bytes.size ? libdeflate_crc32(seed, bytes.data, bytes.size) : seed;
}

uint32_t crc_of_samples(struct slice bytes, size_t piece_size) {
    enum { PIECES = 8 };
    uint64_t last_start = bytes.size > piece_size ? bytes.size - piece_size : 0;
    uint32_t crc = 0;
    for (uint64_t i = 0; i < PIECES && bytes.size; i++) {
        struct slice piece = slice_first(slice_from(bytes, (size_t)(last_start * i / (PIECES - 1))), piece_size);
        crc = crc_of(crc, piece);
    }
    return crc;
}

void checksums_make(struct slice bytes, struct buffer *table) {
    buffer_add(table, (struct slice){MAGIC, sizeof MAGIC});
    buffer_add_uint(table, bytes.size, sizeof(uint64_t));
    for (; bytes.size; bytes = slice_from(bytes, BLOCK_BYTES))
        buffer_add_uint(table, crc_of(0, slice_first(bytes, BLOCK_BYTES)), CRC_BYTES);
    buffer_add_uint(table, crc_of(0, buffer_slice(table)), CRC_BYTES);
}

bool checksums_are_usable(struct slice table) {
    struct cursor end = cursor_at(table, table.size - CRC_BYTES);
    return table.size >= HEADER_BYTES + CRC_BYTES && slice_has_prefix(table, (struct slice){MAGIC, sizeof MAGIC}) &&
           cursor_u32(&end) == crc_of(0, slice_first(table, table.size - CRC_BYTES));
}

bool checksums_remember_passed(struct checksums *checksums) {
    checksums->passed = calloc(checksums->file.bytes.size / BLOCK_BYTES / 8 + 1, sizeof *checksums->passed);
    return checksums->passed;
}

static bool block_fits(const struct checksums *checksums, size_t block) {
    atomic_uchar *passed = checksums->passed ? &checksums->passed[block / 8] : NULL;
    const unsigned char bit = (unsigned char)(1U << block % 8);
    if (passed && atomic_load_explicit(passed, memory_order_relaxed) & bit)
        return true;
    struct cursor crc = cursor_at(checksums->table, HEADER_BYTES + block * CRC_BYTES);
    if (cursor_u32(&crc) != crc_of(0, slice_first(slice_from(checksums->file.bytes, block * BLOCK_BYTES), BLOCK_BYTES)))
        return false;
    if (passed)
        atomic_fetch_or_explicit(passed, bit, memory_order_relaxed);
    return true;
}

/* Pages are unmapped on the way, or checking a large section would hold all of it in memory. */
static bool blocks_fit(const struct checksums *checksums, size_t start, size_t end) {
    start -= start % BLOCK_BYTES;
    for (size_t at = start; at < end; at += BLOCK_BYTES) {
        if (!block_fits(checksums, at / BLOCK_BYTES))
            return false;
        if (at > start && (at - start) % SHED_BYTES == 0)
            file_release_pages(&checksums->file,
                               (struct slice){checksums->file.bytes.data + at - SHED_BYTES, SHED_BYTES});
    }
    return true;
}

bool checksums_check(const struct checksums *checksums, struct slice part, struct unstack_error *error) {
    const struct slice bytes = checksums->file.bytes;
    const size_t start = (uintptr_t)part.data - (uintptr_t)bytes.data;
    if (!checksums->table.size || start > bytes.size || part.size > bytes.size - start)
        return true;
    struct cursor header = cursor_at(checksums->table, sizeof MAGIC);
    return (cursor_u64(&header) == bytes.size && blocks_fit(checksums, start, start + part.size)) ||
           !checksums_are_usable(checksums->table) || fail(error, UNSTACK_DAMAGED, CHANGED_IN_STORE);
}
