/* The fields of a protobuf message. */
#ifndef FORMATS_PROTOBUF_WIRE_H
#define FORMATS_PROTOBUF_WIRE_H

#include "base/cursor.h"

enum wire_type { WIRE_VARINT = 0, WIRE_64_BITS = 1, WIRE_BYTES = 2, WIRE_32_BITS = 5 };

struct wire_field {
    uint64_t number, value;
    struct slice bytes;
};

static inline bool wire_next(struct cursor *message, struct wire_field *field) {
    if (cursor_left(message) == 0)
        return false;
    uint64_t tag = cursor_uleb(message), type = tag & 7;
    *field = (struct wire_field){.number = tag >> 3};
    if (type == WIRE_VARINT) {
        field->value = cursor_uleb(message);
    } else if (type == WIRE_64_BITS || type == WIRE_32_BITS) {
        field->value = cursor_uint(message, type == WIRE_64_BITS ? 8 : 4);
    } else if (type == WIRE_BYTES) {
        /* The start of a field that was cut short still holds whole frames. */
        uint64_t size = cursor_uleb(message);
        bool is_cut = size > cursor_left(message);
        field->bytes = cursor_bytes(message, is_cut ? cursor_left(message) : size);
        if (is_cut)
            cursor_fail(message);
        return true;
    } else {
        cursor_fail(message);
    }
    return cursor_ok(message);
}

/* The next field with this number. */
static inline bool wire_next_numbered(struct cursor *message, uint64_t number, struct wire_field *field) {
    while (wire_next(message, field))
        if (field->number == number)
            return true;
    return false;
}

/* A field that is absent is zero or empty. */
static inline struct wire_field wire_find(struct slice message, uint64_t number) {
    struct cursor cursor = cursor_over(message);
    struct wire_field field;
    return wire_next_numbered(&cursor, number, &field) ? field : (struct wire_field){0};
}

#endif
