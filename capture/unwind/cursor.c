#include "unwind/cursor.h"

uint64_t unstack__read_unsigned(struct cursor *cursor, size_t size) {
    uint64_t value = 0;
    if (size > sizeof value || size > cursor->end - cursor->at ||
        !cursor->memory->read(cursor->memory, cursor->at, &value, size)) {
        cursor_fail(cursor);
        return 0;
    }
    cursor->at += size;
    return value;
}

int64_t unstack__read_signed(struct cursor *cursor, size_t size) {
    uint64_t sign = (uint64_t)1 << (size * 8 - 1);
    return (int64_t)((unstack__read_unsigned(cursor, size) ^ sign) - sign);
}

static uint64_t read_leb(struct cursor *cursor, bool is_signed) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = cursor_u8(cursor);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return is_signed && (byte & 0x40) && shift < 57 ? value | UINT64_MAX << (shift + 7) : value;
    }
    cursor_fail(cursor);
    return 0;
}

unwind_word unstack__read_uleb(struct cursor *cursor) {
    return (unwind_word)read_leb(cursor, false);
}

unwind_offset unstack__read_sleb(struct cursor *cursor) {
    return (unwind_offset)read_leb(cursor, true);
}

struct cursor unstack__split(struct cursor *cursor, uint64_t size) {
    if (size > cursor->end - cursor->at) {
        cursor_fail(cursor);
        return *cursor;
    }
    struct cursor part = *cursor;
    part.end = cursor->at += (unwind_word)size;
    return part;
}
