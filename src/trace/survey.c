/* The first pass over a trace's events: what each later pass must know before it starts. */
#include "trace/stack.h"
#include "trace/tables.h"

/* A sampler logs all the changes to a stack under one time. A coarse clock makes only short runs of equal times. */
enum { SAMPLE_RUN = 6, LEAST_SAMPLED_EVENTS = 50 };

struct thread_survey {
    call_list stack;
    uint64_t run; /* events at the latest time */
};

struct survey {
    struct trace *trace;
    ARRAY_OF(struct thread_survey) threads;
    uint64_t latest;                       /* wall time of any thread */
    uint64_t later_events, events_in_runs; /* after a thread's first moment, when its whole stack is logged */
};

/* A thread may start after the wall clock has wrapped, which only the other threads can tell. */
static void start_thread(const struct survey *survey, struct trace_thread *thread, const struct trace_event *event) {
    const uint64_t wrap = ((uint64_t)UINT32_MAX + 1) * NS_PER_US;
    bool wraps = !survey->trace->is_in_nanoseconds;
    for (size_t clock = 0; clock < TRACE_CLOCKS; clock++)
        thread->first[clock] = event->time[clock] * (wraps ? NS_PER_US : 1);
    uint64_t *wall = &thread->first[TRACE_WALL];
    if (wraps && survey->latest / wrap > *wall / wrap)
        *wall += survey->latest / wrap * wrap;
    memcpy(thread->last, thread->first, sizeof thread->last);
    thread->first_position = event->position;
}

static void take_time(struct survey *survey, size_t index, const struct trace_event *event) {
    struct trace_thread *thread = &survey->trace->threads.items[index];
    if (thread->events++ == 0)
        start_thread(survey, thread, event);
    uint64_t before = thread->last[TRACE_WALL];
    for (size_t clock = 0; clock < TRACE_CLOCKS; clock++)
        thread->last[clock] = time_after(survey->trace, thread->last[clock], event->time[clock]);
    thread->last_position = event->position;

    uint64_t now = thread->last[TRACE_WALL];
    survey->latest = now > survey->latest ? now : survey->latest;
    if (now == thread->first[TRACE_WALL])
        return;
    uint64_t *run = &survey->threads.items[index].run;
    *run = now == before ? *run + 1 : 1;
    survey->later_events++;
    if (*run >= SAMPLE_RUN)
        survey->events_in_runs += *run == SAMPLE_RUN ? SAMPLE_RUN : 1;
}

static bool take_action(struct survey *survey, size_t index, const struct trace_event *event) {
    struct trace *trace = survey->trace;
    call_list *stack = &survey->threads.items[index].stack;
    if (event->action == ACTION_ENTER)
        return (id_map_get(&trace->method_ids, event->method_id) || tables_method(trace, event->method_id)) &&
               ARRAY_PUSH(stack, (struct call){.method_id = event->method_id});
    if (!stack->count) {
        uint32_t number = tables_method(trace, event->method_id);
        return number && ARENA_PUSH(&trace->arena, &trace->threads.items[index].running, number - 1);
    }
    size_t closed = calls_closed_by(stack, 0, event->method_id);
    stack->count -= closed;
    trace->stray_exits += !closed;
    return true;
}

static bool take_event(struct survey *survey, const struct trace_event *event) {
    if (event->action == ACTION_UNUSED)
        return true;
    uint32_t number = id_map_get(&survey->trace->thread_ids, event->thread_id);
    number = number ? number : tables_thread(survey->trace, event->thread_id);
    if (!number)
        return false;
    while (survey->threads.count < number)
        if (!ARRAY_PUSH(&survey->threads, (struct thread_survey){0}))
            return false;
    survey->trace->events++;
    take_time(survey, number - 1, event);
    return take_action(survey, number - 1, event);
}

bool replay_survey(struct trace *trace) {
    struct survey survey = {.trace = trace};
    struct event_reader reader = {.trace = trace, .cursor = cursor_at(trace->bytes, trace->events_at)};
    struct trace_event events[EVENT_BATCH];
    bool is_ok = true;
    for (size_t count; is_ok && (count = events_read(&reader, events)) > 0;)
        for (size_t i = 0; is_ok && i < count; i++)
            is_ok = take_event(&survey, &events[i]);
    trace->looks_sampled =
        survey.later_events >= LEAST_SAMPLED_EVENTS && survey.events_in_runs > survey.later_events / 2;
    for (size_t i = 0; i < survey.threads.count; i++)
        free(survey.threads.items[i].stack.items);
    free(survey.threads.items);
    return is_ok;
}
