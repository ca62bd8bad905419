/* UTF-16 on POSIX systems. */
#include "platform/text.h"

#include <errno.h>
#include <iconv.h>

bool text_take_utf16(struct slice *text, struct buffer *out, struct unstack_error *error) {
    size_t room = text->size / 2 * 3;
    if (!buffer_reserve(out, room))
        return fail_no_memory(error);
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter == -1)
        return fail(error, UNSTACK_SYSTEM, "cannot convert UTF-16: iconv lacks its tables, or memory");
    char *from = (char *)text->data, *to = out->data + out->size;
    bool is_valid = iconv(converter, &from, &text->size, &to, &room) != (size_t)-1 || errno == EINVAL;
    iconv_close(converter);
    text->data = from;
    out->size = (size_t)(to - out->data);
    return is_valid || fail(error, UNSTACK_DAMAGED, "it starts as UTF-16, but holds bytes that are not");
}
