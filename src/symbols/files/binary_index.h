/* The index file beside a binary: whether it can be trusted, and when it is written. Any thread may call these. */
#ifndef SYMBOLS_FILES_BINARY_INDEX_H
#define SYMBOLS_FILES_BINARY_INDEX_H

#include "symbols/files/index_build.h"

/* Callbacks into the binary. The names are needed only for writing, and are NULL if a symbol table is damaged. */
typedef bool index_source_getter(void *binary, struct index_source *original, struct unstack_error *error);
typedef bool index_names_getter(void *binary, const struct name_index **names, struct unstack_error *error);

struct index_file {
    struct mapped_file mapping;
    struct index index;
};

struct index_cache {
    index_source_getter *describe;
    index_names_getter *list_names;
    void *binary;
    bool is_wanted;
    atomic_bool was_sought, was_overwritten;
    _Atomic(const struct index_file *) in_use;
    struct lock lock; /* for all below */
    struct buffer path, identity;
    struct index_source original;
    /* A damaged index stays mapped beside its replacement, because earlier answers point into it. */
    struct index_file found, rewritten;
};

void index_cache_init(struct index_cache *cache, index_source_getter *describe, index_names_getter *list_names,
                      void *binary);
void index_cache_close(struct index_cache *cache);

/* NULL if look-ups must use the ELF file itself. The first call may write the index. */
const struct index *index_cache_get(struct index_cache *cache);

/* Whether `outcome` is an answer. A damaged index is given up, and rewritten once. */
bool index_cache_answered(struct index_cache *cache, const struct index *index, enum index_outcome outcome);

/* A block is checked only once, so an index that is overwritten in place must be noticed as the original would be. */
bool index_cache_is_current(struct index_cache *cache);

/* For binary_write_index(). */
bool index_cache_write(struct index_cache *cache, struct unstack_error *error);

#endif
