#include "formats/r8/members.h"

#include "base/scan.h"
#include "formats/pasted_text.h"

/* Grammar */

/* Some shrinkers write -1 for "no line". */
static bool scan_line_number(struct slice *text, uint32_t *number) {
    struct slice rest = slice_trim(*text);
    bool is_negative = scan_text(&rest, "-");
    uint64_t value;
    if (!scan_decimal(&rest, &value) || value > UINT32_MAX)
        return false;
    *number = is_negative ? 0 : (uint32_t)value;
    *text = slice_trim(rest);
    return true;
}

static struct line_range range_of(uint32_t first, uint32_t last) {
    if (last == 0)
        last = first;
    return first <= last ? (struct line_range){first, last, true} : (struct line_range){last, first, true};
}

static bool scan_shipped_range(struct slice *text, struct line_range *range) {
    uint32_t first, last;
    if (!scan_line_number(text, &first) || !scan_text(text, ":") || !scan_line_number(text, &last) ||
        !scan_text(text, ":"))
        return false;
    *range = range_of(first, last);
    return true;
}

static bool read_source_range(struct slice text, struct line_range *range) {
    uint32_t first, last = 0;
    if (!scan_text(&text, ":") || !scan_line_number(&text, &first) ||
        (scan_text(&text, ":") && !scan_line_number(&text, &last)))
        return false;
    *range = range_of(first, last);
    return text.size == 0;
}

/* Returns what is wrong with the line, or NULL. */
static const char *read_member(struct slice line, struct member *member) {
    struct slice left;
    if (!mapping_split_arrow(line, &left, &member->shipped_name))
        return "expected \"ORIGINAL -> NAME\"";
    if (is_digit(scan_peek(left)) && !scan_shipped_range(&left, &member->shipped))
        return "expected a range of lines, as in \"1:4:\"";
    member->type = scan_word(&left);
    struct slice name = slice_trim(slice_before(left, "("));
    size_t dot = slice_find_last(name, ".");
    member->holder = dot == NOT_FOUND ? NO_SLICE : slice_first(name, dot);
    member->name = dot == NOT_FOUND ? name : slice_from(name, dot + 1);
    member->is_field = !slice_contains(left, "(");
    if (member->name.size == 0 || slice_contains(member->type, "(") || slice_contains(member->type, ":"))
        return "expected a type and a name";
    if (member->is_field)
        return member->shipped.is_given ? "expected \"(\" after the method's name" : NULL;
    left = slice_after(left, "(");
    if (!slice_contains(left, ")"))
        return "expected \")\" after the arguments";
    member->arguments = slice_before(left, ")");
    left = slice_trim(slice_after(left, ")"));
    return left.size == 0 || read_source_range(left, &member->source) ? NULL
                                                                      : "expected source lines, as in \":30:33\"";
}

static void apply_record(struct slice record, enum record_kind kind, struct member *member) {
    member->is_synthesized |= kind == RECORD_SYNTHESIZED;
    member->is_outline |= kind == RECORD_OUTLINE;
    member->has_rewrite |= kind == RECORD_REWRITE_FRAME;
    member->is_outline_callsite |= kind == RECORD_OUTLINE_CALLSITE;
    if (kind == RECORD_RESIDUAL_SIGNATURE)
        member->residual_descriptor = record_member(record, "signature");
}

/* Chains and methods */

static struct members take(struct members *lines, size_t count) {
    struct members taken = {lines->items, count};
    if (count)
        *lines = (struct members){lines->items + count, lines->count - count};
    return taken;
}

static bool is_caller_of(const struct member *outer, const struct member *inner, bool chains_overloads) {
    return outer->shipped.is_given && inner->shipped.is_given && outer->shipped.first == inner->shipped.first &&
           outer->shipped.last == inner->shipped.last && (outer->source.is_given || chains_overloads);
}

struct members members_next_chain(struct members *lines, bool chains_overloads) {
    size_t count = lines->count > 0;
    while (count < lines->count && is_caller_of(&lines->items[count], &lines->items[count - 1], chains_overloads))
        count++;
    return take(lines, count);
}

static bool is_same_original(const struct member *a, const struct member *b) {
    return slice_equal(a->name, b->name) && slice_equal(a->arguments, b->arguments) && slice_equal(a->type, b->type) &&
           slice_equal(a->holder, b->holder);
}

/* One original may be shipped as several methods, which only their residual descriptors tell apart. */
struct members members_next_method(struct members *lines, bool chains_overloads) {
    struct members rest = *lines, first = members_next_chain(&rest, chains_overloads);
    size_t count = first.count;
    struct slice descriptor = count ? outermost_of(first)->residual_descriptor : NO_SLICE;
    while (rest.count) {
        struct members chain = members_next_chain(&rest, chains_overloads);
        struct slice own = outermost_of(chain)->residual_descriptor;
        if (!is_same_original(outermost_of(chain), outermost_of(first)) ||
            (own.size && descriptor.size && !slice_equal(own, descriptor)))
            break;
        descriptor = own.size ? own : descriptor;
        count += chain.count;
    }
    return take(lines, count);
}

/* `writable` is the method's own lines. */
static void share_method_facts(struct members method, struct member *writable) {
    struct member facts = {0};
    for (struct members rest = method; rest.count;) {
        const struct member *line = outermost_of(members_next_chain(&rest, false));
        facts.is_synthesized |= line->is_synthesized;
        facts.is_outline |= line->is_outline;
        if (line->residual_descriptor.size)
            facts.residual_descriptor = line->residual_descriptor;
    }
    for (struct members rest = method; rest.count;) {
        struct member *line = &writable[outermost_of(members_next_chain(&rest, false)) - method.items];
        line->is_synthesized = facts.is_synthesized;
        line->is_outline = facts.is_outline;
        line->residual_descriptor = facts.residual_descriptor;
    }
}

/* The table of a class: its lines, sorted by shipped name */

static int compare_name(const struct member *member, struct slice name, bool is_field) {
    return member->is_field == is_field ? slice_compare(member->shipped_name, name)
                                        : COMPARE(member->is_field, is_field);
}

static int compare_members(const void *left, const void *right) {
    const struct member *a = left, *b = right;
    int order = compare_name(a, b->shipped_name, b->is_field);
    return order ? order : COMPARE(a->shipped_name.data, b->shipped_name.data);
}

static struct members next_name(struct members *lines, struct slice name, bool is_field) {
    size_t count = 0;
    while (count < lines->count && compare_name(&lines->items[count], name, is_field) == 0)
        count++;
    return take(lines, count);
}

struct class_parser {
    struct lazy_pool *pool;
    const struct mapped_class *class;
    ARRAY_OF(struct member) lines;
};

/* Pasting leaves other bytes for the indentation, which could pass for the start of a type. */
static bool check_line(struct slice line, const char *fault, struct unstack_error *error) {
    if (fault)
        return check_not_pasted(line, error) && fail(error, UNSTACK_DAMAGED, "%s", fault);
    return is_digit(line.data[0]) || is_letter(line.data[0]) || check_start_not_pasted(line, error);
}

static bool read_lines(struct class_parser *parser, struct slice text, struct unstack_error *error) {
    enum map_version version = parser->class->version;
    for (size_t number = parser->class->line_number + 1; text.size; number++) {
        struct slice line = slice_trim(scan_line(&text));
        if (scan_peek(line) == '#') {
            enum record_kind kind = record_kind(line, version);
            if (kind == RECORD_VERSION)
                version = record_version(line);
            else if (parser->lines.count)
                apply_record(line, kind, &parser->lines.items[parser->lines.count - 1]);
        } else if (line.size) {
            struct member member = {.comments = text};
            const char *fault = read_member(line, &member);
            if (!check_line(line, fault, error))
                return fail_within(error, "line %zu", number);
            if (!ARRAY_PUSH(&parser->lines, member))
                return fail_no_memory(error);
        }
    }
    return true;
}

static void arrange_lines(struct class_parser *parser) {
    ARRAY_SORT(&parser->lines, compare_members);
    for (struct members rest = {parser->lines.items, parser->lines.count}; rest.count && !rest.items->is_field;) {
        for (struct members named = next_name(&rest, rest.items->shipped_name, false); named.count;) {
            struct members method = members_next_method(&named, false);
            share_method_facts(method, &parser->lines.items[method.items - parser->lines.items]);
        }
    }
}

static void *parse_class(void *context, struct unstack_error *error) {
    struct class_parser *parser = context;
    const struct mapped_class *class = parser->class;
    if (class->duplicate_line) {
        error_set(error, UNSTACK_DAMAGED, "line %zu: the name %.*s was already given on line %zu", class->line_number,
                  SLICE_ARG(class->shipped), class->duplicate_line);
        return NULL;
    }
    /* A copy, because a sorted table must not change with the file. */
    struct slice text = {lazy_copy(parser->pool, class->body.data, class->body.size, 1, error), class->body.size};
    struct members *table = text.data ? LAZY_NEW(parser->pool, struct members, error) : NULL;
    if (table && read_lines(parser, text, error)) {
        arrange_lines(parser);
        *table = (struct members){LAZY_TAKE(parser->pool, &parser->lines, error), parser->lines.count};
    }
    free(parser->lines.items);
    return table && table->items ? table : NULL;
}

bool members_named(struct r8_mapping *mapping, struct mapped_class *class, struct slice name, bool is_field,
                   struct members *found, struct unstack_error *error) {
    struct class_parser parser = {.pool = &mapping->pool, .class = class};
    const struct members *table = lazy_get(&mapping->pool, &class->members, parse_class, &parser, error);
    if (!table)
        return false;
    size_t low = 0;
    for (size_t high = table->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (compare_name(&table->items[middle], name, is_field) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    *found = next_name(&(struct members){table->items + low, table->count - low}, name, is_field);
    return true;
}
