/* -g: the call graph, drawn by Graphviz. */
#include "base/scan.h"
#include "platform/process.h"
#include "profile/dmtracedump/dmtracedump.h"

#include <inttypes.h>

enum { US_PER_MS = 1000 };

/* Graphviz reads HTML's entities in any label. */
static void add_quoted(struct buffer *out, struct slice text) {
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] == '"' || text.data[i] == '\\')
            buffer_add_byte(out, '\\');
        buffer_add_byte(out, text.data[i]);
        if (text.data[i] == '&')
            buffer_add_text(out, "amp;");
    }
}

static void add_node(struct buffer *out, const struct profile_method *method) {
    buffer_printf(out, "node%zu[label = \"[%zu] ", method->rank, method->rank);
    add_quoted(out, method->full_name.class_name);
    if (method->full_name.name.size)
        buffer_add_byte(out, '.');
    add_quoted(out, method->full_name.name);
    buffer_printf(out, " (%" PRIu64 ", %" PRIu64 ", %" PRIu64 ")\"]\n", method->inclusive / US_PER_MS,
                  method->exclusive / US_PER_MS, method->calls[OUTERMOST]);
}

/* Breadth first, from the top level. `queue` and `is_queued` have room for every rank. */
static void add_reachable(struct buffer *out, const struct profile *profile, uint64_t threshold, size_t *queue,
                          bool *is_queued) {
    size_t count = 1;
    queue[0] = profile->methods[0].rank;
    is_queued[queue[0]] = true;
    for (size_t at = 0; at < count; at++) {
        const struct profile_method *caller = profile->by_inclusive[queue[at]];
        add_node(out, caller);
        for (size_t i = 0; i < caller->callees[OUTERMOST].count; i++) {
            const struct profile_method *callee = caller->callees[OUTERMOST].items[i].other;
            if (percent(callee->inclusive, caller->inclusive) < (double)threshold)
                continue;
            buffer_printf(out, "node%zu -> node%zu\n", caller->rank, callee->rank);
            if (!is_queued[callee->rank])
                queue[count++] = callee->rank;
            is_queued[callee->rank] = true;
        }
    }
}

static bool make_source(struct buffer *out, const struct profile *profile, uint64_t threshold) {
    size_t *queue = calloc(profile->count, sizeof *queue);
    bool *is_queued = calloc(profile->count, sizeof *is_queued);
    bool has_room = queue && is_queued;
    /* dmtracedump's shape, the record, would read the brackets of <init> as markup. */
    buffer_add_text(out, "digraph g {\nnode [shape = box, height = 0.1];\n");
    if (has_room)
        add_reachable(out, profile, threshold, queue, is_queued);
    buffer_add_text(out, "}\n");
    free(queue);
    free(is_queued);
    return has_room && !out->failed;
}

static bool write_bytes(struct trace_view *view, const void *buffer) {
    buffer_add(&view->out, buffer_slice(buffer));
    return true;
}

static bool run_dot(struct child_process *dot, const char *source_path, struct unstack_error *error) {
    const char *const arguments[] = {"dot", "-Tpng", source_path, NULL};
    if (!process_run(dot, arguments, error))
        return dot->end == PROCESS_NOT_FOUND ? fail(error, UNSTACK_SYSTEM, "-g needs Graphviz, and no dot is on PATH")
                                             : false;
    struct slice remarks = slice_trim(buffer_slice(&dot->remarks));
    struct slice complaint = scan_line(&remarks);
    return dot->status == 0 || fail(error, UNSTACK_SYSTEM, "Graphviz's dot ended with status %d%s%.*s", dot->status,
                                    complaint.size ? ": " : "", SLICE_ARG(complaint));
}

static bool draw(struct trace_view *view, const char *source_path, const char *image_path) {
    struct child_process dot = {0};
    bool is_drawn = run_dot(&dot, source_path, &view->error)
                        ? view_write_file(view, image_path, write_bytes, &dot.output)
                        : fail_within(&view->error, "%s", image_path);
    process_free(&dot);
    return is_drawn;
}

/* The source lies in the draft of a file that is never committed, so an older IMAGE.dot stays as it is. */
static bool draw_from_draft(struct trace_view *view, const struct buffer *source, const char *source_path,
                            const char *image_path) {
    struct new_file file;
    if (!file_is_replaceable(source_path, &view->error) || !new_file_start(&file, source_path, &view->error))
        return fail_within(&view->error, "%s", image_path);
    view->error.code = UNSTACK_OK;
    new_file_guard(&file);
    bool is_drawn = stream_write(file.stream, source_path, buffer_slice(source), &view->error) &&
                    draw(view, buffer_text(&file.draft), image_path);
    new_file_discard(&file);
    return is_drawn;
}

bool write_graph(struct trace_view *view, const struct profile *profile, const struct graph_options *options) {
    struct buffer source = {0}, path = {0};
    /* dot would take a leading dash for an option. */
    buffer_printf(&path, "%s%s.dot", options->path[0] == '-' ? "./" : "", options->path);
    const char *source_path = buffer_text(&path);
    bool is_written = !path.failed && make_source(&source, profile, options->threshold);
    if (is_written && options->keeps_source)
        is_written =
            view_write_own_file(view, source_path, write_bytes, &source) && draw(view, source_path, options->path);
    else if (is_written)
        is_written = draw_from_draft(view, &source, source_path, options->path);
    buffer_free(&source);
    buffer_free(&path);
    return is_written;
}
