#include "base/id_map.h"

#include <stdlib.h>

enum { FIRST_CAPACITY = 64 };

static bool grow(struct id_map *map) {
    struct id_map larger = {.count = map->count, .capacity = map->capacity ? map->capacity * 2 : FIRST_CAPACITY};
    larger.slots = calloc(larger.capacity, sizeof *larger.slots);
    if (!larger.slots)
        return false;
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
