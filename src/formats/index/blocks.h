/* The body of an index, whose bytes are handed out only once their blocks have matched their checksums. Any thread. */
#ifndef FORMATS_INDEX_BLOCKS_H
#define FORMATS_INDEX_BLOCKS_H

#include "base/cursor.h"
#include "formats/index/layout.h"

#include <stdatomic.h>

struct blocks {
    struct slice body, checksums;
    atomic_uchar *checked; /* a bit for each block, so that a large index does not cost pages of zeros */
};

static inline bool blocks_is_checked(const struct blocks *blocks, uint64_t block) {
    return atomic_load_explicit(&blocks->checked[block / 8], memory_order_relaxed) >> block % 8 & 1;
}

bool blocks_check(const struct blocks *blocks, size_t block);

/* A cursor over those bytes, which has failed if any is damaged or outside the body. */
static inline struct cursor blocks_read(const struct blocks *blocks, uint64_t offset, uint64_t size) {
    struct cursor body = cursor_at(blocks->body, offset), part = cursor_split(&body, size);
    for (uint64_t block = offset / INDEX_BLOCK_BYTES; cursor_ok(&part) && block * INDEX_BLOCK_BYTES < offset + size;
         block++)
        if (UNLIKELY(!blocks_is_checked(blocks, block)) && !blocks_check(blocks, (size_t)block))
            cursor_fail(&part);
    return part;
}

/* For a record whose size shows only as it is read. */
static inline struct cursor blocks_read_up_to(const struct blocks *blocks, uint64_t offset, uint64_t size) {
    uint64_t left = blocks->body.size - offset;
    return blocks_read(blocks, offset, size < left ? size : left);
}

/* The contents of a record that starts with their size. */
static inline struct cursor blocks_read_sized(const struct blocks *blocks, uint64_t offset) {
    struct cursor head = blocks_read_up_to(blocks, offset, INDEX_NUMBER_BYTES);
    uint64_t size = cursor_uleb(&head);
    return cursor_ok(&head) ? blocks_read(blocks, cursor_position(&head), size) : head;
}

#endif
