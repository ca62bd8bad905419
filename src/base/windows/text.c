/* UTF-16 on Windows, which has no iconv. */
#include "base/text.h"

#include "base/cursor.h"
#include "base/windows/win32.h"

#include <limits.h>
#include <stdlib.h>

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
    count -= count && IS_HIGH_SURROGATE(units[count - 1]);
    int size = count ? WideCharToMultiByte(CP_UTF8, WC_ERR_INVALID_CHARS, units, (int)count, out->data + out->size,
                                           (int)count * 3, NULL, NULL)
                     : 0;
    free(units);
    out->size += (size_t)size;
    *text = slice_from(*text, count * 2);
    return size || !count || fail(error, UNSTACK_DAMAGED, "it starts as UTF-16, but holds bytes that are not");
}
