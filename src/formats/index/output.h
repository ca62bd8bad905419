/* The bytes of an index as they are written: numbers, records, and a checksum for each block. */
#ifndef FORMATS_INDEX_OUTPUT_H
#define FORMATS_INDEX_OUTPUT_H

#include "base/buffer.h"
#include "base/error.h"
#include "formats/bounds.h"
#include "formats/index/layout.h"

struct index_sink {
    bool (*write)(void *context, struct slice bytes, struct unstack_error *error);
    void *context;
};

struct index_output {
    struct index_sink sink;
    struct buffer pending, checksums;
    uint64_t flushed;
};

static inline bool index_fail_too_large(struct unstack_error *error) {
    return fail(error, UNSTACK_LIMIT, "the index passes the limit of %u GiB", (unsigned)((MAX_INDEX_BYTES + 1) >> 30));
}

/* Where the next byte goes. Past 32 bits this wraps round, and the next flush fails. */
static inline uint32_t output_offset(const struct index_output *output) {
    return (uint32_t)(output->flushed + output->pending.size);
}

/* Hands the pending blocks to the sink, once there are enough of them. */
bool output_flush(struct index_output *output, struct unstack_error *error);

/* Ends the body, sets its size in the footer, and writes all that is left. */
bool output_finish(struct index_output *output, struct index_footer *footer, struct unstack_error *error);

void output_free(struct index_output *output);

static inline void put_uleb(struct buffer *out, uint64_t value) {
    if (!buffer_reserve(out, INDEX_NUMBER_BYTES))
        return;
    char *at = out->data + out->size;
    for (; value >= 0x80; value >>= 7)
        *at++ = (char)(value | 0x80);
    *at++ = (char)value;
    out->size = (size_t)(at - out->data);
}

/* The step from one 32-bit number to another, which may wrap round, as a signed LEB128. */
static inline void put_step(struct buffer *out, uint32_t from, uint32_t to) {
    if (!buffer_reserve(out, INDEX_NUMBER_BYTES))
        return;
    char *at = out->data + out->size;
    int32_t step = (int32_t)(to - from);
    for (; step < -0x40 || step >= 0x40; step >>= 7)
        *at++ = (char)(step | 0x80);
    *at++ = (char)(step & 0x7f);
    out->size = (size_t)(at - out->data);
}

static inline void put_sized(struct buffer *out, struct slice bytes) {
    put_uleb(out, bytes.size);
    buffer_add(out, bytes);
}

#endif
