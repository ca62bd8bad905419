/* unstack trace export: the formats that other viewers read. */
#include "formats/json/writer.h"
#include "profile/outline.h"
#include "profile/tree.h"
#include "profile/views/view.h"

#include <inttypes.h>

/* Folded stacks */

struct export_folder {
    struct trace_job *job;
    struct buffer path;
    size_t depth;
    bool has_cut_stack;
};

static void push_frame(struct buffer *path, struct slice name) {
    size_t start = path->size;
    buffer_add_inert(path, name);
    for (size_t i = start; i < path->size; i++)
        if (path->data[i] == ';')
            path->data[i] = ':';
}

static bool fold(void *context, const struct tree_node *node, bool is_leaving) {
    struct export_folder *folder = context;
    size_t depth = is_leaving ? folder->depth-- : ++folder->depth;
    if (depth > MAX_REPEATED_FRAMES) {
        folder->has_cut_stack = true;
        return true;
    }
    if (is_leaving) {
        folder->path.size = slice_before_last(buffer_slice(&folder->path), ";").size;
        return true;
    }
    buffer_add_byte(&folder->path, ';');
    push_frame(&folder->path, folder->job->input.trace.methods.items[node->method].name);
    uint64_t time = microseconds(depth == MAX_REPEATED_FRAMES ? node->cost.total : node->cost.self);
    if (time) {
        buffer_add(&folder->job->out, buffer_slice(&folder->path));
        buffer_add_byte(&folder->job->out, ' ');
        buffer_add_decimal(&folder->job->out, time);
        buffer_add_byte(&folder->job->out, '\n');
    }
    return !folder->path.failed && job_drain(folder->job);
}

static bool write_folded(struct trace_job *job, const void *unused) {
    (void)unused;
    struct call_tree tree;
    struct export_folder folder = {.job = job};
    bool is_ok = tree_build(&tree, &job->input.selection);
    for (size_t i = 0; is_ok && i < tree.thread_count; i++) {
        folder.path.size = 0;
        push_frame(&folder.path, job->input.trace.threads.items[i].name);
        buffer_add_text(&folder.path, job_doubt(job));
        is_ok = tree_walk(&tree, i, fold, &folder);
    }
    if (is_ok && folder.has_cut_stack)
        sink_remark(&job->sink,
                    "%s: stacks are cut at the limit of %d frames, and the last has the time of those beneath",
                    job->input.trace.path, MAX_REPEATED_FRAMES);
    buffer_free(&folder.path);
    tree_free(&tree);
    return is_ok;
}

/* Both JSON formats count in microseconds, and take fractions. */
static void add_time(struct buffer *out, const char *name, uint64_t ns) {
    json_number(out, name, ns / 1000);
    if (ns % 1000)
        buffer_printf(out, ".%03u", (unsigned)(ns % 1000));
}

/* speedscope: a profile of events for each thread, and then the frames that they name */

struct export_scope {
    struct trace_job *job;
    struct id_map frame_numbers; /* by method, from 1 */
    ARRAY_OF(uint32_t) frames;
    bool is_in_profile;
    uint64_t end;
};

static void open_profile(struct export_scope *scope, size_t thread, uint64_t start) {
    struct buffer *out = &scope->job->out;
    struct buffer name = {0};
    const struct trace_thread *owner = &scope->job->input.trace.threads.items[thread];
    buffer_printf(&name, "%.*s (%" PRIu32 ", %s clock)%s", SLICE_ARG(owner->name), owner->id,
                  clock_name(scope->job->input.selection.clock), job_doubt(scope->job));
    json_open(out, NULL, '{');
    buffer_add_text(out, "\"type\":\"evented\",\"unit\":\"microseconds\"");
    json_string(out, "name", buffer_slice(&name));
    add_time(out, "startValue", start);
    json_open(out, "events", '[');
    out->failed |= name.failed;
    buffer_free(&name);
    scope->is_in_profile = true;
}

static bool add_scope_event(struct export_scope *scope, const char *type, uint64_t frame, uint64_t time) {
    struct buffer *out = &scope->job->out;
    json_open(out, NULL, '{');
    json_raw(out, "type", type);
    json_number(out, "frame", frame);
    add_time(out, "at", time);
    json_close(out, '}');
    scope->end = time;
    return job_drain(scope->job);
}

static bool scope_enter(void *context, size_t thread, struct call *call) {
    struct export_scope *scope = context;
    if (!scope->is_in_profile)
        open_profile(scope, thread, call->start);
    if (!id_map_get(&scope->frame_numbers, call->method) &&
        !(ARRAY_PUSH(&scope->frames, call->method) &&
          id_map_put(&scope->frame_numbers, call->method, (uint32_t)scope->frames.count)))
        return false;
    call->mark = id_map_get(&scope->frame_numbers, call->method) - 1;
    return add_scope_event(scope, "\"O\"", call->mark, call->start);
}

static bool scope_leave(void *context, size_t thread, const struct call *call) {
    (void)thread;
    return add_scope_event(context, "\"C\"", call->mark, call->start + call->duration);
}

static bool add_profile(struct export_scope *scope, size_t thread) {
    scope->is_in_profile = false;
    if (!replay(&scope->job->input.selection, thread, (struct call_listener){scope_enter, scope_leave, scope}))
        return false;
    if (scope->is_in_profile) {
        json_close(&scope->job->out, ']');
        add_time(&scope->job->out, "endValue", scope->end);
        json_close(&scope->job->out, '}');
    }
    return true;
}

static bool write_speedscope(struct trace_job *job, const void *unused) {
    (void)unused;
    const struct trace *trace = &job->input.trace;
    struct export_scope scope = {.job = job};
    bool is_ok = true;
    buffer_add_text(&job->out, "{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\"");
    json_string(&job->out, "name", path_name(slice_of(trace->path)));
    json_open(&job->out, "profiles", '[');
    for (size_t i = 0; is_ok && i < trace->threads.count; i++)
        is_ok = !job->input.selection.has_thread[i] || add_profile(&scope, i);
    buffer_add_text(&job->out, "],\"shared\":{\"frames\":[");
    for (size_t i = 0; i < scope.frames.count; i++) {
        json_open(&job->out, NULL, '{');
        json_string(&job->out, "name", trace->methods.items[scope.frames.items[i]].name);
        json_close(&job->out, '}');
    }
    buffer_add_text(&job->out, "]}}\n");
    id_map_free(&scope.frame_numbers);
    free(scope.frames.items);
    return is_ok;
}

/* Chrome's trace events */

struct track {
    struct trace_job *job;
    const struct trace_thread *thread;
    bool is_named;
};

static void open_track_event(const struct track *track, const char *phase, struct slice name) {
    struct buffer *out = &track->job->out;
    json_open(out, NULL, '{');
    json_raw(out, "ph", phase);
    json_string(out, "name", name);
    json_number(out, "pid", track->job->input.trace.pid ? track->job->input.trace.pid : 1);
    json_number(out, "tid", track->thread->id);
}

static bool add_slice(void *context, const struct call *call) {
    struct track *track = context;
    struct buffer *out = &track->job->out;
    if (!track->is_named) {
        open_track_event(track, "\"M\"", slice_of("thread_name"));
        json_open(out, "args", '{');
        struct buffer name = {0};
        buffer_add(&name, track->thread->name);
        buffer_add_text(&name, job_doubt(track->job));
        json_string(out, "name", buffer_slice(&name));
        buffer_add_text(out, "}}");
        out->failed |= name.failed;
        buffer_free(&name);
        track->is_named = true;
    }
    open_track_event(track, "\"X\"", track->job->input.trace.methods.items[call->method].name);
    add_time(out, "ts", call->start);
    add_time(out, "dur", call->duration);
    if (call->end != CALL_RETURNED)
        json_raw(out, "args", call->end == CALL_THREW ? "{\"end\":\"threw\"}" : "{\"end\":\"unfinished\"}");
    json_close(out, '}');
    return job_drain(track->job);
}

static bool write_chrome(struct trace_job *job, const void *unused) {
    (void)unused;
    buffer_add_text(&job->out, "{\"traceEvents\":[");
    for (size_t i = 0; i < job->input.trace.threads.count; i++) {
        struct track track = {.job = job, .thread = &job->input.trace.threads.items[i]};
        if (job->input.selection.has_thread[i] && !outline_thread(&job->input.selection, i, add_slice, &track))
            return false;
    }
    buffer_printf(&job->out, "],\"otherData\":{\"clock\":\"%s\"}}\n", clock_name(job->input.selection.clock));
    return true;
}

bool trace_export(struct trace_job *job) {
    static bool (*const writers[])(struct trace_job *, const void *) = {
        [EXPORT_FOLDED] = write_folded, [EXPORT_SPEEDSCOPE] = write_speedscope, [EXPORT_CHROME] = write_chrome};
    const struct trace_arguments *arguments = job->arguments;
    if (arguments->format == EXPORT_FOLDED && !arguments->has_clock)
        sink_remark(&job->sink, "the figures are microseconds of %s time", clock_name(job->input.selection.clock));
    return arguments->output ? job_write_file(job, arguments->output, writers[arguments->format], NULL)
                             : writers[arguments->format](job, NULL);
}
