/* UTF-16 on Windows, which has no iconv. */
#include "platform/text.h"

#include "base/cursor.h"
#include "platform/windows/win32.h"

#include <limits.h>
#include <stdlib.h>

/* Up to the first half of a pair that stands alone. Windows would replace it in silence, where iconv stops. */
static size_t whole_units(const wchar_t *units, size_t count) {
    size_t at = 0;
    while (at < count) {
        if (at + 1 < count && IS_SURROGATE_PAIR(units[at], units[at + 1]))
            at += 2;
        else if (IS_HIGH_SURROGATE(units[at]) || IS_LOW_SURROGATE(units[at]))
            break;
        else
            at++;
    }
    return at;
}

bool text_take_utf16(struct slice *text, struct buffer *out, struct unstack_error *error) {
    const bool is_big_endian = slice_starts(*text, "\xfe\xff");
    *text = slice_from(*text, text_is_utf16(*text) ? UTF16_BOM_BYTES : 0);
    size_t count = text->size / 2;
    wchar_t *units = count < INT_MAX / 3 ? calloc(count + 1, sizeof *units) : NULL;
    if (!units || !buffer_reserve(out, count * 3)) {
        free(units);
        return fail_no_memory(error);
    }
    struct cursor cursor = cursor_over(*text);
    for (size_t i = 0; i < count; i++)
        units[i] = is_big_endian ? __builtin_bswap16(cursor_u16(&cursor)) : cursor_u16(&cursor);
    const size_t whole = whole_units(units, count);
    const bool is_valid = whole == count || (whole + 1 == count && IS_HIGH_SURROGATE(units[whole]));
    buffer_add_wide(out, units, whole);
    free(units);
    *text = slice_from(*text, whole * 2);
    return is_valid || fail(error, UNSTACK_DAMAGED, "it starts as UTF-16, but holds bytes that are not");
}
