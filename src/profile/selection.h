/* The part of a trace that a view shows, and the clock that it shows it by. */
#ifndef PROFILE_SELECTION_H
#define PROFILE_SELECTION_H

#include "profile/trace.h"

struct trace_filter {
    slice_list threads;
    slice_list includes, excludes; /* a package, a class or a method by its full name, or a whole name with * and ? */
    uint64_t from, to;             /* on the main clock, both ends included */
};

enum method_role {
    METHOD_SHOWN,
    METHOD_IF_CALLER, /* shown where it leads to one that is shown */
    METHOD_HIDDEN,    /* its time and its callees go to its caller */
};

struct selection {
    const struct trace *trace;
    enum trace_clock clock;
    uint64_t from, to;
    bool *has_thread; /* by index; false for one without events */
    bool is_quiet;    /* a replay reports no progress, so another thread may run it */
    uint8_t *roles;   /* by the method's index */
};

/* False when out of memory. Free the selection either way. */
bool selection_make(struct selection *selection, const struct trace *trace, const struct trace_filter *filter,
                    enum trace_clock clock);
void selection_free(struct selection *selection);

/*
 * By method, whether the pattern is any part of its name, or the whole with * and ?, in either case of ASCII letters.
 * For the caller to free(); NULL when out of memory.
 */
bool *methods_like(const struct trace *trace, struct slice pattern);

#endif
