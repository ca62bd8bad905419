/* A hash table from 64-bit numbers to 32-bit ones other than 0. A zeroed one is empty. */
#ifndef BASE_ID_MAP_H
#define BASE_ID_MAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct id_slot {
    uint64_t key;
    uint32_t value; /* 0 in a free slot */
};

struct id_map {
    struct id_slot *slots;
    size_t count, capacity;
    uint64_t multiplier;
};

/* The key's slot, or the free one where it would go. The map's capacity must not be 0. */
static inline struct id_slot *id_map_slot(const struct id_map *map, uint64_t key) {
    size_t at = (size_t)((key * map->multiplier) >> (__builtin_clzll(map->capacity) + 1));
    while (map->slots[at & (map->capacity - 1)].value && map->slots[at & (map->capacity - 1)].key != key)
        at++;
    return &map->slots[at & (map->capacity - 1)];
}

/* One key for two numbers. */
static inline uint64_t id_pair(uint32_t first, uint32_t second) {
    return (uint64_t)first << 32 | second;
}

/* 0 if the key is not there. */
static inline uint32_t id_map_get(const struct id_map *map, uint64_t key) {
    return map->capacity ? id_map_slot(map, key)->value : 0;
}

/* Adds or replaces. False when out of memory. */
bool id_map_put(struct id_map *map, uint64_t key, uint32_t value);

void id_map_free(struct id_map *map);

#endif
