/* Padding and patching binary output. Like the buffer's own functions, these do nothing once memory has run out. */
#ifndef BOOTIMG_BYTES_H
#define BOOTIMG_BYTES_H

#include "base/buffer.h"

static inline size_t round_up(size_t size, size_t unit) {
    return (size + unit - 1) / unit * unit;
}

static inline bool is_zero_byte(char byte) {
    return byte == 0;
}

/* Adds zeros until the buffer holds `size` bytes. */
static inline void pad_to(struct buffer *out, size_t size) {
    if (size > out->size && buffer_reserve(out, size - out->size)) {
        memset(out->data + out->size, 0, size - out->size);
        out->size = size;
    }
}

/* Fills a field of `size` bytes with `bytes`, and zeros after them. */
static inline void patch_field(struct buffer *out, size_t at, size_t size, struct slice bytes) {
    if (out->failed || !out->data || at + size > out->size)
        return;
    memset(out->data + at, 0, size);
    if (bytes.size)
        memcpy(out->data + at, bytes.data, slice_first(bytes, size).size);
}

/* Little-endian, as every host that we build for is. */
static inline void patch_number(struct buffer *out, size_t at, uint64_t value, size_t size) {
    patch_field(out, at, size, (struct slice){(const char *)&value, size});
}

#endif
