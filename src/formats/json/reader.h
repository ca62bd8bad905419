/*
 * Reading JSON on demand. A value is the slice of its own text, so nothing is built and nothing is freed.
 *
 * json_parse() checks a text once. The other functions only step over it: on text that was not checked, or on a mapped
 * file that has changed since, they stay in bounds but may give nonsense. A value that is absent or of another type
 * reads as empty.
 */
#ifndef FORMATS_JSON_READER_H
#define FORMATS_JSON_READER_H

#include "base/arena.h"
#include "base/error.h"
#include "base/scan.h"

/*
 * Checks the first value of the text, after any BOM, and ignores what follows it. The grammar is RFC 8259's, except
 * that a string may hold any byte. On failure `value` is empty.
 */
bool json_parse(struct slice text, struct slice *value, struct unstack_error *error);

/* Types */

static inline bool json_is_object(struct slice value) {
    return scan_peek(value) == '{';
}

static inline bool json_is_array(struct slice value) {
    return scan_peek(value) == '[';
}

static inline bool json_is_string(struct slice value) {
    return scan_peek(value) == '"';
}

static inline bool json_is_null(struct slice value) {
    return slice_is(value, "null");
}

static inline bool json_is_true(struct slice value) {
    return slice_is(value, "true");
}

static inline bool json_is_white(char byte) {
    return byte == ' ' || byte == '\n' || byte == '\r' || byte == '\t';
}

static inline bool json_scan_mark(struct slice *text, const char *mark) {
    scan_while(text, json_is_white);
    return scan_text(text, mark);
}

/* Stepping. Each of these consumes white space and what it names, or returns false and consumes nothing. */

bool json_next_token(struct slice *text, struct slice *token); /* a string, a number, a literal, or one other byte */
bool json_next_value(struct slice *text, struct slice *value); /* false if the text ends inside the value */

/* for (struct slice rest = array, item; json_next_item(&rest, &item);) */
bool json_next_item(struct slice *array, struct slice *item);
bool json_next_member(struct slice *object, struct slice *key, struct slice *value); /* the key is a string value */

/* Looking up. Each call steps over the whole value. Of members with one name the last counts, as in JavaScript. */

struct json_field {
    const char *name;
    struct slice *value;
};

/* Finds several members in one pass: JSON_FIELDS(frame, {"line", &line}, {"column", &column}); */
#define JSON_FIELDS(object, ...) json_fields(object, (const struct json_field[]){__VA_ARGS__, {NULL, NULL}})
void json_fields(struct slice object, const struct json_field *fields);

struct slice json_member(struct slice object, const char *name);
size_t json_item_count(struct slice array);

/* Strings. The text may hold NULs. Half a surrogate pair becomes U+FFFD, and a malformed escape stays as it is. */

bool json_text_is(struct slice string, const char *text);
void json_add_text(struct buffer *out, struct slice string);
struct slice json_text(struct arena *arena, struct slice string);      /* a copy, which a NUL follows */
struct slice json_text_view(struct arena *arena, struct slice string); /* copied only if it has escapes */
struct slice json_unescape(struct arena *arena, struct slice escaped); /* of what stands between the quotes */

static inline struct slice json_text_of(struct arena *arena, struct slice object, const char *name) {
    return json_text(arena, json_member(object, name));
}

/* Numbers */

/* Whether it is exactly a whole number from 0 to UINT64_MAX, however spelt: 30, 30.0 or 3e1. If not, `count` is 0. */
bool json_count(struct slice number, uint64_t *count);

static inline uint64_t json_count_of(struct slice object, const char *name) {
    uint64_t count;
    json_count(json_member(object, name), &count);
    return count;
}

#endif
