/* Encoded values, as call sites and static fields hold them, and method handles. */
#ifndef FORMATS_DEX_CONSTANTS_H
#define FORMATS_DEX_CONSTANTS_H

#include "formats/dex/dex.h"

enum dex_value_kind {
    DEX_VALUE_BYTE = 0x00,
    DEX_VALUE_SHORT = 0x02,
    DEX_VALUE_CHAR = 0x03,
    DEX_VALUE_INT = 0x04,
    DEX_VALUE_LONG = 0x06,
    DEX_VALUE_FLOAT = 0x10,
    DEX_VALUE_DOUBLE = 0x11,
    DEX_VALUE_PROTO = 0x15,
    DEX_VALUE_METHOD_HANDLE = 0x16,
    DEX_VALUE_STRING = 0x17,
    DEX_VALUE_TYPE = 0x18,
    DEX_VALUE_FIELD = 0x19,
    DEX_VALUE_METHOD = 0x1a,
    DEX_VALUE_ENUM = 0x1b,
    DEX_VALUE_NULL = 0x1e,
    DEX_VALUE_BOOLEAN = 0x1f,
};

struct dex_value {
    enum dex_value_kind kind;
    uint64_t bits; /* an integer, sign-extended unless it is a char; a float's or a double's bits; or an index */
};

struct dex_values {
    struct cursor cursor;
    uint64_t left;
};

/* The array at `offset`, which is 0 for an empty one. */
struct dex_values dex_values_at(const struct dex *dex, uint32_t offset);

/* A call site's values are the bootstrap method's handle, a name, a prototype, and further arguments. */
bool dex_call_site(const struct dex *dex, uint32_t index, struct dex_values *values, struct unstack_error *error);

/* False at the end; then check. A nested array or annotation, which only annotations hold, counts as malformed. */
bool dex_next_value(struct dex_values *values, struct dex_value *value);

static inline bool dex_values_check(const struct dex_values *values, struct unstack_error *error) {
    return cursor_check(&values->cursor, "a list of constants", error);
}

enum dex_handle_kind {
    DEX_HANDLE_STATIC_PUT,
    DEX_HANDLE_STATIC_GET,
    DEX_HANDLE_INSTANCE_PUT,
    DEX_HANDLE_INSTANCE_GET,
    DEX_HANDLE_INVOKE_STATIC,
    DEX_HANDLE_INVOKE_INSTANCE,
    DEX_HANDLE_INVOKE_CONSTRUCTOR,
    DEX_HANDLE_INVOKE_DIRECT,
    DEX_HANDLE_INVOKE_INTERFACE,
    DEX_HANDLE_KINDS,
};

struct dex_handle {
    enum dex_handle_kind kind;
    uint32_t member; /* a method from DEX_HANDLE_INVOKE_STATIC on, else a field */
};

bool dex_method_handle(const struct dex *dex, uint32_t index, struct dex_handle *handle, struct unstack_error *error);

#endif
