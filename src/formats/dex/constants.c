#include "formats/dex/constants.h"

#include "formats/dex/instruction.h"

enum { KIND_BITS = 5 };

/* 0 for a kind that has no bytes, or that does not exist. */
static const uint8_t widest[1 << KIND_BITS] = {
    [DEX_VALUE_BYTE] = 1,          [DEX_VALUE_SHORT] = 2,  [DEX_VALUE_CHAR] = 2,   [DEX_VALUE_INT] = 4,
    [DEX_VALUE_LONG] = 8,          [DEX_VALUE_FLOAT] = 4,  [DEX_VALUE_DOUBLE] = 8, [DEX_VALUE_PROTO] = 4,
    [DEX_VALUE_METHOD_HANDLE] = 4, [DEX_VALUE_STRING] = 4, [DEX_VALUE_TYPE] = 4,   [DEX_VALUE_FIELD] = 4,
    [DEX_VALUE_METHOD] = 4,        [DEX_VALUE_ENUM] = 4,
};

struct dex_values dex_values_at(const struct dex *dex, uint32_t offset) {
    struct dex_values values = {cursor_at(dex->bytes, offset), 0};
    values.left = offset ? cursor_uleb(&values.cursor) : 0;
    return values;
}

bool dex_call_site(const struct dex *dex, uint32_t index, struct dex_values *values, struct unstack_error *error) {
    struct cursor item;
    if (!dex_item(dex, DEX_CALL_SITES, index, &item, error))
        return false;
    *values = dex_values_at(dex, cursor_u32(&item));
    return true;
}

/* Integers leave out their high bytes, and floating-point numbers their low ones. */
static uint64_t read_bits(struct cursor *cursor, enum dex_value_kind kind, unsigned size) {
    if (size > widest[kind]) {
        cursor_fail(cursor);
        return 0;
    }
    uint64_t bits = cursor_uint(cursor, size);
    if (kind == DEX_VALUE_FLOAT || kind == DEX_VALUE_DOUBLE)
        return bits << 8 * (widest[kind] - size);
    return kind <= DEX_VALUE_LONG && kind != DEX_VALUE_CHAR ? (uint64_t)dex_sign_extend(bits, 8 * size) : bits;
}

bool dex_next_value(struct dex_values *values, struct dex_value *value) {
    if (values->left == 0)
        return false;
    values->left--;
    unsigned head = cursor_u8(&values->cursor), argument = head >> KIND_BITS;
    value->kind = (enum dex_value_kind)(head % (1U << KIND_BITS));
    value->bits = value->kind >= DEX_VALUE_NULL ? argument : read_bits(&values->cursor, value->kind, argument + 1);
    return cursor_ok(&values->cursor);
}

bool dex_method_handle(const struct dex *dex, uint32_t index, struct dex_handle *handle, struct unstack_error *error) {
    struct cursor item;
    if (!dex_item(dex, DEX_METHOD_HANDLES, index, &item, error))
        return false;
    uint16_t kind = (uint16_t)cursor_u32(&item);
    if (kind >= DEX_HANDLE_KINDS)
        return fail(error, UNSTACK_DAMAGED, "a method handle is of the unknown kind %u", kind);
    *handle = (struct dex_handle){(enum dex_handle_kind)kind, cursor_u16(&item)};
    return true;
}
