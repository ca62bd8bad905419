/*
 * Growing bytes, for output and for text under construction. A zeroed buffer is empty.
 * Running out of memory is sticky: later additions do nothing, and the owner checks `failed` once.
 */
#ifndef BASE_BUFFER_H
#define BASE_BUFFER_H

#include "base/compiler.h"
#include "base/slice.h"

struct buffer {
    char *data;
    size_t size, capacity;
    bool failed;
};

bool buffer_grow(struct buffer *buffer, size_t more);

/* Makes room for `more` bytes after `size`. */
static inline bool buffer_reserve(struct buffer *buffer, size_t more) {
    return buffer->capacity - buffer->size > more || buffer_grow(buffer, more);
}

static inline void buffer_add(struct buffer *buffer, struct slice bytes) {
    if (bytes.size && buffer_reserve(buffer, bytes.size)) {
        memcpy(buffer->data + buffer->size, bytes.data, bytes.size);
        buffer->size += bytes.size;
    }
}

static inline void buffer_add_text(struct buffer *buffer, const char *text) {
    buffer_add(buffer, slice_of(text));
}

static inline void buffer_add_byte(struct buffer *buffer, char byte) {
    if (buffer_reserve(buffer, 1))
        buffer->data[buffer->size++] = byte;
}

/* The low `size` bytes, little-endian as every host is. */
static inline void buffer_add_uint(struct buffer *buffer, uint64_t value, size_t size) {
    buffer_add(buffer, (struct slice){(const char *)&value, size});
}

static inline struct slice buffer_slice(const struct buffer *buffer) {
    return (struct slice){buffer->data, buffer->size};
}

void buffer_add_decimal(struct buffer *buffer, uint64_t value);
void buffer_add_hex(struct buffer *buffer, uint64_t value, size_t least_digits); /* lower case, no 0x */
void buffer_add_hex_bytes(struct buffer *buffer, struct slice bytes);
void buffer_add_replacing(struct buffer *buffer, struct slice text, char old, char new);
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2, 3);

/* Foreign text for a terminal: control characters other than tab are spelt \xNN, so that none can act. */
void buffer_add_inert(struct buffer *buffer, struct slice text);

/* The contents as a C string, valid until the next change; empty if memory ran out. */
const char *buffer_text(struct buffer *buffer);

/* Removes the first `size` bytes. */
void buffer_drop(struct buffer *buffer, size_t size);

void buffer_free(struct buffer *buffer);

#endif
