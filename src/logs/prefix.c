#include "logs/prefix.h"

#include "base/scan.h"

enum { MOST_COLUMNS = 8, LONGEST_TAG = 128 };

static bool is_in_stamp(char byte) {
    return is_digit(byte) || byte == ':' || byte == '.' || byte == '-' || byte == '/';
}

static bool is_time(struct slice word) {
    return slice_all(word, is_in_stamp) && (slice_contains(word, ":") || slice_contains(word, "."));
}

static bool is_level(struct slice word) {
    return word.size == 1 && word.data[0] && strchr("VDIWEFA", word.data[0]);
}

/* [date] time [zone], where the time may also be seconds since the epoch. */
static void skip_timestamp(struct slice *text) {
    struct slice after_first = *text;
    struct slice first = scan_word(&after_first), after_second = after_first;
    if (slice_all(first, is_in_stamp) && is_time(scan_word(&after_second)))
        *text = after_second;
    else if (is_time(first))
        *text = after_first;
    else
        return;
    if (scan_peek(*text) == '+' || scan_peek(*text) == '-')
        scan_word(text);
}

/* Consumes "TAG: ", whose tag may hold spaces and colons. */
static bool scan_tag(struct slice *text, struct slice *tag) {
    size_t end = slice_find(slice_first(*text, LONGEST_TAG), ": ");
    if (end == NOT_FOUND && !slice_ends(*text, ":"))
        return false;
    *tag = slice_first(*text, end == NOT_FOUND ? text->size - 1 : end);
    *text = slice_from(*text, tag->size + 1);
    return true;
}

/* F/DEBUG   ( 9331): */
static bool scan_brief(struct slice *text, struct prefix *prefix) {
    struct slice tag;
    if (!is_level(slice_first(*text, 1)) || scan_peek(slice_from(*text, 1)) != '/' || !scan_tag(text, &tag))
        return false;
    struct slice pid = slice_trim(slice_after_last(tag, "("));
    scan_decimal(&pid, &prefix->pid);
    return true;
}

/* [uid] 8126  8126 F DEBUG   : */
static bool scan_threadtime(struct slice *text, struct prefix *prefix) {
    struct slice pid = scan_word(text), tid = scan_word(text), level = scan_word(text), tag;
    if (!is_level(level)) {
        pid = tid;
        tid = level;
        level = scan_word(text);
    }
    return is_level(level) && scan_decimal(&pid, &prefix->pid) && scan_decimal(&tid, &prefix->tid) && !pid.size &&
           !tid.size && scan_tag(text, &tag);
}

/* Android Studio's "81-82/package F/DEBUG: ", and the columns "81-82  TAG  package  F" of it and of DevEco. */
static bool scan_ide(struct slice *text, struct prefix *prefix) {
    if (!scan_decimal(text, &prefix->pid) || !scan_text(text, "-") || !scan_decimal(text, &prefix->tid))
        return false;
    for (int column = 0; column < MOST_COLUMNS; column++)
        if (is_level(scan_word(text)) || scan_brief(text, prefix))
            return true;
    return false;
}

/* [ 12-12 15:10:14.473  8126: 8126 F/DEBUG    ] */
static bool scan_long(struct slice *text, struct prefix *prefix) {
    if (!scan_text(text, "[ ") || !slice_ends(*text, "]"))
        return false;
    skip_timestamp(text);
    if (!scan_decimal(text, &prefix->pid) || !scan_text(text, ":"))
        return false;
    scan_blanks(text);
    prefix->is_for_next = scan_decimal(text, &prefix->tid);
    *text = NO_SLICE;
    return prefix->is_for_next;
}

/* Quotation marks from mail, and the "[  +1 ms]" of `flutter run -v`. */
static struct slice without_decoration(struct slice text) {
    while (scan_blanks(&text) || scan_text(&text, ">"))
        continue;
    size_t end = scan_peek(text) == '[' ? slice_find_byte(slice_first(text, 16), ']') : NOT_FOUND;
    if (end == NOT_FOUND)
        return text;
    struct slice inside = slice_trim(slice_from(slice_first(text, end), 1));
    return inside.size == 0 || slice_ends(inside, " ms") ? slice_trim(slice_from(text, end + 1)) : text;
}

/* ART starts each line of an abort's dump with "runtime.cc:669] ". */
static struct slice without_art_position(struct slice message) {
    struct slice rest = message, word = scan_word(&rest);
    return slice_ends(word, "]") && slice_contains(word, ".cc:") ? rest : message;
}

struct prefix prefix_parse(struct slice line) {
    static bool (*const layouts[])(struct slice *, struct prefix *) = {scan_brief, scan_ide, scan_threadtime,
                                                                       scan_long};
    struct slice whole = without_decoration(slice_trim(line)), stamped = whole;
    if (is_digit(scan_peek(whole)))
        skip_timestamp(&stamped);
    for (size_t i = 0; i < COUNT_OF(layouts); i++) {
        struct prefix prefix = {0};
        struct slice rest = stamped;
        if (layouts[i](&rest, &prefix)) {
            prefix.message = without_art_position(slice_trim(rest));
            return prefix;
        }
    }
    return (struct prefix){.message = whole};
}

static bool is_plain(char byte) {
    return (uint8_t)byte < 0x80 && byte != '\033';
}

/* Every line comes through here, so it takes eight bytes at a time. */
static bool is_plain_line(struct slice line) {
    uint64_t seen = 0, word;
    for (struct slice rest = line; rest.size >= sizeof word; rest = slice_from(rest, sizeof word)) {
        memcpy(&word, rest.data, sizeof word);
        seen |= word;
    }
    struct slice end = slice_from(line, line.size - line.size % sizeof word);
    return !(seen & UINT64_C(0x8080808080808080)) && (end.size == 0 || slice_all(end, is_plain)) &&
           slice_find_byte(line, '\033') == NOT_FOUND;
}

static bool is_in_colour_code(char byte) {
    return is_digit(byte) || byte == ';';
}

struct slice line_as_typed(struct slice line, struct buffer *scratch) {
    static const struct {
        const char *from, *to;
    } swaps[] = {{"\xc2\xa0", " "},     {"\xe2\x80\xaf", " "}, {"\xe2\x80\x82", " "}, {"\xe2\x80\x83", " "},
                 {"\xe3\x80\x80", " "}, {"\xe2\x80\x8b", ""},  {"\xef\xbb\xbf", ""}};
    if (is_plain_line(line))
        return line;
    scratch->size = 0;
    while (buffer_add(scratch, scan_while(&line, is_plain)), line.size) {
        size_t swap = 0;
        while (swap < COUNT_OF(swaps) && !scan_text(&line, swaps[swap].from))
            swap++;
        if (swap < COUNT_OF(swaps)) {
            buffer_add_text(scratch, swaps[swap].to);
        } else if (scan_text(&line, "\033[")) {
            scan_while(&line, is_in_colour_code);
            line = slice_from(line, 1);
        } else {
            buffer_add_byte(scratch, line.data[0]);
            line = slice_from(line, 1);
        }
    }
    return buffer_slice(scratch);
}
