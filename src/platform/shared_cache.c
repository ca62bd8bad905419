#include "platform/shared_cache.h"

#include <libdeflate.h>

/* The key and the value follow, so that one look-up touches one run of memory. */
struct shared_cache_entry {
    size_t key_size, value_size;
    char bytes[];
};

void shared_cache_init(struct shared_cache *cache, size_t max_bytes) {
    *cache = (struct shared_cache){.shard_bytes = max_bytes / COUNT_OF(cache->shards)};
    for (size_t i = 0; i < COUNT_OF(cache->shards); i++)
        lock_init(&cache->shards[i].lock);
}

static void empty(struct cache_shard *shard) {
    table_free(&shard->by_key);
    arena_free(&shard->arena);
    shard->bytes = 0;
}

void shared_cache_free(struct shared_cache *cache) {
    for (size_t i = 0; i < COUNT_OF(cache->shards); i++) {
        empty(&cache->shards[i]);
        lock_destroy(&cache->shards[i].lock);
    }
}

static struct cache_shard *locked_shard_for(struct shared_cache *cache, struct slice key) {
    struct cache_shard *shard = &cache->shards[libdeflate_crc32(0, key.data, key.size) % COUNT_OF(cache->shards)];
    lock_acquire(&shard->lock);
    return shard;
}

bool shared_cache_get(struct shared_cache *cache, struct slice key, struct arena *arena, struct slice *value) {
    struct cache_shard *shard = locked_shard_for(cache, key);
    const struct shared_cache_entry *entry = table_get(&shard->by_key, key);
    if (entry)
        *value = arena_copy(arena, (struct slice){entry->bytes + entry->key_size, entry->value_size});
    lock_release(&shard->lock);
    return entry;
}

void shared_cache_put(struct shared_cache *cache, struct slice key, struct slice value) {
    size_t size = sizeof(struct shared_cache_entry) + key.size + value.size,
           cost = size + 3 * sizeof(struct table_slot);
    if (cost > cache->shard_bytes || !key.size || !value.size)
        return;
    struct cache_shard *shard = locked_shard_for(cache, key);
    if (shard->bytes + cost > cache->shard_bytes || shard->arena.failed)
        empty(shard);
    shard->bytes += cost;
    struct shared_cache_entry *entry = arena_alloc(&shard->arena, 1, size);
    if (entry) {
        *entry = (struct shared_cache_entry){key.size, value.size};
        memcpy(entry->bytes, key.data, key.size);
        memcpy(entry->bytes + key.size, value.data, value.size);
        table_put(&shard->by_key, (struct slice){entry->bytes, key.size}, entry);
    }
    lock_release(&shard->lock);
}
