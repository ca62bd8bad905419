/*
 * One DEX file of version 035 to 041, over bytes that the caller keeps alive: its header and its tables of names.
 * Opening checks that the tables lie within the file; what they point at is checked as it is read. Any number of
 * threads may share one. Errors do not name the file: the caller does. To decode frames, start at set.h.
 *
 * Text is the file's own modified UTF-8, where it lies. names.h converts it.
 */
#ifndef FORMATS_DEX_DEX_H
#define FORMATS_DEX_DEX_H

#include "base/cursor.h"
#include "platform/lazy.h"

#define DEX_NO_INDEX UINT32_MAX

enum dex_table {
    DEX_STRINGS,
    DEX_TYPES,
    DEX_PROTOS,
    DEX_FIELDS,
    DEX_METHODS,
    DEX_CLASSES,
    DEX_CALL_SITES,
    DEX_METHOD_HANDLES,
    DEX_TABLE_COUNT,
};

struct dex {
    struct slice bytes;   /* what offsets count from: in version 041, the whole container */
    unsigned version;     /* 35 to 41 */
    uint32_t next_header; /* where the container's next file starts, or 0 */
    uint32_t checksum;    /* Adler-32 of `summed`, by the header */
    struct slice summed;
    struct {
        uint32_t count, offset;
    } tables[DEX_TABLE_COUNT];
    struct lazy_pool pool;
    struct lazy class_of_type, code_ranges;
};

static inline bool dex_starts(struct slice head) {
    return slice_starts(head, "dex\n");
}

/* `header` is 0, or the `next_header` of the file before. Call dex_close() whether or not this succeeds. */
bool dex_open(struct dex *dex, struct slice bytes, uint32_t header, struct unstack_error *error);
void dex_close(struct dex *dex);

/* Opening does not check this, since it reads the whole file. */
bool dex_checksum_fits(const struct dex *dex);

/* The size of the tables of types, classes and their members. */
uint64_t dex_member_table_bytes(const struct dex *dex);

/* A cursor over one item of a table. Reading the item's own fields cannot fail. */
bool dex_item(const struct dex *dex, enum dex_table table, uint32_t index, struct cursor *item,
              struct unstack_error *error);

bool dex_string(const struct dex *dex, uint32_t index, struct slice *text, struct unstack_error *error);

/* A string that names something, and so is within MAX_DEX_NAME_LENGTH. */
bool dex_name(const struct dex *dex, uint32_t index, struct slice *name, struct unstack_error *error);

/* The descriptor, such as Ljava/lang/String; or [I. */
bool dex_type(const struct dex *dex, uint32_t index, struct slice *descriptor, struct unstack_error *error);

/* A cursor over the 16-bit type indexes of the list at `offset`, which is 0 for an empty one. */
bool dex_type_list(const struct dex *dex, uint32_t offset, struct cursor *types, struct unstack_error *error);

struct dex_proto {
    uint32_t return_type;
    struct cursor parameters; /* as from dex_type_list() */
};

bool dex_proto(const struct dex *dex, uint32_t index, struct dex_proto *proto, struct unstack_error *error);

/* A field or a method as code refers to it. */
struct dex_reference {
    uint32_t owner; /* a type */
    uint32_t shape; /* a field's type, or a method's proto */
    uint32_t name;  /* a string */
};

/* `table` is DEX_FIELDS or DEX_METHODS. */
bool dex_reference(const struct dex *dex, enum dex_table table, uint32_t index, struct dex_reference *reference,
                   struct unstack_error *error);

/* Binary searches, which rely on the order that Android demands of a file. What is absent gets DEX_NO_INDEX. */
bool dex_find_string(const struct dex *dex, struct slice text, uint32_t *index, struct unstack_error *error);
bool dex_find_type(const struct dex *dex, struct slice descriptor, uint32_t *index, struct unstack_error *error);

/* How many strings sort before `text`; those that start with it come next. */
bool dex_strings_before(const struct dex *dex, struct slice text, uint32_t *count, struct unstack_error *error);

/*
 * The ID of the mapping that was written with this file, where it lies in the file. It is empty if there is none, if
 * R8's markers disagree, and for the desugared library, which R8 shrinks by itself with a mapping of its own.
 */
bool dex_map_id(const struct dex *dex, struct slice *id, struct unstack_error *error);

#endif
