/* Text files as Windows tools save them. */
#ifndef PLATFORM_TEXT_H
#define PLATFORM_TEXT_H

#include "base/buffer.h"
#include "base/error.h"

enum { UTF16_BOM_BYTES = 2 };

static inline bool text_is_utf16(struct slice head) {
    return slice_starts(head, "\xff\xfe") || slice_starts(head, "\xfe\xff");
}

static inline struct slice text_without_bom(struct slice text) {
    return slice_starts(text, "\xef\xbb\xbf") ? slice_from(text, 3) : text;
}

/* Appends UTF-16 that starts with its BOM as UTF-8, and leaves in `text` a last character that is not whole. */
bool text_take_utf16(struct slice *text, struct buffer *out, struct unstack_error *error);

static inline bool text_from_utf16(struct slice text, struct buffer *out, struct unstack_error *error) {
    return text_take_utf16(&text, out, error);
}

/* The same for text that comes in pieces. The BOM stays in `pending`, to tell the byte order of each later piece. */
static inline bool text_drain_utf16(struct buffer *pending, struct buffer *out, struct unstack_error *error) {
    struct slice rest = buffer_slice(pending);
    if (!text_take_utf16(&rest, out, error))
        return false;
    if (pending->data && rest.size)
        memmove(pending->data + UTF16_BOM_BYTES, rest.data, rest.size);
    pending->size = UTF16_BOM_BYTES + rest.size;
    return true;
}

#endif
