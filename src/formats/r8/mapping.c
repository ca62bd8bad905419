#include "formats/r8/mapping.h"

#include "base/scan.h"
#include "formats/r8/index.h"
#include "platform/text.h"

static bool is_in_class_name(char byte) {
    return is_alphanumeric(byte) || (byte & 0x80) || (byte && strchr("._$-+", byte));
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
            return header->id.size || (class_read_line(line, &first) && slice_all(first.original, is_in_class_name) &&
                                       slice_all(first.shipped, is_in_class_name));
    }
    return header->id.size > 0;
}

static bool open_classes(struct r8_mapping *mapping, struct slice text, struct unstack_error *error) {
    mapping->list = class_list_new(text, &mapping->given);
    if (!mapping->list)
        return fail_no_memory(error);
    mapping->index = class_index_open(mapping->given.bytes, text);
    if (!mapping->index && !class_list_read(mapping->list, error))
        return false;
    mapping->class_count = mapping->index ? mapping->index->class_count : mapping->list->classes.count;
    mapping->unknown_version = mapping->index ? mapping->index->unknown_version : mapping->list->unknown_version;
    mapping->hash_fit = mapping->index ? mapping->index->hash_fit : mapping->list->hash_fit;
    return true;
}

static void ask_for_renewal(const struct r8_mapping *mapping) {
    if (mapping->given.renew)
        mapping->given.renew(mapping->given.context, mapping);
}

struct r8_mapping *r8_open_indexed(struct slice text, struct r8_index index, struct unstack_error *error) {
    struct r8_mapping *mapping = calloc(1, sizeof *mapping);
    if (!mapping) {
        fail_no_memory(error);
        return NULL;
    }
    mapping->given = index;
    lazy_pool_init(&mapping->pool);
    if (!open_classes(mapping, text_without_bom(text), error)) {
        r8_close(mapping);
        return NULL;
    }
    if (!mapping->index)
        ask_for_renewal(mapping);
    return mapping;
}

struct r8_mapping *r8_open(struct slice text, struct unstack_error *error) {
    return r8_open_indexed(text, (struct r8_index){0}, error);
}

void r8_close(struct r8_mapping *mapping) {
    if (!mapping)
        return;
    lazy_pool_free(&mapping->pool);
    class_index_close(mapping->index);
    class_list_free(mapping->list);
    free(mapping);
}

bool r8_make_index(const struct r8_mapping *mapping, struct buffer *out, struct unstack_error *error) {
    return class_list_read(mapping->list, error) && (class_index_make(mapping->list, out) || fail_no_memory(error));
}

bool mapping_find(const struct r8_mapping *mapping, enum class_key key, struct slice name, struct mapped_class **found,
                  struct unstack_error *error) {
    struct class_index *index = mapping->index;
    if (index && !atomic_load(&index->is_given_up)) {
        if (class_index_find(index, key, name, found))
            return true;
        /* If it is the text that has changed, the index goes on answering for the classes that have not. */
        if (!class_list_read(mapping->list, error))
            return false;
        if (!atomic_exchange(&index->is_given_up, true))
            ask_for_renewal(mapping);
    }
    return class_list_find(mapping->list, key, name, found, error);
}

struct slice r8_unknown_version(const struct r8_mapping *mapping) {
    return mapping->unknown_version;
}

enum r8_hash_fit r8_hash_fit(const struct r8_mapping *mapping) {
    return mapping->hash_fit;
}

struct slice r8_alteration(const struct r8_mapping *mapping) {
    return slice_of(mapping->hash_fit == R8_ALTERED ? "was edited or cut short: its pg_map_hash does not fit its text"
                                                    : NULL);
}

size_t r8_class_count(const struct r8_mapping *mapping) {
    return mapping->class_count;
}

static const struct mapped_class *class_or_null(const struct r8_mapping *mapping, enum class_key key,
                                                struct slice name) {
    struct mapped_class *class;
    struct unstack_error no_memory;
    return mapping_find(mapping, key, name, &class, &no_memory) ? class : NULL;
}

struct slice r8_class(const struct r8_mapping *mapping, struct slice shipped) {
    const struct mapped_class *class = class_or_null(mapping, BY_SHIPPED, shipped);
    return class && !class->is_original_in_doubt ? class->original : NO_SLICE;
}

bool r8_renames(struct r8_mapping *mapping, struct slice original) {
    const struct mapped_class *class = class_or_null(mapping, BY_ORIGINAL, original);
    return class && !slice_equal(class->shipped, original);
}

static struct slice top_package(struct slice class_name) {
    enum { LEVELS = 3 };
    struct slice package = slice_before_last(class_name, "."), rest = package;
    for (int i = 0; i < LEVELS; i++)
        rest = slice_after(rest, ".");
    return slice_first(package, package.size - rest.size - (rest.size > 0));
}

bool r8_continues(const struct r8_mapping *later, const struct r8_mapping *earlier, bool *continues,
                  struct unstack_error *error) {
    struct table all = {0}, shared = {0};
    bool is_ok = class_list_read(earlier->list, error);
    for (size_t i = 0; is_ok && i < earlier->list->classes.count; i++) {
        struct mapped_class *class = &earlier->list->classes.items[i], *found;
        struct slice package = top_package(class->original);
        is_ok = mapping_find(later, BY_ORIGINAL, class->original, &found, error) &&
                ((table_put(&all, package, class) && (!found || table_put(&shared, package, class))) ||
                 fail_no_memory(error));
    }
    *continues = shared.count == all.count;
    table_free(&all);
    table_free(&shared);
    return is_ok;
}
