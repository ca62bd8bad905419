/* The index of a mapping's classes. */
#ifndef FORMATS_R8_MAPPING_H
#define FORMATS_R8_MAPPING_H

#include "base/lazy.h"
#include "base/table.h"
#include "formats/r8/r8.h"
#include "formats/r8/records.h"

struct mapped_class {
    struct slice original, shipped;
    struct slice body; /* the lines between this class's line and the next's */
    size_t line_number;
    enum map_version version;        /* in force at the class's line */
    const struct mapped_class *twin; /* an earlier class with the same shipped name, which is a fault */
    struct lazy members;
};

struct r8_mapping {
    ARRAY_OF(struct mapped_class) classes;
    struct table by_shipped;
    struct table by_original; /* may be read only through `originals` */
    struct lazy originals;
    struct slice unknown_version;
    struct lazy_pool pool;
};

/* Sets *found to NULL if the mapping has no such class. */
bool mapping_find_original(struct r8_mapping *mapping, struct slice original, const struct mapped_class **found,
                           struct unstack_error *error);

/* Splits "LEFT -> RIGHT". False unless both are there. */
bool mapping_split_arrow(struct slice line, struct slice *left, struct slice *right);

#endif
