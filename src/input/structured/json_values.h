/* The strings and numbers of a log that comes as JSON. */
#ifndef INPUT_STRUCTURED_JSON_VALUES_H
#define INPUT_STRUCTURED_JSON_VALUES_H

#include "formats/json/reader.h"

/* Appends a JSON string as a log's text, in which a NUL reads as a blank. */
static inline void json_log_add_text(struct buffer *text, struct slice string) {
    size_t start = text->size;
    json_add_text(text, string);
    for (size_t at; (at = slice_find_byte(slice_from(buffer_slice(text), start), '\0')) != NOT_FOUND; start += at)
        text->data[start + at] = ' ';
}

/* The same text, valid until `scratch` is used again. */
static inline struct slice json_log_text(struct buffer *scratch, struct slice string) {
    scratch->size = 0;
    json_log_add_text(scratch, string);
    return buffer_slice(scratch);
}

/* A whole number, also in quotation marks, which some pipelines put around every number. Else 0. */
static inline uint64_t json_log_count(struct slice value) {
    uint64_t count;
    if (!scan_text(&value, "\"")) {
        json_count(value, &count);
        return count;
    }
    return scan_decimal(&value, &count) && slice_is(value, "\"") ? count : 0;
}

#endif
