/* -o: the threads, then a line for each event in the file's order. */
#include "base/scan.h"
#include "cli/compat/dmtracedump.h"
#include "trace/stack.h"

#include <inttypes.h>

enum { FIRST_DEPTH = 2, MOST_DOTS = 10000, THREAD_WIDTH = 2, TIME_WIDTH = 8, LONGEST_HEAD = 64, SHORT_COPY = 64 };

struct listed_thread {
    uint64_t id;
    struct slice name;
    size_t place;
};

typedef ARRAY_OF(struct listed_thread) thread_list;

struct thread_state {
    int64_t depth;            /* from FIRST_DEPTH */
    ARRAY_OF(uint64_t) stack; /* only where exits do not name their methods */
};

struct dump {
    struct trace_job *job;
    const struct trace *trace;
    void (*add_foreign)(struct buffer *out, struct slice text);
    struct slice *labels;         /* by method: the end of its lines */
    struct thread_state *threads; /* by index plus 1 */
    struct arena arena;
};

/* A buffered file's table is shown as it stands, with its repeats and without the threads that it leaves out. */
static void list_table(struct dump *dump, thread_list *list) {
    struct slice text = slice_after(slice_first(dump->trace->bytes, dump->trace->events_at), "\n*threads\n");
    while (text.size && !slice_starts(text, "*")) {
        struct listed_thread thread = {.name = scan_line(&text), .place = list->count};
        if (scan_decimal(&thread.name, &thread.id) && scan_text(&thread.name, "\t"))
            (void)ARENA_PUSH(&dump->arena, list, thread);
    }
}

static void list_known(struct dump *dump, thread_list *list) {
    for (size_t i = 0; i < dump->trace->threads.count; i++) {
        const struct trace_thread *thread = &dump->trace->threads.items[i];
        (void)ARENA_PUSH(&dump->arena, list, (struct listed_thread){thread->id, thread->name, i});
    }
}

static int by_id(const void *left, const void *right) {
    const struct listed_thread *a = left, *b = right;
    return a->id != b->id ? larger_first(b->id, a->id) : larger_first(b->place, a->place);
}

static void add_heading(struct dump *dump) {
    struct buffer *out = &dump->job->out;
    thread_list list = {0};
    (slice_starts(dump->trace->bytes, "*version") ? list_table : list_known)(dump, &list);
    ARRAY_SORT(&list, by_id);
    buffer_printf(out, "VERSION: %u\nThreads (%zu):\n", dump->trace->version, list.count);
    for (size_t i = 0; i < list.count; i++) {
        buffer_printf(out, "%2" PRIu64 " ", list.items[i].id);
        dump->add_foreign(out, list.items[i].name);
        buffer_add_byte(out, '\n');
    }
    buffer_add_text(out, "Trace (threadID action usecs class.method signature):\n");
}

static void make_labels(struct dump *dump) {
    struct buffer spelt = {0}, label = {0};
    for (size_t i = 0; i < dump->trace->methods.count; i++) {
        if (!dump->trace->methods.items[i].fields.size)
            continue;
        spelt.size = label.size = 0;
        add_spelling(&spelt, spelling_of(&dump->trace->methods.items[i]));
        dump->add_foreign(&label, buffer_slice(&spelt));
        buffer_add_byte(&label, '\n');
        dump->labels[i] = arena_copy(&dump->arena, buffer_slice(&label));
    }
    dump->arena.failed |= spelt.failed || label.failed;
    buffer_free(&spelt);
    buffer_free(&label);
}

/* Padded on the left. printf() would take most of the command's time. */
static inline char *put_number(char *at, uint64_t number, size_t width) {
    memset(at, ' ', TIME_WIDTH);
    uint64_t limit = 1;
    for (size_t i = 0; i < width; i++)
        limit *= 10;
    for (uint64_t rest = number / limit; rest; rest /= 10)
        width++;
    char *digit = at + width;
    do
        *--digit = (char)('0' + number % 10);
    while (number /= 10);
    return at + width;
}

/* A fill of a fixed size needs no call. */
static inline char *put_depth(char *at, int64_t depth) {
    *at++ = (char)(depth < 0 ? '-' : depth > MOST_DOTS ? '+' : ' ');
    size_t dots = depth < 0 ? 0 : depth > MOST_DOTS ? MOST_DOTS : (size_t)depth;
    memset(at, '.', SHORT_COPY);
    if (dots > SHORT_COPY)
        memset(at, '.', dots);
    return at + dots;
}

static uint64_t method_by_stack(struct dump *dump, struct thread_state *thread, const struct trace_event *event) {
    if (event->action == ACTION_ENTER)
        (void)ARENA_PUSH(&dump->arena, &thread->stack, event->method_id);
    else if (event->action != ACTION_UNUSED && thread->stack.count)
        return thread->stack.items[--thread->stack.count];
    return event->method_id;
}

static void add_label(struct dump *dump, uint64_t id) {
    uint32_t number = id_map_get(&dump->trace->method_ids, id);
    if (number && dump->labels[number - 1].size)
        buffer_add(&dump->job->out, dump->labels[number - 1]);
    else
        buffer_printf(&dump->job->out, "???.??? methodId: %#" PRIx64 "\n", id);
}

static void add_event(struct dump *dump, const struct trace_event *event) {
    static const char actions[][8] = {" ent  ", " xit  ", " unr  ", " ???  "};
    const struct trace *trace = dump->trace;
    struct buffer *out = &dump->job->out;
    if (!buffer_reserve(out, LONGEST_HEAD + MOST_DOTS))
        return;
    struct thread_state *thread = &dump->threads[id_map_get(&trace->thread_ids, event->thread_id)];
    uint64_t time = event->time[dump->job->input.selection.clock];
    thread->depth += event->action == ACTION_ENTER;

    char *at = put_number(out->data + out->size, event->thread_id, THREAD_WIDTH);
    memcpy(at, actions[event->action], sizeof actions[0]);
    at = put_number(at + strlen(" ent  "), trace->is_in_nanoseconds ? time / NS_PER_US : time, TIME_WIDTH);
    out->size = (size_t)(put_depth(at, FIRST_DEPTH + thread->depth) - out->data);
    add_label(dump, trace->layout == LAYOUT_TICKS ? method_by_stack(dump, thread, event) : event->method_id);
    thread->depth -= event->action != ACTION_ENTER;
}

static bool add_events(struct dump *dump) {
    struct event_reader reader = {.trace = dump->trace,
                                  .cursor = cursor_at(dump->trace->bytes, dump->trace->events_at)};
    struct trace_event events[EVENT_BATCH];
    for (size_t count; !dump->arena.failed && (count = events_read(&reader, events)) > 0;) {
        for (size_t i = 0; i < count; i++)
            add_event(dump, &events[i]);
        if (!job_drain(dump->job))
            return false;
    }
    return !dump->arena.failed;
}

bool write_event_dump(struct trace_job *job) {
    struct dump dump = {.job = job, .trace = &job->input.trace};
    dump.add_foreign = stream_is_terminal(job->stream) ? buffer_add_inert : buffer_add;
    dump.labels = calloc(dump.trace->methods.count + 1, sizeof *dump.labels);
    dump.threads = calloc(dump.trace->threads.count + 1, sizeof *dump.threads);
    bool is_written = false;
    if (dump.labels && dump.threads) {
        make_labels(&dump);
        add_heading(&dump);
        is_written = add_events(&dump);
    }
    free(dump.labels);
    free(dump.threads);
    arena_free(&dump.arena);
    return is_written;
}
