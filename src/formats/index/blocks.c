#include "formats/index/blocks.h"

#include <libdeflate.h>

bool blocks_check(const struct blocks *blocks, size_t block) {
    struct slice bytes = slice_first(slice_from(blocks->body, block * INDEX_BLOCK_BYTES), INDEX_BLOCK_BYTES);
    struct cursor checksum = cursor_at(blocks->checksums, (uint64_t)block * 4);
    if (libdeflate_crc32(0, bytes.data, bytes.size) != cursor_u32(&checksum))
        return false;
    atomic_fetch_or_explicit(&blocks->checked[block / 8], (unsigned char)(1U << block % 8), memory_order_relaxed);
    return true;
}
