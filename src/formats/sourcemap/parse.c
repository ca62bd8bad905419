#include "base/json_in.h"
#include "base/scan.h"
#include "formats/sourcemap/source_map.h"
#include "formats/sourcemap/vlq.h"

#define invalid(...) fail(parser->error, UNSTACK_DAMAGED, __VA_ARGS__)

enum { LIMIT_SOURCE_PATH_BYTES = 64 << 20 }; /* in all, since each path repeats the root */

enum { COLUMN, SOURCE, SOURCE_LINE, SOURCE_COLUMN, NAME };

struct parser {
    struct source_map *map;
    struct unstack_error *error;
    uint32_t line_offset, column_offset; /* of the section being read */
    size_t first_source, name_count, path_bytes;
    bool is_sorted;
};

static int by_position(const void *a, const void *b) {
    const struct map_segment *one = a, *other = b;
    return one->line != other->line ? COMPARE(one->line, other->line) : COMPARE(one->column, other->column);
}

static bool is_string_or_null(const cJSON *value) {
    return cJSON_IsString(value) || cJSON_IsNull(value);
}

static bool is_string(const cJSON *value) {
    return cJSON_IsString(value);
}

static bool is_index(const cJSON *value) {
    return cJSON_IsNumber(value) && value->valuedouble >= 0 && value->valuedouble <= INT32_MAX &&
           value->valuedouble == (double)value->valueint;
}

static bool check_list(const struct parser *parser, const cJSON *map, const char *name, bool (*is_item)(const cJSON *),
                       const char *items) {
    const cJSON *item, *list = json_member(map, name);
    bool is_valid = !list || cJSON_IsArray(list);
    cJSON_ArrayForEach(item, list) is_valid &= is_item(item);
    return is_valid || invalid("\"%s\" is not a list of %s", name, items);
}

static bool check_string(const struct parser *parser, const cJSON *map, const char *name) {
    return !json_member(map, name) || is_string_or_null(json_member(map, name)) ||
           invalid("\"%s\" is not a string", name);
}

static bool check_members(const struct parser *parser, const cJSON *map) {
    const cJSON *item;
    if (!cJSON_IsString(json_member(map, "mappings")))
        return invalid("\"mappings\" is missing or not a string");
    if (!json_member(map, "sources"))
        return invalid("\"sources\" is missing");
    if (!check_list(parser, map, "sources", is_string_or_null, "strings") ||
        !check_list(parser, map, "sourcesContent", is_string_or_null, "strings") ||
        !check_list(parser, map, "names", is_string, "strings") ||
        !check_list(parser, map, "ignoreList", is_index, "indexes") || !check_string(parser, map, "sourceRoot"))
        return false;
    int source_count = cJSON_GetArraySize(json_member(map, "sources"));
    cJSON_ArrayForEach(item, json_member(map, "ignoreList")) {
        if (item->valueint >= source_count)
            return invalid("\"ignoreList\" names a source that is not there");
    }
    return true;
}

static void add_functions(struct arena *arena, struct map_source *source, const cJSON *functions) {
    const cJSON *name;
    source->function_mappings = arena_copy(arena, json_text_of(functions, "mappings"));
    cJSON_ArrayForEach(name, json_member(functions, "names")) {
        struct slice kept = arena_copy(arena, slice_of(cJSON_GetStringValue(name)));
        ARENA_PUSH(arena, &source->function_names, kept);
    }
}

static bool add_sources(struct parser *parser, const cJSON *map) {
    struct arena *arena = &parser->map->arena;
    struct slice root = json_text_of(map, "sourceRoot");
    const cJSON *item, *functions = cJSON_GetArrayItem(json_member(map, "x_facebook_sources"), 0);
    parser->first_source = parser->map->sources.count;
    cJSON_ArrayForEach(item, json_member(map, "sources")) {
        struct slice path = slice_of(cJSON_GetStringValue(item));
        bool stands_alone = !root.size || !path.size || slice_starts(path, "/") || slice_contains(path, "://");
        parser->path_bytes += path.size + (stands_alone ? 0 : root.size);
        if (parser->path_bytes > LIMIT_SOURCE_PATH_BYTES)
            return fail(parser->error, UNSTACK_LIMIT, "the paths of the map's sources take more than %d MiB",
                        LIMIT_SOURCE_PATH_BYTES >> 20);
        struct map_source source = {.path = stands_alone ? arena_copy(arena, path)
                                                         : arena_printf(arena, "%s%s%s", root.data,
                                                                        slice_ends(root, "/") ? "" : "/", path.data)};
        add_functions(arena, &source, cJSON_GetArrayItem(functions, 0));
        functions = functions ? functions->next : NULL;
        ARENA_PUSH(arena, &parser->map->sources, source);
    }
    return !arena->failed || fail_no_memory(parser->error);
}

/* Adds one segment's steps to `state`, and returns what is wrong with the result, or NULL. */
static const char *step(const struct parser *parser, int64_t *state, const int64_t *steps, size_t count) {
    if (count != 1 && count != 4 && count != 5)
        return "a segment has neither 1, 4 nor 5 fields";
    for (size_t i = 0; i < count; i++) {
        state[i] += steps[i];
        if (state[i] < 0 || state[i] > INT32_MAX)
            return "a position or an index is negative or too large";
    }
    if (count > SOURCE && (size_t)state[SOURCE] >= parser->map->sources.count - parser->first_source)
        return "a segment names a source that is not there";
    return count > NAME && (size_t)state[NAME] >= parser->name_count ? "a segment has a name that is not there" : NULL;
}

static bool add_segment(struct parser *parser, uint32_t line, const int64_t *state, bool has_source) {
    struct source_map *map = parser->map;
    struct map_segment segment = {line + parser->line_offset,
                                  (uint32_t)state[COLUMN] + (line ? 0 : parser->column_offset),
                                  has_source ? (uint32_t)((size_t)state[SOURCE] + parser->first_source) : NO_SOURCE,
                                  (uint32_t)state[SOURCE_LINE], (uint32_t)state[SOURCE_COLUMN]};
    if (map->segments.count && by_position(&map->segments.items[map->segments.count - 1], &segment) > 0)
        parser->is_sorted = false;
    return ARRAY_PUSH(&map->segments, segment) || fail_no_memory(parser->error);
}

static bool add_segments(struct parser *parser, struct slice mappings) {
    struct cursor cursor = cursor_over(mappings);
    int64_t state[VLQ_MOST_FIELDS] = {0}, steps[VLQ_MOST_FIELDS];
    for (uint32_t line = 0, separator = ';'; separator; separator = cursor_u8(&cursor), line += separator == ';') {
        size_t count;
        const char *fault = vlq_read_segment(&cursor, steps, &count);
        if (separator == ';')
            state[COLUMN] = 0;
        bool is_empty_line = !fault && count == 0 && separator == ';' && vlq_peek(cursor) != ',';
        if (is_empty_line)
            continue;
        fault = fault ? fault : step(parser, state, steps, count);
        if (fault)
            return invalid("in \"mappings\", for generated line %u: %s", line + 1, fault);
        if (!add_segment(parser, line, state, count > 1))
            return false;
    }
    return true;
}

static bool check_header(const struct parser *parser, const cJSON *map) {
    if (!cJSON_IsObject(map))
        return invalid("a map is missing or not an object");
    const cJSON *version = json_member(map, "version");
    return ((is_index(version) && version->valueint == 3) || invalid("\"version\" is not the number 3")) &&
           check_string(parser, map, "file");
}

static bool add_plain_map(struct parser *parser, const cJSON *map) {
    parser->name_count = (size_t)cJSON_GetArraySize(json_member(map, "names"));
    return check_members(parser, map) && add_sources(parser, map) &&
           add_segments(parser, json_text_of(map, "mappings"));
}

static bool add_section(struct parser *parser, const cJSON *section, bool is_first) {
    const cJSON *offset = json_member(section, "offset"), *map = json_member(section, "map");
    if (!is_index(json_member(offset, "line")) || !is_index(json_member(offset, "column")))
        return invalid("its \"offset\" needs a number for \"line\" and for \"column\"");
    struct map_segment previous = {.line = parser->line_offset, .column = parser->column_offset};
    struct map_segment start = {(uint32_t)json_count_of(offset, "line"), (uint32_t)json_count_of(offset, "column"),
                                NO_SOURCE, 0, 0};
    size_t count = parser->map->segments.count;
    if (!is_first &&
        (by_position(&previous, &start) >= 0 || by_position(&parser->map->segments.items[count - 1], &start) > 0))
        return invalid("it overlaps the section before it, or comes out of order");
    parser->line_offset = start.line;
    parser->column_offset = start.column;
    /* This ends the last segment of the section before. */
    return (ARRAY_PUSH(&parser->map->segments, start) || fail_no_memory(parser->error)) && check_header(parser, map) &&
           add_plain_map(parser, map);
}

static bool add_map(struct parser *parser, const cJSON *map) {
    const cJSON *section, *sections = json_member(map, "sections");
    size_t number = 0;
    if (!check_header(parser, map))
        return false;
    if (!sections)
        return add_plain_map(parser, map);
    if (!cJSON_IsArray(sections) || json_member(map, "mappings"))
        return invalid("an index map needs a list of \"sections\", and no \"mappings\"");
    cJSON_ArrayForEach(section, sections) {
        if (!add_section(parser, section, number++ == 0))
            return fail_within(parser->error, "section %zu", number);
    }
    return true;
}

/* A section's own first segment may share the position of the mark that starts it, and must win. */
static int by_position_then_source(const void *a, const void *b) {
    int order = by_position(a, b);
    return order ? order
                 : COMPARE(((const struct map_segment *)a)->source + 1, ((const struct map_segment *)b)->source + 1);
}

static bool fill(struct source_map *map, const cJSON *json, struct unstack_error *error) {
    struct parser parser = {.map = map, .error = error, .is_sorted = true};
    if (!add_map(&parser, json))
        return error->code == UNSTACK_DAMAGED ? fail_within(error, "invalid source map") : false;
    if (!parser.is_sorted)
        ARRAY_SORT(&map->segments, by_position_then_source);
    map->file = arena_copy(&map->arena, json_text_of(json, "file"));
    map->entry_package = arena_copy(&map->arena, json_text_of(json, "entry-package-info"));
    map->package = arena_copy(&map->arena, json_text_of(json, "package-info"));
    return !map->arena.failed || fail_no_memory(error);
}

struct source_map *source_map_parse(struct slice json, struct unstack_error *error) {
    /* The standard lets a server put this line first, so that the map cannot be run as a script. */
    if (slice_starts(json, ")]}'"))
        scan_line(&json);
    cJSON *parsed = json_parse(json, error);
    struct source_map *map = parsed ? calloc(1, sizeof *map) : NULL;
    bool done = parsed && (map ? fill(map, parsed, error) : fail_no_memory(error));
    cJSON_Delete(parsed);
    if (done)
        return map;
    source_map_free(map);
    return NULL;
}

void source_map_free(struct source_map *map) {
    if (!map)
        return;
    free(map->segments.items);
    arena_free(&map->arena);
    free(map);
}
