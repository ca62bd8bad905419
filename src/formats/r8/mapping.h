/* A mapping's classes, found through its index while that is sound, and else through its text. */
#ifndef FORMATS_R8_MAPPING_H
#define FORMATS_R8_MAPPING_H

#include "formats/r8/classes.h"
#include "formats/r8/r8.h"

struct r8_mapping {
    struct class_list *list;
    struct class_index *index; /* or NULL */
    struct r8_index given;
    size_t class_count;
    struct slice unknown_version;
    enum r8_hash_fit hash_fit;
    struct lazy_pool pool; /* of the classes' members */
};

/* Sets *found to NULL if the mapping has no such class. */
bool mapping_find(const struct r8_mapping *mapping, enum class_key key, struct slice name, struct mapped_class **found,
                  struct unstack_error *error);

#endif
