#include "formats/r8/records.h"

#include "base/compiler.h"
#include "base/scan.h"

static bool is_quote(char byte) {
    return byte == '"' || byte == '\'';
}

static bool is_separator(char byte) {
    return is_blank(byte) || byte == ',' || byte == ':';
}

static bool is_in_bare_word(char byte) {
    return !is_separator(byte) && byte != '}' && byte != ']';
}

/* The position after the string that opens at `start`; past the text's end if it never closes. */
static size_t after_string(struct slice text, size_t start) {
    size_t at = start + 1;
    while (at < text.size && text.data[at] != text.data[start])
        at += text.data[at] == '\\' ? 2 : 1;
    return at + 1;
}

static size_t after_brackets(struct slice text) {
    size_t at = 0, depth = 0;
    do {
        char byte = text.data[at];
        depth += byte == '{' || byte == '[';
        depth -= byte == '}' || byte == ']';
        at = is_quote(byte) ? after_string(text, at) : at + 1;
    } while (depth && at < text.size);
    return depth ? NOT_FOUND : at;
}

/* Strings, arrays and objects are all given without their two ends. */
bool record_item(struct slice *items, struct slice *item) {
    scan_while(items, is_separator);
    char first = scan_peek(*items);
    if (!is_quote(first) && first != '{' && first != '[') {
        *item = scan_while(items, is_in_bare_word);
        return item->size > 0;
    }
    size_t end = is_quote(first) ? after_string(*items, 0) : after_brackets(*items);
    if (end > items->size)
        return false;
    *item = slice_from(slice_first(*items, end - 1), 1);
    *items = slice_from(*items, end);
    return true;
}

struct slice record_member(struct slice object, const char *key) {
    if (scan_text(&object, "#")) {
        scan_blanks(&object);
        if (!scan_text(&object, "{"))
            return NO_SLICE;
    }
    for (struct slice name, value; record_item(&object, &name) && record_item(&object, &value);)
        if (slice_is(name, key))
            return value;
    return NO_SLICE;
}

enum record_kind record_kind(struct slice record, enum map_version version) {
    static const struct {
        const char *id;
        enum record_kind kind;
        enum map_version since;
    } known[] = {
        {"mapping", RECORD_VERSION, MAP_VERSION_0},
        {"synthesized", RECORD_SYNTHESIZED, MAP_VERSION_1_0},
        {"rewriteFrame", RECORD_REWRITE_FRAME, MAP_VERSION_2_0},
        {"outline", RECORD_OUTLINE, MAP_VERSION_2_0},
        {"outlineCallsite", RECORD_OUTLINE_CALLSITE, MAP_VERSION_2_0},
        {"residualsignature", RECORD_RESIDUAL_SIGNATURE, MAP_VERSION_2_2},
    };
    struct slice id = record_member(record, "id");
    if (!scan_text(&id, "com.android.tools.r8."))
        return slice_is(id, "sourceFile") ? RECORD_SOURCE_FILE : RECORD_NONE;
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (version >= known[i].since && slice_is(id, known[i].id))
            return known[i].kind;
    return RECORD_NONE;
}

enum map_version record_version(struct slice record) {
    /* 2.1 and 2.3 add nothing that bears on an answer. */
    static const struct {
        const char *name;
        enum map_version version;
    } known[] = {
        {"none", MAP_VERSION_0},  {"1.0", MAP_VERSION_1_0}, {"2.0", MAP_VERSION_2_0},          {"2.1", MAP_VERSION_2_0},
        {"2.2", MAP_VERSION_2_2}, {"2.3", MAP_VERSION_2_2}, {"experimental", MAP_VERSION_2_2},
    };
    struct slice name = record_member(record, "version");
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (slice_is(name, known[i].name))
            return known[i].version;
    return MAP_VERSION_UNKNOWN;
}

bool record_next(struct slice *text, enum record_kind kind, struct slice *record) {
    while (text->size) {
        *record = slice_trim(scan_line(text));
        if (record->size && record->data[0] != '#')
            return false;
        if (record_kind(*record, MAP_VERSION_UNKNOWN) == kind)
            return true;
    }
    return false;
}
