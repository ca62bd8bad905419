/* Modified UTF-8: each UTF-16 unit is encoded by itself, surrogates too, and NUL takes two bytes. */
#ifndef FORMATS_DEX_MUTF8_H
#define FORMATS_DEX_MUTF8_H

#include "base/buffer.h"
#include "base/cursor.h"

enum { MUTF8_LONGEST_UNIT = 3 };

/* Both consume at least one byte, and give U+FFFD for what is malformed. A surrogate without its partner stays one. */
uint16_t mutf8_next_unit(struct cursor *text);
uint32_t mutf8_next_character(struct cursor *text);

static inline bool is_surrogate(uint32_t character) {
    return character >= 0xd800 && character <= 0xdfff;
}

/* Appends one character as standard UTF-8. */
void buffer_add_character(struct buffer *out, uint32_t character);

/* Appends standard UTF-8, with U+FFFD for a lone surrogate. */
void mutf8_to_utf8(struct slice text, struct buffer *out);

/* Text that is modified UTF-8 already, as in some of ART's logs, passes unchanged. */
void mutf8_from_utf8(struct slice text, struct buffer *out);

/* By UTF-16 units, which is the order of a DEX file's strings. */
int mutf8_compare(struct slice a, struct slice b);

#endif
