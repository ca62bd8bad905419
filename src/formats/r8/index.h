/* A class list in a flat form that is used where it lies. docs/store-format.md gives the layout. */
#ifndef FORMATS_R8_INDEX_H
#define FORMATS_R8_INDEX_H

#include "formats/r8/classes.h"

struct class_index {
    struct slice bytes, text;
    struct slice unknown_version;
    enum r8_hash_fit hash_fit;
    uint32_t class_count, header_check;
    atomic_bool is_given_up; /* set by the mapping once the index proves damaged */
    struct lazy_pool pool;
    struct lazy classes[]; /* each becomes a struct mapped_class when it is first found */
};

/* Fills the empty `out` from a list that has been read; with nothing if its text is too long. False without memory. */
bool class_index_make(const struct class_list *list, struct buffer *out);

/* Borrows both. NULL unless the header is sound, of this version and for this text. */
struct class_index *class_index_open(struct slice bytes, struct slice text);
void class_index_close(struct class_index *index); /* also of NULL */

/* Sets *found to NULL if there is no such class. False if the index cannot tell, being damaged or short of memory. */
bool class_index_find(struct class_index *index, enum class_key key, struct slice name, struct mapped_class **found);

#endif
