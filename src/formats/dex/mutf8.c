#include "formats/dex/mutf8.h"

#include "base/utf8.h"

enum { REPLACEMENT = 0xfffd, HIGH_SURROGATES = 0xd800, LOW_SURROGATES = 0xdc00, SUPPLEMENTARY = 0x10000 };
enum { NUL_LEAD = 0xc0 };

uint16_t mutf8_next_unit(struct cursor *text) {
    unsigned lead = cursor_u8(text);
    if (lead < 0x80)
        return (uint16_t)lead;
    if (lead < 0xc0 || lead >= 0xf0)
        return REPLACEMENT;
    unsigned unit = lead & (lead < 0xe0 ? 0x1f : 0x0f);
    for (unsigned more = lead < 0xe0 ? 1 : 2; more > 0; more--) {
        struct cursor ahead = *text;
        unsigned byte = cursor_u8(&ahead);
        if ((byte & 0xc0) != 0x80)
            return REPLACEMENT;
        unit = unit << 6 | (byte & 0x3f);
        *text = ahead;
    }
    return (uint16_t)unit;
}

uint32_t mutf8_next_character(struct cursor *text) {
    uint32_t high = mutf8_next_unit(text);
    if (!is_surrogate(high) || high >= LOW_SURROGATES)
        return high;
    struct cursor ahead = *text;
    uint32_t low = mutf8_next_unit(&ahead);
    if (!is_surrogate(low) || low < LOW_SURROGATES)
        return high;
    *text = ahead;
    return SUPPLEMENTARY + ((high - HIGH_SURROGATES) << 10) + (low - LOW_SURROGATES);
}

void buffer_add_character(struct buffer *out, uint32_t character) {
    char bytes[MAX_UTF8_BYTES];
    if (character < 0x80)
        buffer_add_byte(out, (char)character);
    else
        buffer_add(out, utf8_encode(character, bytes));
}

void mutf8_to_utf8(struct slice text, struct buffer *out) {
    size_t ascii = 0;
    while (ascii < text.size && (uint8_t)text.data[ascii] < 0x80)
        ascii++;
    buffer_add(out, slice_first(text, ascii));
    for (struct cursor rest = cursor_at(text, ascii); cursor_left(&rest);) {
        uint32_t character = mutf8_next_character(&rest);
        buffer_add_character(out, is_surrogate(character) ? REPLACEMENT : character);
    }
}

void mutf8_from_utf8(struct slice text, struct buffer *out) {
    while (text.size) {
        if (utf8_size(text) == 4) {
            uint32_t character = utf8_next(&text);
            buffer_add_character(out, HIGH_SURROGATES + ((character - SUPPLEMENTARY) >> 10));
            buffer_add_character(out, LOW_SURROGATES + (character & 0x3ff));
        } else {
            buffer_add(out, *text.data ? slice_first(text, 1) : slice_of("\xc0\x80"));
            text = slice_from(text, 1);
        }
    }
}

/* The bytes sort as the units do, except those of NUL. */
static unsigned rank(char byte) {
    return (uint8_t)byte == NUL_LEAD ? 0 : (uint8_t)byte;
}

int mutf8_compare(struct slice a, struct slice b) {
    for (size_t i = 0; i < a.size && i < b.size; i++)
        if (a.data[i] != b.data[i])
            return rank(a.data[i]) < rank(b.data[i]) ? -1 : 1;
    return COMPARE(a.size, b.size);
}
