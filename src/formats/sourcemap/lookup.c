#include "formats/sourcemap/source_map.h"
#include "formats/sourcemap/vlq.h"

/* How many segments start at or before the position. */
static size_t count_up_to(const struct source_map *map, uint32_t line, uint32_t column) {
    size_t low = 0, high = map->segments.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        const struct map_segment *segment = &map->segments.items[middle];
        if (segment->line < line || (segment->line == line && segment->column <= column))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct map_segment *source_map_segment_at(const struct source_map *map, uint32_t line, uint32_t column) {
    size_t count = count_up_to(map, line, column);
    return count && map->segments.items[count - 1].line == line ? &map->segments.items[count - 1] : NULL;
}

const struct map_segment *source_map_find(const struct source_map *map, uint32_t line, uint32_t column) {
    const struct map_segment *segment = source_map_segment_at(map, line, column);
    return segment && segment->source != NO_SOURCE ? segment : NULL;
}

const struct map_segment *source_map_find_nearest(const struct source_map *map, uint32_t line, uint32_t column) {
    const struct map_segment *all = map->segments.items;
    size_t before = count_up_to(map, line, column), after = before;
    while (before > 0 && all[before - 1].source == NO_SOURCE)
        before--;
    while (after < map->segments.count && all[after].source == NO_SOURCE)
        after++;
    if (before && all[before - 1].line == line)
        return &all[before - 1];
    if (after == map->segments.count)
        return NULL;
    return all[after].line == line ? &all[after] : before ? &all[before - 1] : NULL;
}

const struct map_segment *source_map_end_of_line(const struct source_map *map, const struct map_segment *segment) {
    const struct map_segment *last = segment, *end = map->segments.items + map->segments.count;
    for (const struct map_segment *next = segment; next < end && next->line == segment->line; next++)
        if (next->source == segment->source && next->source_line == segment->source_line)
            last = next;
    return last;
}

/* Each entry is a step in column, name and line, and starts a run of source that belongs to one function. */
struct slice source_map_function(const struct source_map *map, const struct map_segment *segment) {
    const struct map_source *source = &map->sources.items[segment->source];
    struct cursor cursor = cursor_over(source->function_mappings);
    struct slice function = NO_SLICE;
    for (int64_t line = 0, column = 0, name = 0; cursor_left(&cursor);) {
        int64_t steps[VLQ_MOST_FIELDS] = {0};
        size_t count;
        if (vlq_read_segment(&cursor, steps, &count))
            return NO_SLICE;
        column += steps[0];
        name += steps[1];
        line += steps[2];
        if (line > segment->source_line || (line == segment->source_line && column > segment->source_column))
            break;
        if (count)
            function = (uint64_t)name < source->function_names.count ? source->function_names.items[name] : NO_SLICE;
        if (cursor_u8(&cursor) == ';')
            column = 0;
    }
    return function;
}
