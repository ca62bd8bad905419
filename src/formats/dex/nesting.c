#include "formats/dex/nesting.h"

#include "formats/dex/constants.h"

enum { INNER_CLASS_ELEMENTS = 2 }; /* accessFlags, a number, and name, a string or null */

static bool read_name(struct cursor annotation, struct dex_nesting *nesting, struct unstack_error *error) {
    struct dex_values values = {annotation, INNER_CLASS_ELEMENTS};
    if (cursor_uleb(&values.cursor) != INNER_CLASS_ELEMENTS)
        cursor_fail(&values.cursor);
    nesting->is_nested = true;
    while (values.left) {
        struct dex_value value;
        cursor_uleb(&values.cursor); /* the element's name */
        if (dex_next_value(&values, &value) && value.kind == DEX_VALUE_STRING)
            nesting->simple_name = (uint32_t)value.bits;
    }
    return dex_values_check(&values, error);
}

static bool read_annotation(const struct dex *dex, uint32_t offset, struct dex_nesting *nesting,
                            struct unstack_error *error) {
    struct cursor annotation = cursor_at(dex->bytes, offset);
    struct slice descriptor;
    nesting->annotations_read++;
    cursor_u8(&annotation); /* visibility */
    uint32_t type = (uint32_t)cursor_uleb(&annotation);
    if (!cursor_check(&annotation, "an annotation", error) || !dex_type(dex, type, &descriptor, error))
        return false;
    return !slice_is(descriptor, "Ldalvik/annotation/InnerClass;") || read_name(annotation, nesting, error);
}

bool dex_nesting_of(const struct dex *dex, const struct dex_class *definition, struct dex_nesting *nesting,
                    struct unstack_error *error) {
    *nesting = (struct dex_nesting){.simple_name = DEX_NO_INDEX};
    if (!definition->annotations_offset)
        return true;
    struct cursor directory = cursor_at(dex->bytes, definition->annotations_offset);
    uint32_t set_offset = cursor_u32(&directory);
    if (!set_offset)
        return cursor_check(&directory, "a class's annotations", error);
    struct cursor set = cursor_at(dex->bytes, set_offset);
    for (uint32_t left = cursor_u32(&set); left && !nesting->is_nested; left--) {
        uint32_t offset = cursor_u32(&set);
        if (!cursor_ok(&set))
            break;
        if (!read_annotation(dex, offset, nesting, error))
            return false;
    }
    return cursor_check(&set, "a class's annotations", error);
}
