/* Incidents and their reports: written before an earlier handler has the signal, deleted if the app survives it.
 * Signal-safe. */
#ifndef HANDLER_INCIDENT_H
#define HANDLER_INCIDENT_H

#include "handler/survival.h"

/* The calling thread's open incident, or NULL. A thread has at most one. */
struct incident *unstack__own_incident(struct crash_state *state);

/* Opens an incident for the calling thread. NULL if every slot stays taken for too long. */
struct incident *unstack__open_incident(struct crash_state *state, const struct link *link, const siginfo_t *info,
                                        const void *ucontext);

/* Notes where the signal's frame is, on a first delivery or a repeated one. */
void unstack__record_signal_frame(struct incident *incident, const siginfo_t *info, const void *ucontext);

/*
 * Writes a report, unless there is one as good: a brief one if the earlier handler of `link` is known to let the app
 * carry on, and otherwise, or with no link, a full one. After a fatal one, the other threads stay stopped.
 */
void unstack__report_incident(struct crash_state *state, struct incident *incident, const struct link *link);

/* Closes the calling thread's incident, which it has survived, and deletes the report. */
void unstack__close_incident(struct crash_state *state, struct incident *incident);

/* Closes the incident if the context shows that the thread has survived it, and returns whether it has. */
bool unstack__close_if_survived(struct crash_state *state, struct incident *incident, const void *ucontext,
                                enum trigger trigger);

/* Closes every survived incident, from outside a handler. At exit, it waits for a crash that is under way. */
void unstack__close_survived_incidents(struct crash_state *state, bool is_exiting);

/* Whether the app has survived a signal since the last call. */
bool unstack__take_survival_flag(void);

#endif
