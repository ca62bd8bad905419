/* The rules by which events move a thread's clocks and its stack. The survey and every replay share them. */
#ifndef TRACE_STACK_H
#define TRACE_STACK_H

#include "trace/events.h"
#include "trace/replay.h"

enum {
    EVENT_BATCH = 512,
    NS_PER_US = 1000,
    LONGEST_STEP_BACK_US = 1000000, /* more than this is a wrap of the clock */
    MOST_MISSING_EXITS = 256,       /* above the call that an exit closes */
};

static inline size_t events_read(struct event_reader *reader, struct trace_event *events) {
    const struct trace *trace = reader->trace;
    size_t count = (trace->layout == LAYOUT_RECORDS ? records_read : packets_read)(reader, events, EVENT_BATCH);
    if (trace->progress.hear)
        trace->progress.hear(trace->progress.context, count);
    return count;
}

/* The time of a thread's next event, which never goes back. */
static inline uint64_t time_after(const struct trace *trace, uint64_t now, uint64_t stored) {
    if (trace->is_in_nanoseconds)
        return stored > now ? stored : now;
    uint32_t step = (uint32_t)(stored - now / NS_PER_US);
    return step > UINT32_MAX - LONGEST_STEP_BACK_US ? now : now + (uint64_t)step * NS_PER_US;
}

/*
 * How many calls an exit closes: its own, and any above it whose exits are missing. 0 if its method is not running.
 * The lowest `floor` calls are out of its reach.
 */
static inline size_t calls_closed_by(const call_list *stack, size_t floor, uint64_t method_id) {
    size_t reach = stack->count - floor < MOST_MISSING_EXITS ? stack->count - floor : MOST_MISSING_EXITS;
    for (size_t closed = 1; closed <= reach; closed++)
        if (method_id == METHOD_ON_TOP || stack->items[stack->count - closed].method_id == method_id)
            return closed;
    return 0;
}

#endif
