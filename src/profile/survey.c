/* The first pass over a trace's events: what each later pass must know before it starts. */
#include "profile/stack.h"
#include "profile/tables.h"

/* A sampler logs all the changes to a stack under one time. A coarse clock makes only short bursts of equal times. */
enum { SAMPLE_BURST = 6, MIN_SAMPLED_EVENTS = 50 };

/* A shorter gap between a thread's events is read through, which keeps its stretches few. */
enum { STRETCH_GAP_BYTES = 16 * 1024 };

/* Times here are in the file's unit. */
struct thread_survey {
    id_list stack;
    uint64_t first_wall, now[TRACE_CLOCKS];
    uint64_t burst; /* events at the latest time */
};

struct survey {
    struct trace *trace;
    ARRAY_OF(struct thread_survey) threads;
    uint64_t latest;                         /* wall time of any thread */
    uint64_t later_events, events_in_bursts; /* after a thread's first moment, when its whole stack is logged */
};

/* A thread may start after the wall clock has wrapped, which only the other threads can tell. */
static void start_thread(const struct survey *survey, size_t index, const struct trace_event *event) {
    const uint64_t wrap = (uint64_t)UINT32_MAX + 1;
    struct trace_thread *thread = &survey->trace->threads.items[index];
    uint64_t *now = survey->threads.items[index].now;
    memcpy(now, event->time, sizeof event->time);
    if (!survey->trace->is_in_nanoseconds && survey->latest / wrap > now[TRACE_WALL] / wrap)
        now[TRACE_WALL] += survey->latest / wrap * wrap;
    survey->threads.items[index].first_wall = now[TRACE_WALL];
    for (size_t clock = 0; clock < TRACE_CLOCKS; clock++)
        thread->first[clock] = now[clock] * time_unit(survey->trace);
}

static void take_times(struct survey *survey, size_t index, const struct trace_event *events, size_t count) {
    const uint64_t unit = time_unit(survey->trace);
    struct thread_survey *state = &survey->threads.items[index];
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
            survey->events_in_bursts += burst == SAMPLE_BURST ? SAMPLE_BURST : 1;
    }
    state->now[TRACE_WALL] = wall;
    state->now[TRACE_CPU] = cpu;
    state->burst = burst;
    survey->later_events += later_events;
    survey->latest = wall > survey->latest ? wall : survey->latest;
    for (size_t clock = 0; clock < TRACE_CLOCKS; clock++)
        survey->trace->threads.items[index].last[clock] = state->now[clock] * unit;
}

static bool take_action(struct survey *survey, size_t index, const struct trace_event *event) {
    struct trace *trace = survey->trace;
    id_list *stack = &survey->threads.items[index].stack;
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

static bool take_actions(struct survey *survey, size_t index, const struct trace_event *events, size_t count) {
    id_list *stack = &survey->threads.items[index].stack;
    for (size_t i = 0; i < count; i++) {
        i += take_plain_actions(stack, survey->trace, events + i, count - i);
        if (i < count && !take_action(survey, index, &events[i]))
            return false;
    }
    return true;
}

static bool note_stretch(struct arena *arena, struct trace_thread *thread, struct stretch run) {
    struct stretch *latest = thread->stretches.count ? &thread->stretches.items[thread->stretches.count - 1] : NULL;
    if (!latest || run.first - latest->last > STRETCH_GAP_BYTES)
        return ARENA_PUSH(arena, &thread->stretches, run);
    latest->last = run.last;
    return true;
}

static bool take_run(struct survey *survey, const struct trace_event *events, size_t count) {
    uint32_t number = tables_thread(survey->trace, events->thread_id);
    if (!number)
        return false;
    while (survey->threads.count < number)
        if (!ARRAY_PUSH(&survey->threads, (struct thread_survey){0}))
            return false;
    struct trace_thread *thread = &survey->trace->threads.items[number - 1];
    if (!thread->events)
        start_thread(survey, number - 1, events);
    thread->events += count;
    survey->trace->events += count;
    take_times(survey, number - 1, events, count);
    return note_stretch(&survey->trace->arena, thread,
                        (struct stretch){events->position, events[count - 1].position}) &&
           take_actions(survey, number - 1, events, count);
}

bool replay_survey(struct trace *trace) {
    struct survey survey = {.trace = trace};
    struct event_reader reader = {.trace = trace, .cursor = cursor_at(trace->bytes, trace->events_at)};
    struct trace_event events[EVENT_BATCH];
    bool is_ok = true;
    for (size_t count; is_ok && (count = events_read(&reader, events)) > 0;)
        for (size_t at = 0, run; is_ok && (run = next_run(events, count, &at)) > 0; at += run)
            is_ok = take_run(&survey, &events[at], run);
    trace->may_hide_wraps |= !trace->is_in_nanoseconds && survey.latest > UINT32_MAX;
    trace->looks_sampled = !trace->has_every_call && survey.later_events >= MIN_SAMPLED_EVENTS &&
                           survey.events_in_bursts > survey.later_events / 2;
    for (size_t i = 0; i < survey.threads.count; i++)
        free(survey.threads.items[i].stack.items);
    free(survey.threads.items);
    return is_ok;
}
