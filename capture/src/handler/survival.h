/* Telling from a thread's stack whether it has got past a signal. Signal-safe. */
#ifndef HANDLER_SURVIVAL_H
#define HANDLER_SURVIVAL_H

#include "handler/state.h"

/* A thread's stack at some moment after the signal. */
struct snapshot {
    uintptr_t sp, pcs[64];
    struct unstack_stack stack;
};

void unstack__snapshot_context(struct snapshot *snapshot, const void *ucontext);
void unstack__snapshot_caller(struct snapshot *snapshot);

/* The event at which the snapshot was taken. */
enum trigger { AT_INTERRUPT, AT_TRIPWIRE, AT_FATAL_SIGNAL };

/* False if the thread is still in a handler of the incident's signal, or if that cannot be told. */
bool unstack__has_survived(const struct incident *incident, const struct snapshot *snapshot, enum trigger trigger);

/* Whether the thread is in abort(), which ends the process even after a handler has returned. */
enum aborting { NOT_ABORTING, MAYBE_ABORTING, ABORTING };
enum aborting unstack__aborting(const struct snapshot *snapshot);

#endif
