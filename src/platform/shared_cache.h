/* Remembers bytes under keys, in bounded memory, for many threads at once. */
#ifndef PLATFORM_SHARED_CACHE_H
#define PLATFORM_SHARED_CACHE_H

#include "base/arena.h"
#include "base/table.h"
#include "platform/os.h"

/* Keys are spread over shelves so that threads seldom meet. A full shelf is emptied. */
struct shared_cache {
    size_t shelf_bytes;
    struct cache_shelf {
        struct lock lock;
        struct arena arena;
        struct table by_key;
        size_t bytes;
    } shelves[16];
};

void shared_cache_init(struct shared_cache *cache, size_t most_bytes);
void shared_cache_free(struct shared_cache *cache);

/* Sets `value` to a copy in `arena`, if the key is known. */
bool shared_cache_recall(struct shared_cache *cache, struct slice key, struct arena *arena, struct slice *value);

/* Copies both. Without memory for that, the key is just not remembered. */
void shared_cache_remember(struct shared_cache *cache, struct slice key, struct slice value);

#endif
