/* The rules by which events move a thread's clocks and its stack. The first pass and every replay share them. */
#ifndef PROFILE_STACK_H
#define PROFILE_STACK_H

#include "profile/events.h"
#include "profile/replay.h"

enum {
    EVENT_BATCH = 512,
    NS_PER_US = 1000,
    MAX_STEP_BACK_US = 1000000, /* more than this is a wrap of the clock */
    MAX_MISSING_EXITS = 256,    /* above the call that an exit closes */
};

typedef ARRAY_OF(uint64_t) id_list;

static inline size_t events_read(struct event_reader *reader, struct trace_event *events) {
    const struct trace *trace = reader->trace;
    size_t count = (trace->layout == LAYOUT_RECORDS ? records_read : packets_read)(reader, events, EVENT_BATCH);
    if (trace->progress.on_events && !reader->is_quiet)
        trace->progress.on_events(trace->progress.context, count);
    return count;
}

/*
 * Moves *at past unused events, and returns how many events of one thread follow; 0 at the end.
 * A pass looks the thread up once for them all.
 */
static inline size_t next_run(const struct trace_event *events, size_t count, size_t *at) {
    while (*at < count && events[*at].action == ACTION_UNUSED)
        ++*at;
    size_t end = *at;
    while (end < count && events[end].thread_id == events[*at].thread_id && events[end].action != ACTION_UNUSED)
        end++;
    return end - *at;
}

/* The file's unit of time, in nanoseconds. */
static inline uint64_t time_unit(const struct trace *trace) {
    return trace->is_in_nanoseconds ? 1 : NS_PER_US;
}

/* The time of a thread's next event, which never goes back. All three are in the file's unit. */
static inline uint64_t time_after(uint64_t unit, uint64_t now, uint64_t stored) {
    if (unit == 1)
        return stored > now ? stored : now;
    uint32_t step = (uint32_t)(stored - now);
    return UNLIKELY(step > UINT32_MAX - MAX_STEP_BACK_US) ? now : now + step;
}

/*
 * How many calls an exit closes: its own, and any above it whose exits are missing. 0 if its method is not running.
 * `running` holds the IDs of the `count` calls that it can reach, the innermost last.
 */
static inline size_t calls_closed_by(const uint64_t *running, size_t count, uint64_t method_id) {
    size_t reach = count < MAX_MISSING_EXITS ? count : MAX_MISSING_EXITS;
    for (size_t closed = 1; closed <= reach; closed++)
        if (running[count - closed] == method_id || method_id == METHOD_ON_TOP)
            return closed;
    return 0;
}

#endif
