#include "base/array.h"

void *array_grow(struct arena *arena, void *items, size_t *capacity, size_t item_size) {
    /* An arena may hold a list for each of many frames, and most of those have one item. */
    size_t wanted = *capacity ? *capacity * 2 : arena ? 1 : 8;
    if (wanted > SIZE_MAX / 2 / item_size)
        return items;
    void *moved = arena ? arena_alloc(arena, wanted, item_size) : realloc(items, wanted * item_size);
    if (!moved)
        return items;
    if (arena && items)
        memcpy(moved, items, *capacity * item_size);
    *capacity = wanted;
    return moved;
}
