/* The index file beside a binary: whether it can be trusted, and when it is written. Any thread may call these. */
#ifndef SYMBOLS_FILES_BINARY_INDEX_H
#define SYMBOLS_FILES_BINARY_INDEX_H

#include "symbols/files/index_build.h"

/* What the index asks of its binary. The names are wanted only for writing, and are NULL if a table is damaged. */
typedef bool original_describer(void *binary, struct original *original, struct unstack_error *error);
typedef bool original_namer(void *binary, const struct name_index **names, struct unstack_error *error);

struct index_file {
    struct mapped_file mapping;
    struct index index;
};

struct kept_index {
    original_describer *describe;
    original_namer *list_names;
    void *binary;
    bool is_wanted;
    atomic_bool was_sought, was_overwritten;
    _Atomic(const struct index_file *) in_use;
    struct lock lock; /* for all below */
    struct buffer path, identity;
    struct original original;
    /* One that turns out damaged stays mapped beside its replacement, because earlier answers borrow its text. */
    struct index_file found, rewritten;
};

void kept_index_init(struct kept_index *kept, original_describer *describe, original_namer *list_names, void *binary);
void kept_index_close(struct kept_index *kept);

/* NULL if the original must answer. The first call may write the index. */
const struct index *kept_index_get(struct kept_index *kept);

/* Whether `outcome` is an answer. A damaged index is given up, and rewritten once. */
bool kept_index_answered(struct kept_index *kept, const struct index *index, enum index_outcome outcome);

/* A block is checked only once, so an index that is overwritten in place must be noticed as the original would be. */
bool kept_index_is_current(struct kept_index *kept);

/* For binary_write_index(). */
bool kept_index_write(struct kept_index *kept, struct unstack_error *error);

#endif
