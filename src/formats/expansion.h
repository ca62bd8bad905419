/* How far a file that is expanded in memory may grow. A bomb is refused early, and a large honest file is not. */
#ifndef FORMATS_EXPANSION_H
#define FORMATS_EXPANSION_H

#include "base/bounds.h"

enum { MAX_EXPANSION_RATIO = 100, MAX_EXPANSION_LEAST_MIB = 128 };

/* The limit for a file of `packed_size`: whole mebibytes, but no more than `most`. */
static inline uint64_t expansion_limit(uint64_t packed_size, uint64_t most) {
    uint64_t mebibytes = packed_size * MAX_EXPANSION_RATIO / MEBIBYTES(1);
    uint64_t limit = MEBIBYTES(mebibytes > MAX_EXPANSION_LEAST_MIB ? mebibytes : MAX_EXPANSION_LEAST_MIB);
    return limit < most ? limit : most;
}

#endif
