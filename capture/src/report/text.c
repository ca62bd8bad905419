#include "report/text.h"

static size_t kept_length(const struct text *text) {
    return text->length < text->size ? text->length : text->size - 1;
}

size_t unstack__finish(struct text *text) {
    if (text->size)
        text->out[kept_length(text)] = '\0';
    return text->length;
}

static void put_byte(struct text *text, char byte) {
    if (byte == '\n' && text->take_line) {
        unstack__finish(text);
        text->take_line(text, kept_length(text));
        text->length = 0;
        return;
    }
    if (text->length < text->size)
        text->out[text->length] = byte;
    text->length++;
}

void unstack__put(struct text *text, const char *string) {
    for (; *string; string++)
        put_byte(text, *string);
}

void unstack__put_name(struct text *text, const char *name) {
    for (; *name; name++)
        put_byte(text, (char)((uint8_t)*name < ' ' || *name == 0x7f ? '?' : *name));
}

static void put_number(struct text *text, uint64_t value, unsigned radix, unsigned least_digits) {
    char digits[20];
    unsigned count = 0;
    for (; count < sizeof digits && (value || count == 0 || count < least_digits); value /= radix)
        digits[count++] = "0123456789abcdef"[value % radix];
    while (count > 0)
        put_byte(text, digits[--count]);
}

void unstack__put_decimal(struct text *text, uint64_t value, unsigned least_digits) {
    put_number(text, value, 10, least_digits);
}

void unstack__put_hex(struct text *text, uint64_t value, unsigned least_digits) {
    put_number(text, value, 16, least_digits);
}
