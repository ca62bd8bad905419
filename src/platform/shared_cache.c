#include "platform/shared_cache.h"

#include <libdeflate.h>

/* The key and the value follow, so that one look-up touches one run of memory. */
struct shared_cache_entry {
    size_t key_size, value_size;
    char bytes[];
};

void shared_cache_init(struct shared_cache *cache, size_t most_bytes) {
    *cache = (struct shared_cache){.shelf_bytes = most_bytes / COUNT_OF(cache->shelves)};
    for (size_t i = 0; i < COUNT_OF(cache->shelves); i++)
        lock_init(&cache->shelves[i].lock);
}

static void empty(struct cache_shelf *shelf) {
    table_free(&shelf->by_key);
    arena_free(&shelf->arena);
    shelf->bytes = 0;
}

void shared_cache_free(struct shared_cache *cache) {
    for (size_t i = 0; i < COUNT_OF(cache->shelves); i++) {
        empty(&cache->shelves[i]);
        lock_destroy(&cache->shelves[i].lock);
    }
}

static struct cache_shelf *locked_shelf_for(struct shared_cache *cache, struct slice key) {
    struct cache_shelf *shelf = &cache->shelves[libdeflate_crc32(0, key.data, key.size) % COUNT_OF(cache->shelves)];
    lock_acquire(&shelf->lock);
    return shelf;
}

bool shared_cache_recall(struct shared_cache *cache, struct slice key, struct arena *arena, struct slice *value) {
    struct cache_shelf *shelf = locked_shelf_for(cache, key);
    const struct shared_cache_entry *entry = table_get(&shelf->by_key, key);
    if (entry)
        *value = arena_copy(arena, (struct slice){entry->bytes + entry->key_size, entry->value_size});
    lock_release(&shelf->lock);
    return entry;
}

void shared_cache_remember(struct shared_cache *cache, struct slice key, struct slice value) {
    size_t size = sizeof(struct shared_cache_entry) + key.size + value.size,
           cost = size + 3 * sizeof(struct table_slot);
    if (cost > cache->shelf_bytes || !key.size || !value.size)
        return;
    struct cache_shelf *shelf = locked_shelf_for(cache, key);
    if (shelf->bytes + cost > cache->shelf_bytes || shelf->arena.failed)
        empty(shelf);
    shelf->bytes += cost;
    struct shared_cache_entry *entry = arena_alloc(&shelf->arena, 1, size);
    if (entry) {
        *entry = (struct shared_cache_entry){key.size, value.size};
        memcpy(entry->bytes, key.data, key.size);
        memcpy(entry->bytes + key.size, value.data, value.size);
        table_put(&shelf->by_key, (struct slice){entry->bytes, key.size}, entry);
    }
    lock_release(&shelf->lock);
}
