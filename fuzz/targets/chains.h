/* For the targets that look up native addresses. */
#ifndef FUZZ_TARGETS_CHAINS_H
#define FUZZ_TARGETS_CHAINS_H

#include "formats/inline_chain.h"
#include "fuzz.h"

static inline void touch_chain(const struct inline_chain *chain) {
    REQUIRE(chain->count <= MAX_INLINE_DEPTH);
    for (size_t i = 0; i < chain->count; i++) {
        fuzz_touch(chain->frames[i].function);
        fuzz_touch(chain->frames[i].file);
    }
}

static inline void require_same_chain(const struct inline_chain *one, const struct inline_chain *other) {
    REQUIRE(one->count == other->count && one->has_linkage_name == other->has_linkage_name);
    for (size_t i = 0; i < one->count; i++) {
        const struct inline_frame *a = &one->frames[i], *b = &other->frames[i];
        REQUIRE(slice_equal(a->function, b->function) && slice_equal(a->file, b->file));
        REQUIRE(a->line == b->line && a->column == b->column && a->discriminator == b->discriminator);
    }
}

#endif
