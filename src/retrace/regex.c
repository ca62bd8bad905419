/* --regex: a layout of the user's own, with R8's and ProGuard's wildcards. */
#include "base/array.h"
#include "base/utf8.h"
#include "retrace/retrace.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <stdio.h>

/*
 * A wildcard that could swallow any text would read a long line again from each of its bytes. So names hold only what a
 * DEX file allows, a member's has no dot, and each wildcard has a greatest length.
 */
#define LETTERS "-$_A-Za-z\\x{a1}-\\x{10ffff}"
#define NAME_WITH(more) "[" LETTERS "][" LETTERS "\\d" more "]{0,1023}"
#define MEMBER NAME_WITH("")
#define CLASS NAME_WITH("./@") /* the JVM puts "loader/module@version/" before it */
#define TYPE CLASS "(?:\\[\\])*"
#define PART_OF_FILE "[^:]{0,512}"
#define NOT_WITHIN_NAME(more) "(?<![-$\\w\\p{L}\\p{M}" more "])"
#define GROUP_NAME "wildcard%zu"

/* PCRE2's usual limit, and what a wildcard may cost at each byte. */
enum { STEPS_FOR_ANY_LINE = 10000000, STEPS_PER_BYTE = 1024 };

static const struct wildcard {
    char letter;
    enum piece_kind kind;
    const char *regex;
    const char *start; /* stands between ".*" and the wildcard, or the ".*" would take all but a name's last letter */
} wildcards[] = {
    {'c', PIECE_CLASS, CLASS, NOT_WITHIN_NAME(".")},
    {'C', PIECE_SLASHED_CLASS, CLASS, NOT_WITHIN_NAME("/")},
    {'m', PIECE_METHOD, MEMBER "|<init>|<clinit>", NOT_WITHIN_NAME("")},
    {'f', PIECE_FIELD, MEMBER, NOT_WITHIN_NAME("")},
    {'t', PIECE_TYPES, TYPE, NOT_WITHIN_NAME(".")},
    {'a', PIECE_TYPES, "(?:" TYPE "(?:\\s*,\\s*" TYPE ")*)?", ""},
    {'s', PIECE_FILE, PART_OF_FILE "(?::{1,4}[^\\d\\s:]" PART_OF_FILE "){0,4}", ""},
    {'l', PIECE_LINE, "\\d{0,20}", ""},
    {'S', PIECE_FILE, ".{0,512}", ""},
};

struct wildcard_group {
    const struct wildcard *wildcard;
    size_t number;
};

struct line_pattern {
    pcre2_code *code;
    pcre2_match_data *match;
    pcre2_match_context *limits;
    struct buffer subject;
    ARRAY_OF(struct wildcard_group) groups;
};

static const struct wildcard *wildcard_called(char letter) {
    for (size_t i = 0; i < COUNT_OF(wildcards); i++)
        if (wildcards[i].letter == letter)
            return &wildcards[i];
    return NULL;
}

/* Whether the pattern so far ends in ".*" or ".+", lazy or not, in a group or not. */
static bool ends_in_any_text(struct slice regex) {
    while (slice_ends(regex, ")") || slice_ends(regex, "?"))
        regex.size--;
    return (slice_ends(regex, ".*") || slice_ends(regex, ".+")) &&
           !slice_ends(slice_first(regex, regex.size - 2), "\\");
}

static bool expand(struct line_pattern *pattern, const char *regex, struct buffer *out, struct unstack_error *error) {
    for (; *regex; regex++) {
        if (*regex != '%' || !regex[1]) {
            if (*regex == '\\' && regex[1])
                buffer_add_byte(out, *regex++);
            buffer_add_byte(out, *regex);
            continue;
        }
        const struct wildcard *wildcard = wildcard_called(*++regex);
        if (!wildcard)
            return fail(error, UNSTACK_INVALID, "%%%c is not a wildcard; a percent sign is \\%%", *regex);
        buffer_add_text(out, ends_in_any_text(buffer_slice(out)) ? wildcard->start : "");
        buffer_printf(out, "(?<" GROUP_NAME ">%s)", pattern->groups.count, wildcard->regex);
        if (!ARRAY_PUSH(&pattern->groups, (struct wildcard_group){wildcard, 0}))
            return fail_no_memory(error);
    }
    return !out->failed || fail_no_memory(error);
}

static bool fail_with_pcre2(struct unstack_error *error, enum unstack_error_code code, int cause) {
    PCRE2_UCHAR message[256];
    pcre2_get_error_message(cause, message, sizeof message);
    if (cause == PCRE2_ERROR_NOMEMORY || cause == PCRE2_ERROR_HEAP_FAILED)
        return fail_no_memory(error);
    return fail(error, code, "%s", (const char *)message);
}

static bool compile(struct line_pattern *pattern, const char *regex, struct unstack_error *error) {
    int cause;
    PCRE2_SIZE position;
    uint32_t options = PCRE2_ANCHORED | PCRE2_ENDANCHORED | PCRE2_UTF | PCRE2_NEVER_BACKSLASH_C;
    pattern->code = pcre2_compile((PCRE2_SPTR)regex, PCRE2_ZERO_TERMINATED, options, &cause, &position, NULL);
    if (!pattern->code)
        return fail_with_pcre2(error, UNSTACK_INVALID, cause);
    for (size_t i = 0; i < pattern->groups.count; i++) {
        char name[32];
        snprintf(name, sizeof name, GROUP_NAME, i);
        int number = pcre2_substring_number_from_name(pattern->code, (PCRE2_SPTR)name);
        if (number < 0)
            return fail(error, UNSTACK_INVALID, "%%%c stands where no group can",
                        pattern->groups.items[i].wildcard->letter);
        pattern->groups.items[i].number = (size_t)number;
    }
    pattern->match = pcre2_match_data_create_from_pattern(pattern->code, NULL);
    pattern->limits = pcre2_match_context_create(NULL);
    return (pattern->match && pattern->limits) || fail_no_memory(error);
}

struct line_pattern *line_pattern_new(const char *regex, struct unstack_error *error) {
    struct line_pattern *pattern = calloc(1, sizeof *pattern);
    struct buffer expanded = {0};
    bool is_ready = (pattern || fail_no_memory(error)) && expand(pattern, regex, &expanded, error) &&
                    compile(pattern, buffer_text(&expanded), error);
    buffer_free(&expanded);
    if (is_ready)
        return pattern;
    line_pattern_free(pattern);
    return NULL;
}

static void add_match(struct pieces *pieces, const struct wildcard *wildcard, struct slice line, size_t start,
                      size_t end) {
    struct slice to_end = slice_first(line, end);
    if (wildcard->letter == 'S')
        pieces_add_source(pieces, slice_from(to_end, start));
    else if (wildcard->kind == PIECE_LINE && slice_ends(slice_first(line, start), ":"))
        pieces_add(pieces, PIECE_COLON_LINE, slice_from(to_end, start - 1));
    else
        pieces_add(pieces, wildcard->kind, slice_from(to_end, start));
}

/* PCRE2 matches nothing across a byte that is not UTF-8, so each becomes ASCII's substitute character. */
static void copy_as_utf8(struct slice line, struct buffer *copy) {
    copy->size = 0;
    buffer_add(copy, line);
    for (size_t at = 0, size; at < copy->size; at += size ? size : 1) {
        size = utf8_size(slice_from(line, at));
        if (!size)
            copy->data[at] = '\x1a';
    }
}

bool line_pattern_split(struct line_pattern *pattern, struct slice line, struct pieces *pieces,
                        struct unstack_error *error) {
    copy_as_utf8(line, &pattern->subject);
    PCRE2_SPTR subject = (PCRE2_SPTR)buffer_text(&pattern->subject);
    if (pattern->subject.failed)
        return fail_no_memory(error);
    pcre2_set_match_limit(pattern->limits, (uint32_t)(STEPS_FOR_ANY_LINE + STEPS_PER_BYTE * line.size));
    int matched =
        pcre2_match(pattern->code, subject, line.size, 0, PCRE2_NO_UTF_CHECK, pattern->match, pattern->limits);
    if (matched < 0)
        return matched == PCRE2_ERROR_NOMATCH || fail_with_pcre2(error, UNSTACK_LIMIT, matched);
    const PCRE2_SIZE *ends = pcre2_get_ovector_pointer(pattern->match);
    for (size_t i = 0; i < pattern->groups.count; i++) {
        struct wildcard_group group = pattern->groups.items[i];
        if (ends[2 * group.number] != PCRE2_UNSET)
            add_match(pieces, group.wildcard, line, ends[2 * group.number], ends[2 * group.number + 1]);
    }
    return true;
}

void line_pattern_free(struct line_pattern *pattern) {
    if (!pattern)
        return;
    pcre2_match_data_free(pattern->match);
    pcre2_match_context_free(pattern->limits);
    buffer_free(&pattern->subject);
    pcre2_code_free(pattern->code);
    free(pattern->groups.items);
    free(pattern);
}
