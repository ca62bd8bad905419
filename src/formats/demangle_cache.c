#include "formats/demangle_cache.h"

#include "formats/bounds.h"
#include "formats/demangle.h"

#include <libdeflate.h>

void demangle_cache_init(struct demangle_cache *cache) {
    *cache = (struct demangle_cache){0};
    for (size_t i = 0; i < COUNT_OF(cache->shelves); i++)
        lock_init(&cache->shelves[i].lock);
}

static void empty(struct demangle_shelf *shelf) {
    table_free(&shelf->by_name);
    arena_free(&shelf->arena);
    shelf->bytes = 0;
}

void demangle_cache_free(struct demangle_cache *cache) {
    for (size_t i = 0; i < COUNT_OF(cache->shelves); i++) {
        empty(&cache->shelves[i]);
        lock_destroy(&cache->shelves[i].lock);
    }
}

static bool recall(struct demangle_shelf *shelf, struct slice name, struct arena *arena, struct slice *readable) {
    lock_acquire(&shelf->lock);
    const struct slice *known = table_get(&shelf->by_name, name);
    if (known)
        *readable = arena_copy(arena, *known);
    lock_release(&shelf->lock);
    return known;
}

/* Without memory for it, the name is just not remembered. */
static void remember(struct demangle_shelf *shelf, size_t room, struct slice name, struct slice readable) {
    size_t bytes = name.size + readable.size + 3 * sizeof(struct table_slot);
    if (bytes > room)
        return;
    lock_acquire(&shelf->lock);
    if (shelf->bytes + bytes > room || shelf->arena.failed)
        empty(shelf);
    shelf->bytes += bytes;
    struct slice key = arena_copy(&shelf->arena, name), copy = arena_copy(&shelf->arena, readable);
    struct slice *value = ARENA_NEW(&shelf->arena, struct slice, 1);
    if (value && !shelf->arena.failed) {
        *value = copy;
        table_put(&shelf->by_name, key, value);
    }
    lock_release(&shelf->lock);
}

struct slice demangle_cached(struct demangle_cache *cache, struct slice name, struct arena *arena) {
    if (!is_mangled(name))
        return arena_copy(arena, name);
    size_t shelf_count = COUNT_OF(cache->shelves);
    struct demangle_shelf *shelf = &cache->shelves[libdeflate_crc32(0, name.data, name.size) % shelf_count];
    struct slice readable;
    if (recall(shelf, name, arena, &readable))
        return readable;
    /* A copy, because the name may lie in a file that is changing, and a wrong pair would outlast that file. */
    name = arena_copy(arena, name);
    struct buffer text = {0};
    demangle(name, &text);
    readable = arena_copy(arena, buffer_slice(&text));
    arena->failed |= text.failed;
    buffer_free(&text);
    if (!arena->failed)
        remember(shelf, (size_t)LIMIT_DEMANGLE_CACHE_BYTES / shelf_count, name, readable);
    return readable;
}
