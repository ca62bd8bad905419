/* Reading and searching the tables of strings, types, prototypes, fields and methods. */
#include "formats/dex/bounds.h"
#include "formats/dex/dex.h"
#include "formats/dex/mutf8.h"

#include <inttypes.h>

/* Looks no further for the string's end than `most` bytes, nor than its stated length allows. */
static bool read_string(const struct dex *dex, uint32_t index, uint64_t most, struct slice *text,
                        struct unstack_error *error) {
    struct cursor item;
    if (!dex_item(dex, DEX_STRINGS, index, &item, error))
        return false;
    struct cursor data = cursor_at(dex->bytes, cursor_u32(&item));
    uint64_t units = (uint32_t)cursor_uleb(&data), size = units * MUTF8_LONGEST_UNIT + 1;
    if (units > most)
        return fail(error, UNSTACK_LIMIT, "string %" PRIu32 " is longer than a name's limit of %" PRIu64 " characters",
                    index, most);
    data = cursor_split(&data, size < cursor_left(&data) ? size : cursor_left(&data));
    *text = cursor_string(&data);
    return cursor_check(&data, "a string", error);
}

bool dex_string(const struct dex *dex, uint32_t index, struct slice *text, struct unstack_error *error) {
    return read_string(dex, index, UINT32_MAX, text, error);
}

bool dex_name(const struct dex *dex, uint32_t index, struct slice *name, struct unstack_error *error) {
    return read_string(dex, index, MAX_DEX_NAME_LENGTH, name, error);
}

bool dex_type(const struct dex *dex, uint32_t index, struct slice *descriptor, struct unstack_error *error) {
    struct cursor item;
    return dex_item(dex, DEX_TYPES, index, &item, error) && dex_name(dex, cursor_u32(&item), descriptor, error);
}

bool dex_type_list(const struct dex *dex, uint32_t offset, struct cursor *types, struct unstack_error *error) {
    struct cursor list = cursor_at(dex->bytes, offset);
    uint64_t count = offset ? cursor_u32(&list) : 0;
    *types = cursor_split(&list, count * sizeof(uint16_t));
    return cursor_check(&list, "a list of types", error);
}

bool dex_proto(const struct dex *dex, uint32_t index, struct dex_proto *proto, struct unstack_error *error) {
    struct cursor item;
    if (!dex_item(dex, DEX_PROTOS, index, &item, error))
        return false;
    cursor_u32(&item); /* the short form, which says nothing that the types do not */
    proto->return_type = cursor_u32(&item);
    return dex_type_list(dex, cursor_u32(&item), &proto->parameters, error);
}

bool dex_reference(const struct dex *dex, enum dex_table table, uint32_t index, struct dex_reference *reference,
                   struct unstack_error *error) {
    struct cursor item;
    if (!dex_item(dex, table, index, &item, error))
        return false;
    reference->owner = cursor_u16(&item);
    reference->shape = cursor_u16(&item);
    reference->name = cursor_u32(&item);
    return true;
}

typedef bool text_reader(const struct dex *dex, uint32_t index, struct slice *text, struct unstack_error *error);

/* Types are sorted by their strings' indexes, and so by their text too: one search serves both tables. */
static bool search(const struct dex *dex, enum dex_table table, struct slice wanted, uint32_t *before, uint32_t *exact,
                   struct unstack_error *error) {
    text_reader *read_text = table == DEX_TYPES ? dex_type : dex_string;
    *before = 0;
    *exact = DEX_NO_INDEX;
    for (uint32_t end = dex->tables[table].count; *before < end;) {
        uint32_t middle = *before + (end - *before) / 2;
        struct slice text;
        if (!read_text(dex, middle, &text, error))
            return false;
        int order = mutf8_compare(text, wanted);
        if (order == 0)
            *exact = middle;
        if (order < 0)
            *before = middle + 1;
        else
            end = middle;
    }
    return true;
}

bool dex_find_string(const struct dex *dex, struct slice text, uint32_t *index, struct unstack_error *error) {
    uint32_t before;
    return search(dex, DEX_STRINGS, text, &before, index, error);
}

bool dex_find_type(const struct dex *dex, struct slice descriptor, uint32_t *index, struct unstack_error *error) {
    uint32_t before;
    return search(dex, DEX_TYPES, descriptor, &before, index, error);
}

bool dex_strings_before(const struct dex *dex, struct slice text, uint32_t *count, struct unstack_error *error) {
    uint32_t exact;
    return search(dex, DEX_STRINGS, text, count, &exact, error);
}
