#include "formats/dex/classes.h"

bool dex_class(const struct dex *dex, uint32_t index, struct dex_class *definition, struct unstack_error *error) {
    struct cursor item;
    if (!dex_item(dex, DEX_CLASSES, index, &item, error))
        return false;
    definition->type = cursor_u32(&item);
    definition->access_flags = cursor_u32(&item);
    definition->superclass = cursor_u32(&item);
    definition->interfaces_offset = cursor_u32(&item);
    definition->source_file = cursor_u32(&item);
    definition->annotations_offset = cursor_u32(&item);
    definition->members_offset = cursor_u32(&item);
    definition->static_values_offset = cursor_u32(&item);
    return true;
}

/* Classes are stored parents first, not by name. Should two define one type, the first counts, as on the device. */
static void *index_classes(void *context, struct unstack_error *error) {
    struct dex *dex = context;
    uint32_t type_count = dex->tables[DEX_TYPES].count;
    uint32_t *class_of_type = lazy_alloc(&dex->pool, type_count, sizeof *class_of_type, error);
    if (!class_of_type)
        return NULL;
    memset(class_of_type, 0xff, type_count * sizeof *class_of_type);
    for (uint32_t index = dex->tables[DEX_CLASSES].count; index-- > 0;) {
        struct dex_class definition;
        if (!dex_class(dex, index, &definition, error))
            return NULL;
        if (definition.type < type_count)
            class_of_type[definition.type] = index;
    }
    return class_of_type;
}

bool dex_find_class(struct dex *dex, struct slice descriptor, uint32_t *index, struct unstack_error *error) {
    uint32_t type;
    *index = DEX_NO_INDEX;
    if (!dex_find_type(dex, descriptor, &type, error))
        return false;
    if (type == DEX_NO_INDEX)
        return true;
    const uint32_t *class_of_type = lazy_get(&dex->pool, &dex->class_of_type, index_classes, dex, error);
    if (class_of_type)
        *index = class_of_type[type];
    return class_of_type;
}

struct dex_members dex_members_of(const struct dex *dex, const struct dex_class *definition) {
    struct dex_members members = {.cursor = cursor_at(dex->bytes, definition->members_offset)};
    for (size_t kind = 0; definition->members_offset && kind < DEX_MEMBER_KINDS; kind++)
        members.left[kind] = (uint32_t)cursor_uleb(&members.cursor);
    return members;
}

bool dex_next_member(struct dex_members *members) {
    struct dex_member *member = &members->current;
    while (members->left[member->kind] == 0) {
        if (member->kind == DEX_VIRTUAL_METHOD)
            return false;
        member->kind++;
        member->index = 0; /* each of the four lists counts up from zero */
    }
    members->left[member->kind]--;
    member->index += (uint32_t)cursor_uleb(&members->cursor);
    member->access_flags = (uint32_t)cursor_uleb(&members->cursor);
    member->code_offset = member->kind >= DEX_DIRECT_METHOD ? (uint32_t)cursor_uleb(&members->cursor) : 0;
    return cursor_ok(&members->cursor);
}

bool dex_next_method(struct dex_members *members) {
    while (dex_next_member(members))
        if (members->current.kind >= DEX_DIRECT_METHOD)
            return true;
    return false;
}
