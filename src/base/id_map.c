#include "base/id_map.h"

#include <stdlib.h>

enum { FIRST_CAPACITY = 64 };

/*
 * The top bits of a product with the golden ratio spread consecutive keys evenly, so those hardly ever collide.
 * The low half is drawn from an address, so that no file can be made of keys that all do.
 */
static uint64_t multiplier_for(const void *slots) {
    const uint64_t golden = 0x9e3779b97f4a7c15;
    return (golden ^ ((uintptr_t)slots * golden) >> 32) | 1;
}

static bool grow(struct id_map *map) {
    struct id_map larger = {.count = map->count, .capacity = map->capacity ? map->capacity * 2 : FIRST_CAPACITY};
    larger.slots = calloc(larger.capacity, sizeof *larger.slots);
    if (!larger.slots)
        return false;
    larger.multiplier = multiplier_for(larger.slots);
    for (size_t i = 0; i < map->capacity; i++)
        if (map->slots[i].value)
            *id_map_slot(&larger, map->slots[i].key) = map->slots[i];
    free(map->slots);
    *map = larger;
    return true;
}

bool id_map_put(struct id_map *map, uint64_t key, uint32_t value) {
    if (map->count >= map->capacity / 2 && !grow(map))
        return false;
    struct id_slot *slot = id_map_slot(map, key);
    map->count += !slot->value;
    *slot = (struct id_slot){key, value};
    return true;
}

void id_map_free(struct id_map *map) {
    free(map->slots);
    *map = (struct id_map){0};
}
