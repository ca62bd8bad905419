#include "formats/r8/mapping.h"

#include "base/scan.h"
#include "base/text.h"

bool mapping_split_arrow(struct slice line, struct slice *left, struct slice *right) {
    size_t arrow = slice_find_last(line, "->");
    if (arrow == NOT_FOUND)
        return false;
    *left = slice_trim(slice_first(line, arrow));
    *right = slice_trim(slice_from(line, arrow + 2));
    return left->size && right->size;
}

static bool read_class_line(struct slice line, struct mapped_class *class) {
    return slice_ends(line, ":") &&
           mapping_split_arrow(slice_first(line, line.size - 1), &class->original, &class->shipped);
}

static bool is_in_class_name(char byte) {
    return is_letter(byte) || is_digit(byte) || (byte & 0x80) || (byte && strchr("._$-+", byte));
}

static void read_header_comment(struct slice comment, struct slice rest, struct r8_header *header) {
    struct slice key = slice_trim(slice_before(slice_from(comment, 1), ":"));
    struct slice value = slice_trim(slice_after(comment, ":"));
    if (slice_is(key, "compiler")) {
        header->compiler = value;
    } else if (slice_is(key, "pg_map_id")) {
        header->id = value;
    } else if (slice_is(key, "pg_map_hash")) {
        header->hash = value;
        header->hashed = rest;
    }
}

bool r8_recognize(struct slice head, struct r8_header *header) {
    *header = (struct r8_header){0};
    for (head = text_without_bom(head); head.size;) {
        struct slice line = slice_trim(scan_line(&head));
        struct mapped_class first;
        if (scan_peek(line) == '#')
            read_header_comment(line, head, header);
        else if (line.size)
            return header->id.size || (read_class_line(line, &first) && slice_all(first.original, is_in_class_name) &&
                                       slice_all(first.shipped, is_in_class_name));
    }
    return header->id.size > 0;
}

static void note_version(struct r8_mapping *mapping, struct slice comment, enum map_version *version) {
    /* A fifth of a mapping's lines are comments, and hardly any holds a "v". */
    if (!slice_contains(comment, "version") || record_kind(comment, *version) != RECORD_VERSION)
        return;
    *version = record_version(comment);
    if (*version == MAP_VERSION_UNKNOWN && mapping->unknown_version.size == 0)
        mapping->unknown_version = record_member(comment, "version");
}

static void end_last_class(struct r8_mapping *mapping, const char *end) {
    if (mapping->classes.count == 0)
        return;
    struct slice *body = &mapping->classes.items[mapping->classes.count - 1].body;
    body->size = (size_t)(end - body->data);
}

/* Consumes the lines that end in a name, which are neither a class nor a record, and counts them. */
static size_t skip_members(struct slice *text) {
    struct slice rest = *text;
    size_t count = 0;
    for (size_t end; (end = slice_find_byte(rest, '\n')) != NOT_FOUND && end >= 2; count++) {
        if (!is_letter(rest.data[end - 1 - (rest.data[end - 1] == '\r')]))
            break;
        rest = slice_from(rest, end + 1);
    }
    *text = rest;
    return count;
}

/* Indentation proves nothing, but only a class's line ends in a colon. */
static bool list_classes(struct r8_mapping *mapping, struct slice text, struct unstack_error *error) {
    struct slice start = text;
    if (slice_contains(slice_trim(scan_line(&start)), "\r"))
        return fail(error, UNSTACK_UNSUPPORTED, "line 1 holds a carriage return; lines must end in LF or CRLF");
    enum map_version version = MAP_VERSION_0;
    for (size_t number = 1; text.size; number++) {
        number += mapping->classes.count ? skip_members(&text) : 0;
        struct slice whole = scan_line(&text), line = slice_trim(whole);
        if (line.size == 0)
            continue;
        if (line.data[0] == '#') {
            note_version(mapping, line, &version);
            continue;
        }
        if (line.data[line.size - 1] != ':' && mapping->classes.count)
            continue;
        struct mapped_class class = {.body = text, .line_number = number, .version = version};
        if (read_class_line(line, &class)) {
            end_last_class(mapping, whole.data);
            if (!ARRAY_PUSH(&mapping->classes, class))
                return fail_no_memory(error);
        } else if (mapping->classes.count == 0) {
            return fail(error, UNSTACK_UNSUPPORTED,
                        "not an R8 or ProGuard mapping: line %zu should be a class, as in \"com.shop.Cart -> a.b:\"",
                        number);
        }
    }
    return true;
}

static bool index_classes(struct r8_mapping *mapping, struct unstack_error *error) {
    for (size_t i = 0; i < mapping->classes.count; i++) {
        struct mapped_class *class = &mapping->classes.items[i];
        class->twin = table_get(&mapping->by_shipped, class->shipped);
        if (!table_put(&mapping->by_shipped, class->shipped, class))
            return fail_no_memory(error);
    }
    return true;
}

struct r8_mapping *r8_open(struct slice text, struct unstack_error *error) {
    struct r8_mapping *mapping = calloc(1, sizeof *mapping);
    if (!mapping) {
        fail_no_memory(error);
        return NULL;
    }
    lazy_pool_init(&mapping->pool);
    if (list_classes(mapping, text_without_bom(text), error) && index_classes(mapping, error))
        return mapping;
    r8_close(mapping);
    return NULL;
}

void r8_close(struct r8_mapping *mapping) {
    if (!mapping)
        return;
    lazy_pool_free(&mapping->pool);
    table_free(&mapping->by_original);
    table_free(&mapping->by_shipped);
    free(mapping->classes.items);
    free(mapping);
}

struct slice r8_unknown_version(const struct r8_mapping *mapping) {
    return mapping->unknown_version;
}

size_t r8_class_count(const struct r8_mapping *mapping) {
    return mapping->classes.count;
}

struct slice r8_class(const struct r8_mapping *mapping, struct slice shipped) {
    const struct mapped_class *class = table_get(&mapping->by_shipped, shipped);
    bool is_certain =
        class && (!class->twin || (!class->twin->twin && slice_equal(class->original, class->twin->original)));
    return is_certain ? class->original : NO_SLICE;
}

static void *index_originals(void *context, struct unstack_error *error) {
    struct r8_mapping *mapping = context;
    for (size_t i = 0; i < mapping->classes.count; i++) {
        if (!table_put(&mapping->by_original, mapping->classes.items[i].original, &mapping->classes.items[i])) {
            fail_no_memory(error);
            return NULL;
        }
    }
    return &mapping->by_original;
}

bool mapping_find_original(struct r8_mapping *mapping, struct slice original, const struct mapped_class **found,
                           struct unstack_error *error) {
    const struct table *originals = lazy_get(&mapping->pool, &mapping->originals, index_originals, mapping, error);
    *found = originals ? table_get(originals, original) : NULL;
    return originals;
}

bool r8_renames(struct r8_mapping *mapping, struct slice original) {
    const struct mapped_class *class;
    struct unstack_error no_memory;
    return mapping_find_original(mapping, original, &class, &no_memory) && class &&
           !slice_equal(class->shipped, original);
}
