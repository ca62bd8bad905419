/* The functions of a unit and the calls inlined into each, by address. For any thread, but not for builders. */
#ifndef FORMATS_DWARF_SCOPES_H
#define FORMATS_DWARF_SCOPES_H

#include "formats/dwarf/unit.h"

/* A function, or an inlined call. */
struct scope {
    uint64_t offset;  /* of its entry */
    struct lazy name; /* struct scope_name */
};

struct scope_name {
    struct slice text;
    bool is_linkage_name;
};

struct function {
    struct scope scope;
    struct lazy calls;
};

struct inlined_call {
    struct scope scope;
    struct inlined_call *caller;                /* NULL if that is the function itself */
    uint32_t file, line, column, discriminator; /* of the call */
    bool has_file;
};

/* Each sets its result to NULL if there is none. The call is the innermost one. */
bool unit_function_at(struct unit *unit, struct probe *probe, struct function **function, struct unstack_error *error);
bool function_call_at(struct unit *unit, struct function *function, struct probe *probe, struct inlined_call **call,
                      struct unstack_error *error);

const struct scope_name *scope_name(struct unit *unit, struct scope *scope, struct unstack_error *error);

#endif
