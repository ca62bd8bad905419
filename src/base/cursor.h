/*
 * The one way to read foreign binary data, little-endian throughout.
 *
 * Failure is sticky: a read past the end returns 0, moves the cursor to its end and remembers where it went wrong.
 * So a parser reads a whole record, and then calls cursor_check() once. Loops that run "while bytes remain" end by
 * themselves.
 */
#ifndef BASE_CURSOR_H
#define BASE_CURSOR_H

#include "base/error.h"
#include "base/slice.h"

struct cursor {
    const uint8_t *at, *end;
    const uint8_t *origin; /* positions count from here; a sub-cursor keeps its parent's */
    const uint8_t *fault;  /* where the first bad read began, or NULL */
};

static inline struct cursor cursor_over(struct slice bytes) {
    const uint8_t *start = (const uint8_t *)(bytes.size ? bytes.data : "");
    return (struct cursor){start, start + bytes.size, start, NULL};
}

static inline size_t cursor_left(const struct cursor *cursor) {
    return (size_t)(cursor->end - cursor->at);
}

static inline size_t cursor_position(const struct cursor *cursor) {
    return (size_t)(cursor->at - cursor->origin);
}

static inline bool cursor_ok(const struct cursor *cursor) {
    return !cursor->fault;
}

/* Marks the cursor as failed here; also for a value that was read whole but makes no sense. */
static inline void cursor_fail(struct cursor *cursor) {
    if (!cursor->fault)
        cursor->fault = cursor->at;
    cursor->at = cursor->end;
}

/* True, or false with "<what> is cut short or malformed at offset N". */
static inline bool cursor_check(const struct cursor *cursor, const char *what, struct unstack_error *error) {
    return cursor_ok(cursor) || fail(error, UNSTACK_DAMAGED, "%s is cut short or malformed at offset %#zx", what,
                                     (size_t)(cursor->fault - cursor->origin));
}

static inline bool cursor_skip(struct cursor *cursor, uint64_t size) {
    if (UNLIKELY(size > cursor_left(cursor))) {
        cursor_fail(cursor);
        return false;
    }
    cursor->at += size;
    return true;
}

static inline struct cursor cursor_at(struct slice bytes, uint64_t offset) {
    struct cursor cursor = cursor_over(bytes);
    cursor_skip(&cursor, offset);
    return cursor;
}

static inline struct slice cursor_bytes(struct cursor *cursor, uint64_t size) {
    const char *start = (const char *)cursor->at;
    return cursor_skip(cursor, size) ? (struct slice){start, (size_t)size} : NO_SLICE;
}

/* Consumes `size` bytes and returns a cursor over them alone. If they are not there, both cursors have failed. */
static inline struct cursor cursor_split(struct cursor *cursor, uint64_t size) {
    struct cursor part = *cursor;
    if (!cursor_skip(cursor, size))
        return *cursor;
    part.end = cursor->at;
    return part;
}

/* An unsigned number of 0 to 8 bytes. Every host that we build for is little-endian. */
static inline uint64_t cursor_uint(struct cursor *cursor, size_t size) {
    uint64_t value = 0;
    if (UNLIKELY(size > sizeof value || size > cursor_left(cursor))) {
        cursor_fail(cursor);
        return 0;
    }
    memcpy(&value, cursor->at, size);
    cursor->at += size;
    return value;
}

static inline uint8_t cursor_u8(struct cursor *cursor) {
    return (uint8_t)cursor_uint(cursor, 1);
}

static inline uint16_t cursor_u16(struct cursor *cursor) {
    return (uint16_t)cursor_uint(cursor, 2);
}

static inline uint32_t cursor_u32(struct cursor *cursor) {
    return (uint32_t)cursor_uint(cursor, 4);
}

static inline uint64_t cursor_u64(struct cursor *cursor) {
    return cursor_uint(cursor, 8);
}

/* LEB128, which is also protobuf's varint. Bits past the 64th are dropped. */
static inline uint64_t cursor_leb(struct cursor *cursor, bool is_signed) {
    uint64_t value = 0;
    for (unsigned shift = 0; cursor->at < cursor->end;) {
        uint8_t byte = *cursor->at++;
        if (shift < 64) {
            value |= (uint64_t)(byte & 0x7f) << shift;
            shift += 7;
        }
        if (byte < 0x80)
            return is_signed && shift < 64 && (byte & 0x40) ? value | UINT64_MAX << shift : value;
    }
    cursor_fail(cursor);
    return 0;
}

static inline uint64_t cursor_uleb(struct cursor *cursor) {
    return cursor->at < cursor->end && *cursor->at < 0x80 ? *cursor->at++ : cursor_leb(cursor, false);
}

static inline int64_t cursor_sleb(struct cursor *cursor) {
    return (int64_t)cursor_leb(cursor, true);
}

/* A string that ends in NUL, which is consumed but not returned. */
static inline struct slice cursor_string(struct cursor *cursor) {
    struct slice rest = {(const char *)cursor->at, cursor_left(cursor)};
    struct slice text = cursor_bytes(cursor, slice_find_byte(rest, '\0'));
    cursor_skip(cursor, 1);
    return text;
}

#endif
