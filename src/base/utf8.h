/* Finding the characters in bytes that may not be UTF-8. */
#ifndef BASE_UTF8_H
#define BASE_UTF8_H

#include "base/slice.h"

/* The size of the well-formed UTF-8 character that starts `text`, which is not empty; 0 if there is none. */
static inline size_t utf8_size(struct slice text) {
    const uint8_t *bytes = (const uint8_t *)text.data;
    if (bytes[0] < 0x80)
        return 1;
    size_t size = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
    if (bytes[0] < 0xc2 || bytes[0] > 0xf4 || size > text.size)
        return 0;
    /* The second byte's range rules out overlong forms, surrogates and what lies past U+10FFFF. */
    uint8_t low = bytes[0] == 0xe0 ? 0xa0 : bytes[0] == 0xf0 ? 0x90 : 0x80;
    uint8_t high = bytes[0] == 0xed ? 0x9f : bytes[0] == 0xf4 ? 0x8f : 0xbf;
    for (size_t i = 1; i < size; i++, low = 0x80, high = 0xbf)
        if (bytes[i] < low || bytes[i] > high)
            return 0;
    return size;
}

/* Consumes the character that starts `text`, which is not empty. A byte that starts none reads as U+FFFD. */
static inline uint32_t utf8_next(struct slice *text) {
    size_t size = utf8_size(*text);
    uint32_t code = size ? (uint8_t)text->data[0] & (size == 1 ? 0x7fU : 0x7fU >> size) : 0xfffd;
    for (size_t i = 1; i < size; i++)
        code = code << 6 | ((uint8_t)text->data[i] & 0x3fU);
    *text = slice_from(*text, size ? size : 1);
    return code;
}

enum { MAX_UTF8_BYTES = 4 };

static inline struct slice utf8_encode(uint32_t code, char bytes[MAX_UTF8_BYTES]) {
    static const uint8_t leads[] = {0x00, 0xc0, 0xe0, 0xf0};
    size_t size = code < 0x80 ? 1 : code < 0x800 ? 2 : code < 0x10000 ? 3 : 4;
    for (size_t i = size - 1; i > 0; i--, code >>= 6)
        bytes[i] = (char)(0x80 | (code & 0x3f));
    bytes[0] = (char)(leads[size - 1] | code);
    return (struct slice){bytes, size};
}

/* At most `size` bytes from the start, which do not end within a character. */
static inline struct slice utf8_first(struct slice text, size_t size) {
    while (size && size < text.size && ((uint8_t)text.data[size] & 0xc0) == 0x80)
        size--;
    return slice_first(text, size);
}

#endif
