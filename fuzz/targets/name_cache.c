/* ArkGuard's nameCache.json. */
#include "formats/namecache/name_cache.h"
#include "fuzz.h"

enum { MOST_FILES = 32 };

static void ask_about(const struct json_index *cache, struct slice file) {
    static const char *const names[] = {"a", "d", "Cart.b"};
    struct unstack_error error;
    for (uint32_t i = 0; i < COUNT_OF(names); i++) {
        struct restored_name restored;
        if (name_cache_restore(cache, (struct name_query){file, 1 + 8 * i, slice_of(names[i])}, &restored, &error)) {
            fuzz_touch(restored.name);
            fuzz_touch(restored.within);
        }
    }
    fuzz_touch(name_cache_original_key(cache, file));
}

void fuzz_one(struct slice input) {
    struct json_index cache = {0};
    struct unstack_error error;
    name_cache_starts(input);
    if (name_cache_open(&cache, input, &error)) {
        fuzz_touch(name_cache_entry_package(&cache));
        for (size_t i = 0; i < cache.members.count && i < MOST_FILES; i++)
            ask_about(&cache, cache.members.items[i]->key);
    }
    json_index_close(&cache);
}
