#include "base/json_skim.h"

#include "base/compiler.h"
#include "base/scan.h"

static bool is_white(char byte) {
    return is_blank(byte) || byte == '\n' || byte == '\r';
}

static bool is_in_scalar(char byte) {
    return is_digit(byte) || is_letter(byte) || byte == '-' || byte == '+' || byte == '.';
}

/* The position after the string that opens at `start`, or NOT_FOUND. */
static size_t string_end(struct slice text, size_t start) {
    for (size_t at = start + 1;; at++) {
        size_t quote = slice_find_byte(slice_from(text, at), '"');
        if (quote == NOT_FOUND)
            return NOT_FOUND;
        at += quote;
        size_t backslashes = 0;
        while (at - backslashes > start && text.data[at - backslashes - 1] == '\\')
            backslashes++;
        if (backslashes % 2 == 0)
            return at + 1;
    }
}

/* Steps over a string or one other byte, and returns the position after it, or NOT_FOUND. */
ALWAYS_INLINE size_t step_at(struct slice text, size_t at, size_t *depth) {
    char byte = text.data[at];
    if (byte == '{' || byte == '[')
        ++*depth;
    else if ((byte == '}' || byte == ']') && *depth)
        --*depth;
    return byte == '"' ? string_end(text, at) : at + 1;
}

static size_t nested_end(struct slice text) {
    for (size_t at = 0, depth = 0; at < text.size;) {
        at = step_at(text, at, &depth);
        if (depth == 0)
            return at;
    }
    return NOT_FOUND;
}

size_t json_skim_depth(struct slice text) {
    size_t depth = 0;
    for (size_t at = 0; at < text.size;)
        at = step_at(text, at, &depth);
    return depth;
}

bool json_skim_value(struct slice *text, struct slice *value) {
    struct slice rest = *text;
    scan_while(&rest, is_white);
    char first = scan_peek(rest);
    struct slice scalar = rest;
    size_t size =
        first == '{' || first == '[' || first == '"' ? nested_end(rest) : scan_while(&scalar, is_in_scalar).size;
    if (size == 0 || size == NOT_FOUND)
        return false;
    *value = slice_first(rest, size);
    *text = slice_from(rest, size);
    return true;
}

static bool scan_mark(struct slice *text, const char *mark) {
    scan_while(text, is_white);
    return scan_text(text, mark);
}

bool json_skim_member(struct slice *object, struct slice *key, struct slice *value) {
    struct slice rest = *object;
    if (!(scan_mark(&rest, ",") || scan_mark(&rest, "{")) || !json_skim_value(&rest, key) || key->data[0] != '"' ||
        !scan_mark(&rest, ":") || !json_skim_value(&rest, value))
        return false;
    *object = rest;
    return true;
}
