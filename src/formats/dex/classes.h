/* The classes that a DEX file defines, and their fields and methods. */
#ifndef FORMATS_DEX_CLASSES_H
#define FORMATS_DEX_CLASSES_H

#include "formats/dex/dex.h"

/* An index may be DEX_NO_INDEX, and an offset 0, where the class has no such thing. */
struct dex_class {
    uint32_t type, access_flags, superclass;
    uint32_t interfaces_offset; /* for dex_type_list() */
    uint32_t source_file;       /* a string */
    uint32_t annotations_offset, members_offset, static_values_offset;
};

bool dex_class(const struct dex *dex, uint32_t index, struct dex_class *definition, struct unstack_error *error);

/* Sets *index to the class with this descriptor, or to DEX_NO_INDEX. The first hit builds a table of 4 bytes a type. */
bool dex_find_class(struct dex *dex, struct slice descriptor, uint32_t *index, struct unstack_error *error);

enum dex_member_kind { DEX_STATIC_FIELD, DEX_INSTANCE_FIELD, DEX_DIRECT_METHOD, DEX_VIRTUAL_METHOD, DEX_MEMBER_KINDS };

struct dex_member {
    enum dex_member_kind kind;
    uint32_t index; /* in DEX_FIELDS or DEX_METHODS */
    uint32_t access_flags;
    uint32_t code_offset; /* 0 for a field, and for an abstract or native method */
};

/*
 *     struct dex_members members = dex_members_of(dex, &definition);
 *     while (dex_next_method(&members))
 *         ...members.current...
 *     return dex_members_check(&members, error);
 */
struct dex_members {
    struct dex_member current;
    struct cursor cursor;
    uint32_t left[DEX_MEMBER_KINDS];
};

struct dex_members dex_members_of(const struct dex *dex, const struct dex_class *definition);
bool dex_next_member(struct dex_members *members);
bool dex_next_method(struct dex_members *members);

static inline bool dex_members_check(const struct dex_members *members, struct unstack_error *error) {
    return cursor_check(&members->cursor, "a class's list of members", error);
}

/* A method with code, and where its instructions lie in dex->bytes. */
struct dex_code_range {
    uint32_t start, end;
    uint32_t class_index;
    struct dex_member method;
};

/*
 * The methods whose instructions cover `offset`: none, one, or several that share one body, as R8 lets identical
 * methods do. They live as long as `dex`. The first call reads every class.
 */
bool dex_code_ranges_at(struct dex *dex, uint64_t offset, const struct dex_code_range **ranges, size_t *count,
                        struct unstack_error *error);

#endif
