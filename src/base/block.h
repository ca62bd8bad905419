/* Sixteen bytes of text that are compared at once, for the searches that every line of a log goes through. */
#ifndef BASE_BLOCK_H
#define BASE_BLOCK_H

#include <stdint.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "a block's first byte is taken to be a word's lowest");

enum { BLOCK_SIZE = 16 };

/* A comparison gives another block, with a hit in each byte for which it holds. Bytes past ASCII are negative. */
typedef int8_t block __attribute__((vector_size(BLOCK_SIZE)));

static inline block block_at(const char *text) {
    block bytes;
    memcpy(&bytes, text, sizeof bytes);
    return bytes;
}

/* How many bytes come before the first hit: BLOCK_SIZE if there is none. */
static inline size_t block_misses(block hits) {
    uint64_t halves[2];
    memcpy(halves, &hits, sizeof halves);
    if (!(halves[0] | halves[1]))
        return BLOCK_SIZE;
    return (size_t)(halves[0] ? __builtin_ctzll(halves[0]) : 64 + __builtin_ctzll(halves[1])) / 8;
}

#endif
