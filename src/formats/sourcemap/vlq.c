#include "formats/sourcemap/vlq.h"

#include "base/scan.h"

enum { CONTINUES = 32, DIGIT_BITS = 5, SHIFT_PAST_32_BITS = 40 };

static int digit_value(char byte) {
    if (is_letter(byte))
        return byte >= 'a' ? byte - 'a' + 26 : byte - 'A';
    return is_digit(byte) ? byte - '0' + 52 : byte == '+' ? 62 : byte == '/' ? 63 : -1;
}

static bool is_at_separator(const struct cursor *cursor) {
    return vlq_peek(*cursor) == ',' || vlq_peek(*cursor) == ';';
}

static const char *read_number(struct cursor *cursor, int64_t *number) {
    uint64_t bits = 0;
    int digit = CONTINUES;
    /* Any number of zero digits may pad a number. */
    for (unsigned shift = 0; digit & CONTINUES; shift += shift < SHIFT_PAST_32_BITS ? DIGIT_BITS : 0) {
        if (is_at_separator(cursor))
            return "a number is cut short";
        digit = digit_value((char)cursor_u8(cursor));
        if (digit < 0)
            return "a character is not Base64";
        bits |= (uint64_t)(digit & (CONTINUES - 1)) << shift;
    }
    *number = bits & 1 ? -(int64_t)(bits >> 1) : (int64_t)(bits >> 1);
    return bits > UINT32_MAX ? "a number is larger than 32 bits" : NULL;
}

const char *vlq_read_segment(struct cursor *cursor, int64_t fields[VLQ_MAX_FIELDS], size_t *count) {
    for (*count = 0; !is_at_separator(cursor); ++*count) {
        const char *fault =
            *count < VLQ_MAX_FIELDS ? read_number(cursor, &fields[*count]) : "a segment has too many fields";
        if (fault)
            return fault;
    }
    return NULL;
}
