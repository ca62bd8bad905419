/* Writing JSON into a buffer. Commas are added as needed; `name` is NULL for an array's items and at the top. */
#ifndef FORMATS_JSON_WRITER_H
#define FORMATS_JSON_WRITER_H

#include "base/buffer.h"

void json_open(struct buffer *out, const char *name, char bracket);
void json_close(struct buffer *out, char bracket);

/* Bytes that are not UTF-8 become U+FFFD. */
void json_string(struct buffer *out, const char *name, struct slice text);
void json_number(struct buffer *out, const char *name, uint64_t value);
void json_hex(struct buffer *out, const char *name, uint64_t value); /* as the string "0x..." */
void json_bool(struct buffer *out, const char *name, bool value);

/* `json` is a value that is already written out. */
void json_raw(struct buffer *out, const char *name, const char *json);

/* Empty text and 0 stand for "not known". */
void json_string_or_null(struct buffer *out, const char *name, struct slice text);
void json_number_or_null(struct buffer *out, const char *name, uint64_t value);

#endif
