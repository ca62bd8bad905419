/* Source maps: plain, of sections, and hvigor's merged ones. */
#include "formats/sourcemap/merged_map.h"
#include "fuzz.h"

enum { MAX_FILES = 16, MAX_POSITIONS = 32 };

static bool is_at_or_before(const struct map_segment *segment, uint32_t line, uint32_t column) {
    return segment->line < line || (segment->line == line && segment->column <= column);
}

static void look_up(const struct source_map *map, uint32_t line, uint32_t column) {
    const struct map_segment *exact = source_map_find(map, line, column);
    const struct map_segment *near = source_map_find_nearest(map, line, column);
    REQUIRE(!exact || (exact->line == line && exact->column <= column));
    REQUIRE(!exact || exact->source == NO_SOURCE || exact == near);
    if (!near)
        return;
    REQUIRE(near->line <= line && near->source < map->sources.count);
    fuzz_touch(map->sources.items[near->source].path);
    fuzz_touch(source_map_function(map, near));
    const struct map_segment *last = source_map_end_of_line(map, near);
    REQUIRE(last >= near && last->source == near->source && last->source_line == near->source_line);
}

static void explore(const struct source_map *map) {
    const struct map_segment *segments = map->segments.items;
    fuzz_touch(map->file);
    fuzz_touch(map->entry_package);
    fuzz_touch(map->package);
    for (size_t i = 1; i < map->segments.count; i++)
        REQUIRE(is_at_or_before(&segments[i - 1], segments[i].line, segments[i].column));
    look_up(map, 0, 0);
    look_up(map, UINT32_MAX, UINT32_MAX);
    for (size_t i = 0; i < map->segments.count; i += 1 + map->segments.count / MAX_POSITIONS) {
        look_up(map, segments[i].line, segments[i].column);
        look_up(map, segments[i].line + 1, 0);
    }
}

static void explore_merged(struct slice input) {
    struct json_index merged;
    struct unstack_error error;
    bool is_open = merged_map_open(&merged, input, &error);
    for (size_t i = 0; is_open && i < merged.members.count && i < MAX_FILES; i++) {
        struct slice key = merged.members.items[i]->key;
        const struct source_map *map;
        if (merged_map_get(&merged, key, &map, &error)) {
            REQUIRE(map);
            explore(map);
        }
        REQUIRE(!slice_contains(key, "|") || merged_map_other_version(&merged, key).size);
    }
    json_index_close(&merged);
}

void fuzz_one(struct slice input) {
    struct unstack_error error;
    merged_map_starts(input);
    explore_merged(input);
    struct source_map *map = source_map_parse(input, &error);
    REQUIRE(map || error.code != UNSTACK_NO_MEMORY);
    if (map)
        explore(map);
    source_map_free(map);
}
