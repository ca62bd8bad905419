/* Remembers demangled names, in bounded memory, for many threads at once. */
#ifndef FORMATS_DEMANGLE_CACHE_H
#define FORMATS_DEMANGLE_CACHE_H

#include "base/arena.h"
#include "base/os.h"
#include "base/table.h"

/* Names are spread over shelves so that threads seldom meet. A full shelf is emptied. */
struct demangle_cache {
    struct demangle_shelf {
        struct lock lock;
        struct arena arena;
        struct table by_name;
        size_t bytes;
    } shelves[16];
};

void demangle_cache_init(struct demangle_cache *cache);
void demangle_cache_free(struct demangle_cache *cache);

/* What demangle() gives, as a copy in `arena`. */
struct slice demangle_cached(struct demangle_cache *cache, struct slice name, struct arena *arena);

#endif
