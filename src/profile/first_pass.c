/* The first pass over a trace's events: what each later pass must know before it starts. */
#include "profile/stack.h"
#include "profile/tables.h"

/* A sampler logs all the changes to a stack under one time. A coarse clock makes only short bursts of equal times. */
enum { SAMPLE_BURST = 6, MIN_SAMPLED_EVENTS = 50 };

/* A shorter gap between a thread's events is read through, which keeps its ranges few. */
enum { RANGE_GAP_BYTES = 16 * 1024 };

/* Times here are in the file's unit. */
struct thread_pass {
    id_list stack;
    uint64_t first_wall, now[TRACE_CLOCKS];
    uint64_t burst; /* events at the latest time */
};

struct first_pass {
    struct trace *trace;
    ARRAY_OF(struct thread_pass) threads;
    uint64_t latest;                         /* wall time of any thread */
    uint64_t later_events, events_in_bursts; /* after a thread's first moment, when its whole stack is logged */
};

/* A thread may start after the wall clock has wrapped, which only the other threads can tell. */
static void start_thread(const struct first_pass *pass, size_t index, const struct trace_event *event) {
    const uint64_t wrap = (uint64_t)UINT32_MAX + 1;
    struct trace_thread *thread = &pass->trace->threads.items[index];
    uint64_t *now = pass->threads.items[index].now;
    memcpy(now, event->time, sizeof event->time);
    if (!pass->trace->is_in_nanoseconds && pass->latest / wrap > now[TRACE_WALL] / wrap)
        now[TRACE_WALL] += pass->latest / wrap * wrap;
    pass->threads.items[index].first_wall = now[TRACE_WALL];
    for (size_t clock = 0; clock < TRACE_CLOCKS; clock++)
        thread->first[clock] = now[clock] * time_unit(pass->trace);
}

static void take_times(struct first_pass *pass, size_t index, const struct trace_event *events, size_t count) {
    const uint64_t unit = time_unit(pass->trace);
    struct thread_pass *state = &pass->threads.items[index];
    uint64_t wall = state->now[TRACE_WALL];
    uint64_t cpu = state->now[TRACE_CPU];
    uint64_t burst = state->burst;
    uint64_t later_events = count;
    for (size_t i = 0; i < count; i++) {
        uint64_t before = wall;
        wall = time_after(unit, wall, events[i].time[TRACE_WALL]);
        cpu = time_after(unit, cpu, events[i].time[TRACE_CPU]);
        burst = wall == before ? burst + 1 : 1;
        if (UNLIKELY(wall == state->first_wall))
            later_events--;
        else if (UNLIKELY(burst >= SAMPLE_BURST))
            pass->events_in_bursts += burst == SAMPLE_BURST ? SAMPLE_BURST : 1;
    }
    state->now[TRACE_WALL] = wall;
    state->now[TRACE_CPU] = cpu;
    state->burst = burst;
    pass->later_events += later_events;
    pass->latest = wall > pass->latest ? wall : pass->latest;
    for (size_t clock = 0; clock < TRACE_CLOCKS; clock++)
        pass->trace->threads.items[index].last[clock] = state->now[clock] * unit;
}

static bool take_action(struct first_pass *pass, size_t index, const struct trace_event *event) {
    struct trace *trace = pass->trace;
    id_list *stack = &pass->threads.items[index].stack;
    if (event->action == ACTION_ENTER)
        return tables_method(trace, event->method_id) && ARRAY_PUSH(stack, event->method_id);
    if (!stack->count) {
        uint32_t number = tables_method(trace, event->method_id);
        return number && ARENA_PUSH(&trace->arena, &trace->threads.items[index].running, number - 1);
    }
    size_t closed = calls_closed_by(stack->items, stack->count, event->method_id);
    stack->count -= closed;
    trace->stray_exits += !closed;
    trace->has_deep_stray_exit |= !closed && stack->count > MAX_MISSING_EXITS;
    return true;
}

/*
 * Takes events while each enters a known method or leaves the innermost, and returns how many it took.
 * Which of the two comes next is a coin toss, so nothing here branches on it.
 */
static size_t take_plain_actions(id_list *stack, const struct trace *trace, const struct trace_event *events,
                                 size_t count) {
    size_t depth = stack->count;
    size_t taken = 0;
    for (const size_t room = stack->capacity; taken < count && depth && depth < room; taken++) {
        uint64_t id = events[taken].method_id;
        uint64_t is_entry = events[taken].action == ACTION_ENTER;
        uint64_t difference = (stack->items[depth - 1] ^ id) & (is_entry - 1);
        if (difference || !trace_method_number(trace, id))
            break;
        stack->items[depth] = id;
        depth += 2 * is_entry - 1;
    }
    stack->count = depth;
    return taken;
}

static bool take_actions(struct first_pass *pass, size_t index, const struct trace_event *events, size_t count) {
    id_list *stack = &pass->threads.items[index].stack;
    for (size_t i = 0; i < count; i++) {
        i += take_plain_actions(stack, pass->trace, events + i, count - i);
        if (i < count && !take_action(pass, index, &events[i]))
            return false;
    }
    return true;
}

static bool note_range(struct arena *arena, struct trace_thread *thread, struct event_range run) {
    struct event_range *latest = thread->ranges.count ? &thread->ranges.items[thread->ranges.count - 1] : NULL;
    if (!latest || run.first - latest->last > RANGE_GAP_BYTES)
        return ARENA_PUSH(arena, &thread->ranges, run);
    latest->last = run.last;
    return true;
}

static bool take_run(struct first_pass *pass, const struct trace_event *events, size_t count) {
    uint32_t number = tables_thread(pass->trace, events->thread_id);
    if (!number)
        return false;
    while (pass->threads.count < number)
        if (!ARRAY_PUSH(&pass->threads, (struct thread_pass){0}))
            return false;
    struct trace_thread *thread = &pass->trace->threads.items[number - 1];
    if (!thread->events)
        start_thread(pass, number - 1, events);
    thread->events += count;
    pass->trace->events += count;
    take_times(pass, number - 1, events, count);
    return note_range(&pass->trace->arena, thread,
                      (struct event_range){events->position, events[count - 1].position}) &&
           take_actions(pass, number - 1, events, count);
}

bool replay_first_pass(struct trace *trace) {
    struct first_pass pass = {.trace = trace};
    struct event_reader reader = {.trace = trace, .cursor = cursor_at(trace->bytes, trace->events_at)};
    struct trace_event events[EVENT_BATCH];
    bool is_ok = true;
    for (size_t count; is_ok && (count = events_read(&reader, events)) > 0;)
        for (size_t at = 0, run; is_ok && (run = next_run(events, count, &at)) > 0; at += run)
            is_ok = take_run(&pass, &events[at], run);
    trace->may_hide_wraps |= !trace->is_in_nanoseconds && pass.latest > UINT32_MAX;
    trace->looks_sampled = !trace->has_every_call && pass.later_events >= MIN_SAMPLED_EVENTS &&
                           pass.events_in_bursts > pass.later_events / 2;
    for (size_t i = 0; i < pass.threads.count; i++)
        free(pass.threads.items[i].stack.items);
    free(pass.threads.items);
    return is_ok;
}
