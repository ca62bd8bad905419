/* A thread-safe cache from byte strings to byte strings, in bounded memory. */
#ifndef PLATFORM_SHARED_CACHE_H
#define PLATFORM_SHARED_CACHE_H

#include "base/arena.h"
#include "base/table.h"
#include "platform/os.h"

/* Keys are spread over shards so that threads seldom contend for a lock. A full shard is emptied. */
struct shared_cache {
    size_t shard_bytes;
    struct cache_shard {
        struct lock lock;
        struct arena arena;
        struct table by_key;
        size_t bytes;
    } shards[16];
};

void shared_cache_init(struct shared_cache *cache, size_t max_bytes);
void shared_cache_free(struct shared_cache *cache);

/* Sets `value` to a copy in `arena`, if the key is known. */
bool shared_cache_get(struct shared_cache *cache, struct slice key, struct arena *arena, struct slice *value);

/* Copies the key and the value. If memory runs out, nothing is cached. */
void shared_cache_put(struct shared_cache *cache, struct slice key, struct slice value);

#endif
