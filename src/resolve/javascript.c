/* JavaScript frames, through ECMA-426 source maps. */
#include "resolve/outcome.h"

/* React Native's crash reports give a position and no file. */
#define DEFAULT_BUNDLE "index.android.bundle"

/* A URL's query and fragment are no part of the file's name. */
static struct slice script_path(const struct frame *frame) {
    struct slice path = slice_before(slice_before(slice_before(frame->place.file, "?"), "#"), "//&");
    return path.size ? path : slice_of(DEFAULT_BUNDLE);
}

static bool is_engines_own(struct slice path) {
    static const char *const starts[] = {"node:", "internal/", "InternalBytecode.js", "<anonymous>", "eval at ", NULL};
    return slice_any(path, slice_starts, starts);
}

static size_t shared_ending(struct slice a, struct slice b) {
    size_t size = 0;
    while (size < a.size && size < b.size && a.data[a.size - size - 1] == b.data[b.size - size - 1])
        size++;
    return size;
}

/* 0 if the map is not this script's. Among maps of one name, the one that shares more of the script's folders wins. */
static size_t rank_of(const struct document *map, struct slice path) {
    enum { BY_GUESS = 1, BY_FILE_MEMBER, BY_NAME };
    struct slice script = slice_before_last(map->path, ".map"), name = path_name(path);
    if (slice_equal(path_name(script), name)) {
        size_t folders = 0;
        for (size_t i = 0, size = shared_ending(script, path); i < size; i++)
            folders += path.data[path.size - i - 1] == '/';
        bool is_dependency = slice_contains(script, "node_modules/") && !slice_contains(path, "node_modules/");
        return is_dependency && !map->was_named ? 0 : BY_NAME + 2 * folders + map->was_named;
    }
    if (slice_equal(path_name(map->js_map->file), name))
        return BY_FILE_MEMBER;
    /* Metro writes no "file", and people rename its map. An app has one bundle. */
    return map->js_map->file.size == 0 && slice_ends(name, "bundle") ? BY_GUESS : 0;
}

static struct outcome look_up(const struct resolver *resolver, const struct source_map *map,
                              const struct frame *frame) {
    const struct printed_place *place = &frame->place;
    const struct map_segment *segment = source_map_find(map, place->line - 1, place->column - (place->column > 0));
    if (!segment)
        return (struct outcome){.status = STATUS_UNMAPPED,
                                .reason = slice_of("the map has no source for this position")};
    struct slice function = source_map_function(map, segment);
    struct source_frame source = {.function = function.size ? function : place->function,
                                  .file = map->sources.items[segment->source].path,
                                  .line = segment->source_line + 1,
                                  .column = segment->source_column + 1};
    return (struct outcome){.status = STATUS_RESOLVED, .chain = chain_of(resolver, source)};
}

static void resolve_frame(const struct resolver *resolver, const struct documents *maps, struct frame *frame) {
    struct report *report = resolver->report;
    struct slice path = script_path(frame), name = path_name(path);
    ranked_list ranked = {0};
    for (size_t i = 0; i < maps->found.count; i++) {
        struct ranked_document map = {maps->found.items[i], rank_of(maps->found.items[i], path)};
        if (map.rank)
            ARENA_PUSH(&report->arena, &ranked, map);
    }
    document_list best = best_ranked(report, &ranked);
    if (best.count == 0) {
        struct slice wanted = arena_printf(&report->arena, "%.*s.map", SLICE_ARG(name));
        frame_lacks_file(resolver, frame, maps, name, wanted,
                         "pass the source map of the very bundle that ran with -s");
        return;
    }
    for (size_t i = 0; i < best.count; i++)
        frame_add_outcome(report, frame, look_up(resolver, best.items[i]->js_map, frame));
    frame_join_document(report, frame, best.items[0]);
    frame_settle(report, frame,
                 best.count > 1 ? list_documents(report, "several maps are for this script", best.items, best.count)
                                : NO_SLICE,
                 NO_SLICE);
    const struct source_chain *found = &frame->source;
    frame->in_app &= found->count == 0 || !slice_contains(found->frames[0].file, "node_modules/");
}

bool resolve_javascript(const struct resolver *resolver) {
    const struct report *report = resolver->report;
    struct documents maps = {0};
    struct document_query query = {.kind = DOCUMENT_JS_MAP};
    bool is_current = true;
    for (size_t i = 0; i < report->frames.count; i++) {
        struct frame *frame = report->frames.items[i];
        if (frame->kind != FRAME_JS)
            continue;
        struct slice path = script_path(frame);
        frame->in_app = is_app_name(resolver, path, !is_engines_own(path));
        if (is_engines_own(path)) {
            frame_take_as_printed(resolver, frame);
            continue;
        }
        if (!query.script.size || !slice_equal(query.script, path_name(path))) {
            is_current &= documents_are_current(&maps);
            note_set_aside(resolver->report, &maps);
            documents_release(&maps);
            query.script = path_name(path);
            symbols_find_documents(resolver->symbols, resolver->report, query, &maps);
        }
        resolve_frame(resolver, &maps, frame);
    }
    is_current &= documents_are_current(&maps);
    note_set_aside(resolver->report, &maps);
    documents_release(&maps);
    return is_current;
}
