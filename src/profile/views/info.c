/* unstack trace info: the format, the threads, and what is missing. */
#include "formats/json/writer.h"
#include "profile/sums.h"
#include "profile/views/view.h"

#include <inttypes.h>

enum { TIME_WIDTH = 13 };

static const char *clocks_of(const struct trace *trace) {
    if (trace->has_clock[TRACE_WALL])
        return trace->has_clock[TRACE_CPU] ? "dual" : "wall";
    return "thread-cpu";
}

static uint64_t duration_of(const struct trace *trace) {
    uint64_t duration = 0;
    for (size_t i = 0; i < trace->threads.count; i++)
        if (trace->threads.items[i].last[trace_main_clock(trace)] > duration)
            duration = trace->threads.items[i].last[trace_main_clock(trace)];
    return duration;
}

static bool count_call(void *context, size_t thread, struct call *call) {
    (void)call;
    ((struct cost *)context)[thread].calls++;
    return true;
}

static bool count_time(void *context, size_t thread, const struct call *call) {
    ((struct cost *)context)[thread].total += call->depth ? 0 : call->duration;
    return true;
}

static void add_json_note(void *context, const char *note) {
    json_string(context, NULL, slice_of(note));
}

static void add_json(struct trace_view *view, const struct cost *costs) {
    const struct trace *trace = &view->input.trace;
    struct buffer *out = &view->out;
    json_open(out, NULL, '{');
    json_number(out, "version", trace->version);
    json_bool(out, "streaming", trace->is_streaming);
    json_string(out, "clock", slice_of(clocks_of(trace)));
    json_number(out, "events", trace->events);
    json_bool(out, "overflowed", trace->has_overflowed);
    json_bool(out, "cut", trace->is_cut);
    json_bool(out, "looks_sampled", trace->looks_sampled);
    json_bool(out, "verified", !trace->has_unverified_names);
    json_open(out, "notes", '[');
    trace_notes(trace, add_json_note, out);
    json_close(out, ']');
    json_open(out, "threads", '[');
    for (size_t i = 0; i < trace->threads.count; i++) {
        if (!view->input.selection.has_thread[i] && view->arguments->filter.threads.count)
            continue;
        json_open(out, NULL, '{');
        json_number(out, "id", trace->threads.items[i].id);
        json_string(out, "name", trace->threads.items[i].name);
        json_number(out, "events", trace->threads.items[i].events);
        json_number(out, "calls", costs[i].calls);
        json_close(out, '}');
    }
    json_close(out, ']');
    json_close(out, '}');
    buffer_add_byte(out, '\n');
}

static void add_text_note(void *context, const char *note) {
    buffer_printf(context, "Note:     %s\n", note);
}

static void add_summary(struct buffer *out, const struct trace *trace) {
    size_t busy = 0;
    for (size_t i = 0; i < trace->threads.count; i++)
        busy += trace->threads.items[i].events > 0;
    buffer_printf(out, "Format:   version %u, %s\nClock:    %s\n", trace->version,
                  trace->is_streaming ? "streaming" : "buffered", clocks_of(trace));
    if (trace->pid)
        buffer_printf(out, "Process:  %" PRIu64 "\n", trace->pid);
    buffer_add_text(out, "Span:     ");
    add_milliseconds(out, duration_of(trace), 0);
    buffer_printf(out, " ms of %s time\nEvents:   %" PRIu64 "\nMethods:  %zu\nThreads:  %zu, of which %zu ran\n",
                  clock_name(trace_main_clock(trace)), trace->events, trace->methods.count, trace->threads.count, busy);
    trace_notes(trace, add_text_note, out);
}

static void add_text(struct trace_view *view, const struct cost *costs) {
    const struct trace *trace = &view->input.trace;
    add_summary(&view->out, trace);
    buffer_printf(&view->out, "\n%8s %10s %10s %9s ms  name\n", "thread", "events", "calls",
                  clock_name(view->input.selection.clock));
    for (size_t i = 0; i < trace->threads.count; i++) {
        const struct trace_thread *thread = &trace->threads.items[i];
        if (!view->input.selection.has_thread[i])
            continue;
        buffer_printf(&view->out, "%8" PRIu32 " %10" PRIu64 " %10" PRIu64, thread->id, thread->events, costs[i].calls);
        add_milliseconds(&view->out, costs[i].total, TIME_WIDTH);
        buffer_add_text(&view->out, "  ");
        buffer_add_inert(&view->out, thread->name);
        buffer_add_byte(&view->out, '\n');
    }
}

bool view_info(struct trace_view *view) {
    struct cost *costs = calloc(view->input.trace.threads.count + 1, sizeof *costs);
    bool is_ok =
        costs && replay(&view->input.selection, ALL_THREADS, (struct call_listener){count_call, count_time, costs});
    if (is_ok)
        (view->arguments->is_json ? add_json : add_text)(view, costs);
    free(costs);
    return is_ok;
}
