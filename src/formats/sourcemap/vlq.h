/* The Base64 VLQ numbers of a source map's "mappings". */
#ifndef FORMATS_SOURCEMAP_VLQ_H
#define FORMATS_SOURCEMAP_VLQ_H

#include "base/cursor.h"

enum { VLQ_MAX_FIELDS = 5 };

/* The next byte; the end counts as that of a line. */
static inline uint8_t vlq_peek(struct cursor cursor) {
    return cursor_left(&cursor) ? cursor_u8(&cursor) : ';';
}

/* Reads the numbers up to the next comma or semicolon. Returns what is wrong with them, or NULL. */
const char *vlq_read_segment(struct cursor *cursor, int64_t fields[VLQ_MAX_FIELDS], size_t *count);

#endif
