/* Character's static methods, for the parts of Unicode on which all of Android's versions agree. */
#include "vm/library/library.h"

enum unicode_category { OTHER, DIGIT, UPPER, LOWER, CASELESS_LETTER };

struct unicode_range {
    int32_t first, last;
    enum unicode_category category;
    int32_t to_other_case;
};

/* clang-format off */
static const struct unicode_range ranges[] = {
    /* ASCII and Latin-1 */
    {0, '/', OTHER, 0}, {'0', '9', DIGIT, 0}, {':', '@', OTHER, 0}, {'A', 'Z', UPPER, 32}, {'[', '`', OTHER, 0},
    {'a', 'z', LOWER, -32}, {'{', 0xa9, OTHER, 0}, {0xab, 0xb4, OTHER, 0}, {0xb5, 0xb5, LOWER, 0x39c - 0xb5},
    {0xb6, 0xb9, OTHER, 0}, {0xbb, 0xbf, OTHER, 0}, {0xc0, 0xd6, UPPER, 32}, {0xd7, 0xd7, OTHER, 0},
    {0xd8, 0xde, UPPER, 32}, {0xdf, 0xdf, LOWER, 0}, {0xe0, 0xf6, LOWER, -32}, {0xf7, 0xf7, OTHER, 0},
    {0xf8, 0xfe, LOWER, -32}, {0xff, 0xff, LOWER, 0x178 - 0xff}, {0x178, 0x178, UPPER, 0xff - 0x178},
    /* Greek, Cyrillic, Hebrew and Arabic letters */
    {0x391, 0x3a1, UPPER, 32}, {0x3a3, 0x3ab, UPPER, 32}, {0x3b1, 0x3c1, LOWER, -32}, {0x3c2, 0x3c2, LOWER, -31},
    {0x3c3, 0x3cb, LOWER, -32}, {0x400, 0x40f, UPPER, 80}, {0x410, 0x42f, UPPER, 32}, {0x430, 0x44f, LOWER, -32},
    {0x450, 0x45f, LOWER, -80}, {0x5d0, 0x5ea, CASELESS_LETTER, 0}, {0x621, 0x63a, CASELESS_LETTER, 0},
    {0x641, 0x64a, CASELESS_LETTER, 0},
    /* Punctuation, currencies, arrows and symbols */
    {0x2000, 0x2064, OTHER, 0}, {0x20a0, 0x20b9, OTHER, 0}, {0x2190, 0x23f3, OTHER, 0}, {0x2500, 0x27bf, OTHER, 0},
    {0x3000, 0x3004, OTHER, 0}, {0x3008, 0x3020, OTHER, 0},
    /* Kana, Han and Hangul */
    {0x3041, 0x3096, CASELESS_LETTER, 0}, {0x30a1, 0x30fa, CASELESS_LETTER, 0}, {0x30fc, 0x30ff, CASELESS_LETTER, 0},
    {0x4e00, 0x9fcb, CASELESS_LETTER, 0}, {0xac00, 0xd7a3, CASELESS_LETTER, 0},
    /* Surrogates, private use, wide punctuation, specials and emoji */
    {0xd800, 0xf8ff, OTHER, 0}, {0xfe00, 0xfe0f, OTHER, 0}, {0xfeff, 0xff0f, OTHER, 0}, {0xff1a, 0xff20, OTHER, 0},
    {0xfff9, 0xffff, OTHER, 0}, {0x1f300, 0x1f9ff, OTHER, 0},
};
/* clang-format on */

static const struct unicode_range *range_of(struct vm *vm, int32_t code_point) {
    if (code_point < 0 || code_point > 0x10ffff)
        return &ranges[0];
    for (size_t i = 0; i < COUNT_OF(ranges) && ranges[i].first <= code_point; i++)
        if (code_point <= ranges[i].last)
            return &ranges[i];
    vm_unsupported(vm, "the class or the case of the character U+%04X", (unsigned)code_point);
}

int32_t character_upper(struct vm *vm, int32_t code_point) {
    const struct unicode_range *range = range_of(vm, code_point);
    return code_point + (range->category == LOWER ? range->to_other_case : 0);
}

int32_t character_lower(struct vm *vm, int32_t code_point) {
    const struct unicode_range *range = range_of(vm, code_point);
    return code_point + (range->category == UPPER ? range->to_other_case : 0);
}

int32_t character_digit(struct vm *vm, int32_t code_point, int32_t radix) {
    int32_t lower = character_lower(vm, code_point);
    int32_t value = lower >= '0' && lower <= '9' ? lower - '0' : lower >= 'a' && lower <= 'z' ? lower - 'a' + 10 : -1;
    return radix >= 2 && radix <= 36 && value < radix ? value : -1;
}

static bool is_no_break_space(int32_t c) {
    return c == 0xa0 || c == 0x2007 || c == 0x202f;
}

static bool is_space(int32_t c) {
    return c == ' ' || c == 0x1680 || (c >= 0x2000 && c <= 0x200a) || c == 0x2028 || c == 0x2029 || c == 0x205f ||
           c == 0x3000 || is_no_break_space(c);
}

bool character_is_whitespace(int32_t code_point) {
    return (code_point >= '\t' && code_point <= '\r') || (code_point >= 0x1c && code_point <= 0x1f) ||
           (is_space(code_point) && !is_no_break_space(code_point));
}

#define CATEGORY (range_of(vm, INT(0))->category)

RETURNS_INT(is_digit, CATEGORY == DIGIT)
RETURNS_INT(is_letter, CATEGORY >= UPPER)
RETURNS_INT(is_letter_or_digit, CATEGORY != OTHER)
RETURNS_INT(is_upper, CATEGORY == UPPER)
RETURNS_INT(is_lower, CATEGORY == LOWER)
RETURNS_INT(is_whitespace, character_is_whitespace(INT(0)))
RETURNS_INT(is_space_char, is_space(INT(0)))
RETURNS_INT(is_control, (INT(0) >= 0 && INT(0) < ' ') || (INT(0) >= 0x7f && INT(0) <= 0x9f))
RETURNS_INT(is_high_surrogate, INT(0) >> 10 == 0x36)
RETURNS_INT(is_low_surrogate, INT(0) >> 10 == 0x37)
RETURNS_INT(is_surrogate, INT(0) >> 11 == 0x1b)
RETURNS_INT(to_upper, character_upper(vm, INT(0)))
RETURNS_INT(to_lower, character_lower(vm, INT(0)))
RETURNS_INT(digit, character_digit(vm, INT(0), INT(1)))
RETURNS_INT(char_count, code_point_units(INT(0)))
RETURNS_INT(to_code_point, (INT(0) - 0xd800) * 0x400 + INT(1) - 0xdc00 + 0x10000)
RETURNS_INT(for_digit,
            INT(1) < 2 || INT(1) > 36 || INT(0) < 0 || INT(0) >= INT(1) ? 0 : INT(0) + (INT(0) < 10 ? '0' : 'a' - 10))
RETURNS_INT(numeric_value, INT(0) < 0x80 || CATEGORY == UPPER || CATEGORY == LOWER
                               ? character_digit(vm, INT(0), 36)
                               : (vm_unsupported(vm, "the numeric value of U+%04X", (unsigned)INT(0)), 0))

NATIVE(to_chars) {
    struct string_builder *out = builder_new(vm);
    builder_add_code_point(vm, out, INT(0));
    return vm_ref(array_resized(vm, out->chars, out->length));
}

/* Reads only the units that it needs, since a loop over a long text calls this for each character. */
static int32_t code_point_from(struct vm *vm, void *chars, int32_t index, int direction) {
    uint16_t units[2];
    bool is_forward = direction > 0;
    int32_t first = VM_CALL(vm, "charAt(I)C", vm_ref(chars), vm_int(index)).i;
    if (first >> 10 != (is_forward ? 0x36 : 0x37) ||
        (is_forward ? index >= (int64_t)ASK(chars, "length()I").i - 1 : index <= 0))
        return first;
    units[!is_forward] = (uint16_t)first;
    units[is_forward] = (uint16_t)VM_CALL(vm, "charAt(I)C", vm_ref(chars), vm_int(index + direction)).i;
    int32_t pair = text_code_point((struct vm_text){units, 2}, 0);
    return pair > 0xffff ? pair : first;
}

RETURNS_INT(code_point_at, code_point_from(vm, REF(0), INT(1), 1))
RETURNS_INT(code_point_before, code_point_from(vm, REF(0), INT(1) > 0 ? INT(1) - 1 : -1, -1))

#define CHAR_AND_INT(name, rest, function) STATIC(name "(C" rest, function), STATIC(name "(I" rest, function)

const struct vm_native character_methods[] = {
    CHAR_AND_INT("isDigit", ")Z", is_digit),
    CHAR_AND_INT("isLetter", ")Z", is_letter),
    CHAR_AND_INT("isLetterOrDigit", ")Z", is_letter_or_digit),
    CHAR_AND_INT("isUpperCase", ")Z", is_upper),
    CHAR_AND_INT("isLowerCase", ")Z", is_lower),
    CHAR_AND_INT("isWhitespace", ")Z", is_whitespace),
    CHAR_AND_INT("isSpaceChar", ")Z", is_space_char),
    CHAR_AND_INT("isISOControl", ")Z", is_control),
    CHAR_AND_INT("digit", "I)I", digit),
    CHAR_AND_INT("getNumericValue", ")I", numeric_value),
    STATIC("isHighSurrogate(C)Z", is_high_surrogate),
    STATIC("isLowSurrogate(C)Z", is_low_surrogate),
    STATIC("isSurrogate(C)Z", is_surrogate),
    STATIC("toUpperCase(C)C", to_upper),
    STATIC("toUpperCase(I)I", to_upper),
    STATIC("toLowerCase(C)C", to_lower),
    STATIC("toLowerCase(I)I", to_lower),
    STATIC("isAlphabetic(I)Z", is_letter),
    STATIC("codePointAt(" CHARS "I)I", code_point_at),
    STATIC("codePointBefore(" CHARS "I)I", code_point_before),
    STATIC("charCount(I)I", char_count),
    STATIC("toCodePoint(CC)I", to_code_point),
    STATIC("forDigit(II)C", for_digit),
    STATIC("toChars(I)[C", to_chars),
    {0},
};
