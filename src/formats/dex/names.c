#include "formats/dex/names.h"

#include "formats/dex/bounds.h"
#include "formats/dex/mutf8.h"

static void replace_from(struct buffer *text, size_t start, char old, char new) {
    for (size_t i = start; i < text->size; i++)
        if (text->data[i] == old)
            text->data[i] = new;
}

bool dex_add_name(const struct dex *dex, uint32_t index, struct buffer *out, struct unstack_error *error) {
    struct slice name = NO_SLICE;
    if (index != DEX_NO_INDEX && !dex_name(dex, index, &name, error))
        return false;
    mutf8_to_utf8(name, out);
    return true;
}

bool dex_add_type(const struct dex *dex, uint32_t index, struct buffer *out, struct unstack_error *error) {
    struct slice descriptor;
    if (!dex_type(dex, index, &descriptor, error))
        return false;
    mutf8_to_utf8(descriptor, out);
    return true;
}

bool dex_add_class_name(const struct dex *dex, uint32_t index, struct buffer *out, struct unstack_error *error) {
    struct slice name;
    if (!dex_type(dex, index, &name, error))
        return false;
    if (slice_starts(name, "L") && slice_ends(name, ";"))
        name = slice_from(slice_first(name, name.size - 1), 1);
    size_t start = out->size;
    mutf8_to_utf8(name, out);
    replace_from(out, start, '/', '.');
    return true;
}

bool dex_add_proto(const struct dex *dex, uint32_t index, struct buffer *out, struct unstack_error *error) {
    struct dex_proto proto;
    if (!dex_proto(dex, index, &proto, error))
        return false;
    if (cursor_left(&proto.parameters) / sizeof(uint16_t) > MAX_DEX_PARAMETERS)
        return fail(error, UNSTACK_LIMIT, "a method has more than the limit of %d parameters", MAX_DEX_PARAMETERS);
    buffer_add_byte(out, '(');
    while (cursor_left(&proto.parameters))
        if (!dex_add_type(dex, cursor_u16(&proto.parameters), out, error))
            return false;
    buffer_add_byte(out, ')');
    return dex_add_type(dex, proto.return_type, out, error);
}

static bool add_reference(const struct dex *dex, enum dex_table table, uint32_t index, struct buffer *out,
                          struct unstack_error *error) {
    struct dex_reference reference;
    if (!dex_reference(dex, table, index, &reference, error) || !dex_add_type(dex, reference.owner, out, error))
        return false;
    buffer_add_byte(out, '.');
    if (!dex_add_name(dex, reference.name, out, error))
        return false;
    buffer_add_byte(out, ':');
    return (table == DEX_FIELDS ? dex_add_type : dex_add_proto)(dex, reference.shape, out, error);
}

bool dex_add_field(const struct dex *dex, uint32_t index, struct buffer *out, struct unstack_error *error) {
    return add_reference(dex, DEX_FIELDS, index, out, error);
}

bool dex_add_method(const struct dex *dex, uint32_t index, struct buffer *out, struct unstack_error *error) {
    return add_reference(dex, DEX_METHODS, index, out, error);
}

void dex_add_descriptor_of(struct slice class_name, struct buffer *out) {
    size_t start = out->size;
    buffer_add_byte(out, 'L');
    mutf8_from_utf8(class_name, out);
    buffer_add_byte(out, ';');
    replace_from(out, start, '.', '/');
}
