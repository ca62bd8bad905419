/* ArkGuard's nameCache.json, asked about the files, names and lines that it holds itself. */
#include "formats/namecache/name_cache.h"

#include "base/scan.h"
#include "fuzz.h"

enum { MAX_FILES = 6, MAX_STRINGS = 32 };

static void ask(const struct json_index *cache, struct name_query query) {
    struct restored_name restored;
    struct unstack_error error;
    if (!name_cache_restore(cache, query, &restored, &error)) {
        REQUIRE(error.code != UNSTACK_NO_MEMORY);
        return;
    }
    fuzz_touch(restored.name);
    fuzz_touch(restored.within);
    if (restored.basis != NAME_ELSEWHERE)
        REQUIRE((restored.basis == NAME_BY_RANGE || restored.basis == NAME_BY_ELIMINATION) == (restored.name.size > 0));
}

static struct slice next_string(struct slice *json) {
    struct slice rest = slice_after(*json, "\"");
    *json = slice_after(rest, "\"");
    return slice_before(rest, "\"");
}

/* Each string is tried as a name, at the line where the one before it ends. The older layout has its paths inside. */
static void ask_about(const struct json_index *cache, const struct json_indexed *member) {
    struct name_query query = {member->key, 1, NO_SLICE};
    struct slice json = member->json;
    for (size_t i = 0; json.size && i < MAX_STRINGS; i++) {
        uint64_t line = 1;
        struct slice digits = slice_after_last(query.name, ":");
        scan_decimal(&digits, &line);
        query.line = (uint32_t)line;
        query.name = next_string(&json);
        ask(cache, query);
        if (slice_contains(query.name, "/")) {
            fuzz_touch(name_cache_original_key(cache, query.name, &(struct arena){0}));
            query.file = i % 2 ? query.name : slice_after(query.name, "/");
        }
    }
}

void fuzz_one(struct slice input) {
    struct json_index cache;
    struct unstack_error error;
    name_cache_starts(input);
    if (name_cache_open(&cache, input, &error)) {
        fuzz_touch(name_cache_entry_package(&cache));
        for (size_t i = 0; i < cache.members.count && i < MAX_FILES; i++)
            ask_about(&cache, cache.members.items[i]);
    }
    json_index_close(&cache);
}
