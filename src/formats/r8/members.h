/* The lines of one class, parsed. */
#ifndef FORMATS_R8_MEMBERS_H
#define FORMATS_R8_MEMBERS_H

#include "formats/r8/mapping.h"

struct line_range {
    uint32_t first, last;
    bool is_given;
};

/* One line: a field, or a run of a method's code, or a caller that such a run was inlined into. */
struct member {
    struct slice shipped_name;
    struct slice holder; /* the original class, if it is another */
    struct slice name, type, arguments;
    struct line_range shipped, source;
    struct slice comments; /* the class's text from the next line on */
    bool is_field, has_rewrite, is_outline_callsite;

    /* These are said once for a method, and copied to the outermost line of each of its chains. */
    bool is_synthesized, is_outline;
    struct slice residual_descriptor;
};

struct members {
    const struct member *items;
    size_t count;
};

/* The class's fields or methods with that shipped name, in the file's order. They last as long as the mapping. */
bool members_named(struct r8_mapping *mapping, struct mapped_class *class, struct slice name, bool is_field,
                   struct members *found, struct unstack_error *error);

/* These consume the lines of one inline chain, and of the chains of one method. Both are empty at the end. */
struct members members_next_chain(struct members *lines, bool chains_overloads);
struct members members_next_method(struct members *lines, bool chains_overloads);

static inline const struct member *outermost_of(struct members chain) {
    return &chain.items[chain.count - 1];
}

#endif
