#include "formats/checksums.h"

#include "base/cursor.h"
#include "platform/memory.h"

#include <libdeflate.h>
#include <stdlib.h>

#define MAGIC "UNSTKCRC\1\0\0" /* with its NUL, version 1 as a u32 */

enum { BLOCK_BYTES = 4096, CRC_BYTES = 4, HEADER_BYTES = sizeof MAGIC + sizeof(uint64_t), SHED_BYTES = 4 << 20 };

static uint32_t crc_of(struct slice bytes) {
    return libdeflate_crc32(0, bytes.data, bytes.size);
}

static void add_crc(struct buffer *table, struct slice bytes) {
    uint32_t crc = crc_of(bytes);
    buffer_add(table, (struct slice){(const char *)&crc, sizeof crc});
}

void checksums_make(struct slice bytes, struct buffer *table) {
    uint64_t size = bytes.size;
    buffer_add(table, (struct slice){MAGIC, sizeof MAGIC});
    buffer_add(table, (struct slice){(const char *)&size, sizeof size});
    for (; bytes.size; bytes = slice_from(bytes, BLOCK_BYTES))
        add_crc(table, slice_first(bytes, BLOCK_BYTES));
    add_crc(table, buffer_slice(table));
}

bool checksums_are_usable(struct slice table) {
    struct cursor end = cursor_at(table, table.size - CRC_BYTES);
    return table.size >= HEADER_BYTES + CRC_BYTES && slice_has_prefix(table, (struct slice){MAGIC, sizeof MAGIC}) &&
           cursor_u32(&end) == crc_of(slice_first(table, table.size - CRC_BYTES));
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
    if (cursor_u32(&crc) != crc_of(slice_first(slice_from(checksums->file.bytes, block * BLOCK_BYTES), BLOCK_BYTES)))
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
