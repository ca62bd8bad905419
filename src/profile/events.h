/* A trace's events as the file has them. records.c reads versions 1 to 3, and packets.c versions 4 and 5. */
#ifndef PROFILE_EVENTS_H
#define PROFILE_EVENTS_H

#include "base/cursor.h"
#include "profile/trace.h"

enum trace_action { ACTION_ENTER, ACTION_RETURN, ACTION_THROW, ACTION_UNUSED };
enum { ACTION_MASK = 3 };

#define METHOD_ON_TOP UINT64_MAX /* an exit that does not name its method; no real ID has the low bits set */

struct trace_event {
    uint64_t method_id;
    uint64_t time[TRACE_CLOCKS]; /* in the file's unit, and not yet unwrapped */
    size_t position;             /* where a reader can start in order to read this event again */
    uint32_t thread_id;
    enum trace_action action;
};

/* The state of reading one packet. */
struct packet {
    struct cursor body;
    size_t position;
    uint32_t thread_id, count;
    uint64_t word, main_time, cpu_time;
};

struct event_reader {
    const struct trace *trace;
    const struct trace_thread *only; /* a thread that has events, or NULL for all threads */
    bool is_quiet;                   /* reports no progress */
    size_t range;                    /* the index of the current one among `only->ranges` */
    struct cursor cursor;
    struct packet packet;
};

/*
 * These read the rest of the header, which `cursor` has read up to its version, and the names that lie between the
 * events. They cut `trace->bytes` to what is whole.
 */
bool records_open(struct trace *trace, struct cursor cursor, struct unstack_error *error);
bool packets_open(struct trace *trace, struct cursor cursor, struct unstack_error *error);

/* These return how many events they read: 0 at the end of the file or the range. */
size_t records_read(struct event_reader *reader, struct trace_event *events, size_t capacity);
size_t packets_read(struct event_reader *reader, struct trace_event *events, size_t capacity);

static inline size_t event_reader_last_position(const struct event_reader *reader) {
    return reader->only ? reader->only->ranges.items[reader->range].last : SIZE_MAX;
}

#endif
