/* Incidents and their reports: written before an earlier handler has the signal, deleted if the app survives it.
 * Signal-safe. */
#ifndef HANDLER_INCIDENT_H
#define HANDLER_INCIDENT_H

#include "handler/survival.h"

/* The calling thread's, or NULL. A thread has at most one. */
struct incident *unstack__own_incident(struct crash_state *state);

/* NULL if too many threads have one for too long. */
struct incident *unstack__open_incident(struct crash_state *state, const struct link *link, const siginfo_t *info,
                                        const void *ucontext);

/* Notes where the signal's frame is, on a first delivery or a repeated one. */
void unstack__place_incident(struct incident *incident, const siginfo_t *info, const void *ucontext);

/*
 * Writes a report, unless there is one as good: a brief one if the earlier handler of `link` is known to let the app
 * carry on, and otherwise, or with no link, a full one. After a fatal one, the other threads stay stopped.
 */
void unstack__report_incident(struct crash_state *state, struct incident *incident, const struct link *link);

/* Closes the calling thread's incident, which it has survived, and deletes the report. */
void unstack__withdraw_incident(struct crash_state *state, struct incident *incident);

/* Does so if the context shows that it has survived, and returns whether it has. */
bool unstack__settle_incident(struct crash_state *state, struct incident *incident, const void *ucontext,
                              enum occasion occasion);

/* The same for every thread, from outside a handler. At exit, it waits for a crash that is under way. */
void unstack__settle_all_incidents(struct crash_state *state, bool is_exiting);

/* Whether the app has survived a signal since the last call. */
bool unstack__take_survival_flag(void);

#endif
