/* -o: the threads, then a line for each event in the file's order. */
#include "base/scan.h"
#include "profile/dmtracedump/dmtracedump.h"
#include "profile/stack.h"

#include <inttypes.h>
#include <stdio.h>

enum { FIRST_DEPTH = 2, MAX_DOTS = 10000, OUTPUT_BYTES = 1 << 16 };

/* Times are written four digits at a time. */
enum { GROUP_DIGITS = 4, GROUP_LIMIT = 10000, TIME_WIDTH = 2 * GROUP_DIGITS, TIME_LIMIT = GROUP_LIMIT * GROUP_LIMIT };

/*
 * A copy of a fixed size takes a few instructions and no call, so each part of a line is copied with whatever follows
 * it, and the next part overwrites the excess. These are the sizes, and the room that a line needs beside its label.
 */
enum { HEAD_COPY = 16, DOTS_COPY = 64, LABEL_COPY = 128, LINE_ROOM = 64 + MAX_DOTS + LABEL_COPY };

struct listed_thread {
    uint64_t id;
    struct slice name;
    size_t place;
};

typedef ARRAY_OF(struct listed_thread) thread_list;

struct thread_state {
    char heads[ACTION_MASK + 1][HEAD_COPY]; /* by action: the start of its lines */
    size_t head_size;
    int64_t depth;
    ARRAY_OF(uint64_t) stack; /* only where exits do not name their methods */
};

struct digit_groups {
    char after_spaces[GROUP_LIMIT][GROUP_DIGITS], after_zeros[GROUP_LIMIT][GROUP_DIGITS];
};

struct dump {
    struct trace_view *view;
    const struct trace *trace;
    void (*add_foreign)(struct buffer *out, struct slice text);
    struct digit_groups *digits;

    /* A label is the end of a method's lines. It is stored after its size, and the map gives the place of its text. */
    struct buffer labels;
    struct id_map label_places;
    size_t longest_label;

    ARRAY_OF(struct thread_state) threads;
    struct id_map thread_numbers;
    struct arena arena;
};

/* The heading */

/* A buffered file's table is shown as it stands, with its repeats and without the threads that it leaves out. */
static void list_table(struct dump *dump, thread_list *list) {
    struct slice text = slice_after(slice_first(dump->trace->bytes, dump->trace->events_at), "\n*threads\n");
    while (text.size && !slice_starts(text, "*")) {
        struct listed_thread thread = {.name = slice_before(text, "\n"), .place = list->count};
        text = slice_after(text, "\n");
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
    return a->id != b->id ? COMPARE(a->id, b->id) : COMPARE(a->place, b->place);
}

static void add_heading(struct dump *dump) {
    struct buffer *out = &dump->view->out;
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

/* Text that is made once, for many lines. These return 0 or NULL when out of memory. */

static struct digit_groups *make_digit_groups(struct arena *arena) {
    struct digit_groups *digits = ARENA_NEW(arena, struct digit_groups, 1);
    for (unsigned number = 0; digits && number < GROUP_LIMIT; number++)
        for (unsigned place = GROUP_DIGITS, rest = number; place-- > 0; rest /= 10) {
            char digit = (char)('0' + rest % 10);
            digits->after_zeros[number][place] = digit;
            digits->after_spaces[number][place] = (char)(rest || place == GROUP_DIGITS - 1 ? digit : ' ');
        }
    return digits;
}

static void add_label_text(struct dump *dump, uint64_t id) {
    uint32_t number = id_map_get(&dump->trace->method_ids, id);
    if (!number || !dump->trace->methods.items[number - 1].fields.size) {
        buffer_printf(&dump->labels, "???.??? methodId: %#" PRIx64 "\n", id);
        return;
    }
    struct buffer name = {0};
    add_method_name(&name, method_name_of(&dump->trace->methods.items[number - 1]));
    dump->add_foreign(&dump->labels, buffer_slice(&name));
    buffer_add_byte(&dump->labels, '\n');
    dump->labels.failed |= name.failed;
    buffer_free(&name);
}

static uint32_t make_label(struct dump *dump, uint64_t id) {
    struct buffer *labels = &dump->labels;
    uint32_t size = 0;
    buffer_add_uint(labels, size, sizeof size);
    size_t place = labels->size;
    add_label_text(dump, id);
    if (!buffer_reserve(labels, LABEL_COPY) || labels->failed || labels->size > UINT32_MAX)
        return 0;
    size = (uint32_t)(labels->size - place);
    memcpy(labels->data + place - sizeof size, &size, sizeof size);
    dump->longest_label = size > dump->longest_label ? size : dump->longest_label;
    return id_map_put(&dump->label_places, id, (uint32_t)place) ? (uint32_t)place : 0;
}

static uint32_t make_thread(struct dump *dump, uint32_t id) {
    static const char actions[ACTION_MASK + 1][4] = {"ent", "xit", "unr", "???"};
    struct thread_state thread = {.depth = FIRST_DEPTH};
    for (size_t action = 0; action < COUNT_OF(actions); action++) {
        char head[HEAD_COPY + 1] = {0};
        thread.head_size = (size_t)snprintf(head, sizeof head, "%2" PRIu32 " %.3s  ", id, actions[action]);
        memcpy(thread.heads[action], head, HEAD_COPY);
    }
    if (!ARENA_PUSH(&dump->arena, &dump->threads, thread))
        return 0;
    uint32_t number = (uint32_t)dump->threads.count;
    return id_map_put(&dump->thread_numbers, id, number) ? number : 0;
}

/* The parts of a line. Each returns its end. */

static char *put_long_time(char *at, const struct digit_groups *digits, uint64_t time) {
    uint64_t groups[3] = {0};
    size_t count = 0;
    for (uint64_t rest = time / TIME_LIMIT; rest; rest /= GROUP_LIMIT)
        groups[count++] = rest % GROUP_LIMIT;
    for (size_t place = 0; place < GROUP_DIGITS; place++) {
        *at = digits->after_spaces[groups[count - 1]][place];
        at += *at != ' ';
    }
    for (; count > 1; count--, at += GROUP_DIGITS)
        memcpy(at, digits->after_zeros[groups[count - 2]], GROUP_DIGITS);
    memcpy(at, digits->after_zeros[time / GROUP_LIMIT % GROUP_LIMIT], GROUP_DIGITS);
    memcpy(at + GROUP_DIGITS, digits->after_zeros[time % GROUP_LIMIT], GROUP_DIGITS);
    return at + TIME_WIDTH;
}

static inline char *put_time(char *at, const struct digit_groups *digits, uint64_t time) {
    if (UNLIKELY(time >= TIME_LIMIT))
        return put_long_time(at, digits, time);
    uint32_t high = (uint32_t)time / GROUP_LIMIT, low = (uint32_t)time % GROUP_LIMIT;
    memcpy(at, high ? digits->after_spaces[high] : "    ", GROUP_DIGITS);
    memcpy(at + GROUP_DIGITS, high ? digits->after_zeros[low] : digits->after_spaces[low], GROUP_DIGITS);
    return at + TIME_WIDTH;
}

static inline char *put_depth(char *at, int64_t depth) {
    if (UNLIKELY(depth < 0 || depth > DOTS_COPY)) {
        size_t dots = depth < 0 ? 0 : depth > MAX_DOTS ? MAX_DOTS : (size_t)depth;
        *at = (char)(depth < 0 ? '-' : depth > MAX_DOTS ? '+' : ' ');
        memset(at + 1, '.', dots);
        return at + 1 + dots;
    }
    *at = ' ';
    memset(at + 1, '.', DOTS_COPY);
    return at + 1 + depth;
}

static inline char *put_label(char *at, const char *label) {
    uint32_t size;
    memcpy(&size, label - sizeof size, sizeof size);
    memcpy(at, label, LABEL_COPY);
    if (UNLIKELY(size > LABEL_COPY))
        memcpy(at, label, size);
    return at + size;
}

/* Events */

/* What an event's line is made of. */
struct event_line {
    uint32_t thread, label_place;
};

static uint64_t method_by_stack(struct dump *dump, struct thread_state *thread, const struct trace_event *event) {
    if (event->action == ACTION_ENTER)
        (void)ARENA_PUSH(&dump->arena, &thread->stack, event->method_id);
    else if (event->action != ACTION_UNUSED && thread->stack.count)
        return thread->stack.items[--thread->stack.count];
    return event->method_id;
}

/* A pass of its own, so that the processor waits for many labels at once. */
static bool look_up_lines(struct dump *dump, const struct trace_event *events, size_t count, struct event_line *lines) {
    const bool are_exits_nameless = dump->trace->layout == LAYOUT_TICKS;
    uint32_t number = 0;
    for (size_t i = 0; i < count; i++) {
        const struct trace_event *event = &events[i];
        if (i == 0 || event->thread_id != events[i - 1].thread_id) {
            number = id_map_get(&dump->thread_numbers, event->thread_id);
            number = number ? number : make_thread(dump, event->thread_id);
            if (!number)
                return false;
        }
        uint64_t id =
            are_exits_nameless ? method_by_stack(dump, &dump->threads.items[number - 1], event) : event->method_id;
        uint32_t place = id_map_get(&dump->label_places, id);
        place = place ? place : make_label(dump, id);
        if (!place)
            return false;
        __builtin_prefetch(dump->labels.data + place);
        __builtin_prefetch(dump->labels.data + place + LABEL_COPY / 2);
        lines[i] = (struct event_line){number - 1, place};
    }
    return !dump->arena.failed;
}

/* Stops once OUTPUT_BYTES are there, and returns how many lines it wrote. The output has room for a line more. */
static size_t put_lines(struct dump *dump, const struct trace_event *events, const struct event_line *lines,
                        size_t count) {
    struct buffer *out = &dump->view->out;
    const enum trace_clock clock = dump->view->input.selection.clock;
    const bool is_in_nanoseconds = dump->trace->is_in_nanoseconds;
    const struct digit_groups *digits = dump->digits;
    const char *labels = dump->labels.data, *full = out->data + OUTPUT_BYTES;
    struct thread_state *threads = dump->threads.items;
    char *at = out->data + out->size;
    size_t done = 0;
    for (; done < count && at < full; done++) {
        struct thread_state *thread = &threads[lines[done].thread];
        const enum trace_action action = events[done].action;
        const uint64_t time = events[done].time[clock];
        const int64_t depth = thread->depth + (action == ACTION_ENTER);
        thread->depth = depth - (action != ACTION_ENTER);
        memcpy(at, thread->heads[action], HEAD_COPY);
        at = put_time(at + thread->head_size, digits, is_in_nanoseconds ? time / NS_PER_US : time);
        at = put_label(put_depth(at, depth), labels + lines[done].label_place);
    }
    out->size = (size_t)(at - out->data);
    return done;
}

static bool add_batch(struct dump *dump, const struct trace_event *events, size_t count) {
    struct event_line lines[EVENT_BATCH];
    if (!look_up_lines(dump, events, count, lines))
        return false;
    struct buffer *out = &dump->view->out;
    for (size_t done = 0; done < count; done += put_lines(dump, events + done, lines + done, count - done))
        if ((out->size >= OUTPUT_BYTES && !view_flush(dump->view)) ||
            !buffer_reserve(out, OUTPUT_BYTES + LINE_ROOM + dump->longest_label))
            return false;
    return true;
}

static bool add_events(struct dump *dump) {
    struct event_reader reader = {.trace = dump->trace,
                                  .cursor = cursor_at(dump->trace->bytes, dump->trace->events_at)};
    struct trace_event events[EVENT_BATCH];
    for (size_t count; (count = events_read(&reader, events)) > 0;)
        if (!add_batch(dump, events, count))
            return false;
    return true;
}

bool write_event_dump(struct trace_view *view) {
    struct dump dump = {.view = view, .trace = &view->input.trace};
    dump.add_foreign = stream_is_terminal(view->sink.stream) ? buffer_add_inert : buffer_add;
    dump.digits = make_digit_groups(&dump.arena);
    add_heading(&dump);
    bool is_written = dump.digits && !dump.arena.failed && add_events(&dump);
    id_map_free(&dump.label_places);
    id_map_free(&dump.thread_numbers);
    buffer_free(&dump.labels);
    arena_free(&dump.arena);
    return is_written;
}
