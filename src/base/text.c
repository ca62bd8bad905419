#include "base/text.h"

static uint32_t unit_at(const char *bytes, bool is_big_endian) {
    return (uint32_t)(uint8_t)bytes[!is_big_endian] << 8 | (uint8_t)bytes[is_big_endian];
}

static bool is_high_surrogate(uint32_t unit) {
    return unit >> 10 == 0xd800 >> 10;
}

static bool is_low_surrogate(uint32_t unit) {
    return unit >> 10 == 0xdc00 >> 10;
}

/* The room is reserved. */
static void put_utf8(struct buffer *out, uint32_t point) {
    static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
    unsigned trailing = point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
    out->data[out->size++] = (char)(leads[trailing] | point >> 6 * trailing);
    while (trailing--)
        out->data[out->size++] = (char)(0x80 | (point >> 6 * trailing & 0x3f));
}

bool text_take_utf16(struct slice *text, struct buffer *out, struct unstack_error *error) {
    if (!buffer_reserve(out, text->size / 2 * 3))
        return fail_no_memory(error);
    bool is_big_endian = slice_starts(*text, "\xfe\xff");
    *text = slice_from(*text, text_is_utf16(*text) ? UTF16_BOM_BYTES : 0);
    while (text->size >= 2) {
        uint32_t unit = unit_at(text->data, is_big_endian);
        bool is_pair = is_high_surrogate(unit);
        if (is_pair && text->size < 4)
            break;
        uint32_t last = is_pair ? unit_at(text->data + 2, is_big_endian) : unit;
        if (is_low_surrogate(last) != is_pair)
            return fail(error, UNSTACK_DAMAGED, "it starts as UTF-16, but holds bytes that are not");
        put_utf8(out, is_pair ? 0x10000 + ((unit & 0x3ff) << 10 | (last & 0x3ff)) : unit);
        *text = slice_from(*text, is_pair ? 4 : 2);
    }
    return true;
}
