/*
 * Finding the method of a frame in a set, by its name or by its place. For `(x.Y.m+4)`:
 *
 *     struct dex_methods found = {.arena = arena};
 *     dex_methods_named(set, slice_of("x.Y.m"), &found, error);
 *     ...for each of found.list: dex_pc_kind(&method->code, 4 / DEX_UNIT_BYTES, ...), then dex_line_at()...
 */
#ifndef FORMATS_DEX_METHODS_H
#define FORMATS_DEX_METHODS_H

#include "formats/dex/classes.h"
#include "formats/dex/code.h"
#include "formats/dex/set.h"

/* The text is standard UTF-8 in the caller's arena, with a NUL after it. The rest lives as long as the set. */
struct dex_method {
    struct slice class_name;  /* x.Y$Z */
    struct slice name;        /* m */
    struct slice descriptor;  /* (ILjava/lang/String;)V */
    struct slice source_file; /* the class's; empty if it names none */
    struct dex_code code;     /* .offset is the first instruction's in the entry, and .instructions.size the length */
    struct dex_entry *entry;
    struct dex *dex;
    struct dex_member member;
};

/* Set `arena` and zero the rest. Look-ups append to `list`, in the order of the set. */
struct dex_methods {
    struct arena *arena;
    bool wants_bodiless; /* abstract and native methods too, whose code.offset is 0 */
    ARRAY_OF(struct dex_method) list;
    uint64_t bytes; /* spent so far, of MAX_DEX_ANSWER_BYTES */
};

/*
 * The overloads of `x.Y.m`, by binary search, in all entries. Finding none is no error.
 * An entry that cannot be read does not hide the others: the result is then false with the first error, and `found`
 * holds what there was.
 */
bool dex_methods_named(struct dex_set *set, struct slice name, struct dex_methods *found, struct unstack_error *error);

/* The method whose instructions cover `offset` in the entry, once inflated; several if they share that body. */
bool dex_methods_at(struct dex_set *set, struct dex_entry *entry, uint64_t offset, struct dex_methods *found,
                    struct unstack_error *error);

#endif
