/*
 * What the crash handler keeps for one process. A child gets its own on its first signal: after vfork() it shares its
 * parent's memory, and after fork() it may have inherited a report half written. Signal-safe.
 */
#ifndef HANDLER_STATE_H
#define HANDLER_STATE_H

#include "handler/chain.h"
#include "report/crash_file.h"
#include "report/tombstone.h"

enum { MAX_INCIDENTS = MAX_CONCURRENT_CRASHES, HANDLER_STACK_BYTES = 64 * 1024, MAX_WAIT_MS = 5000 };

enum report_kind { REPORT_NONE, REPORT_BRIEF, REPORT_FULL };

/* A signal that a thread has received, and is not yet known to have survived. */
struct incident {
    atomic_int tid;              /* 0 if the slot is free */
    atomic_bool is_forwarded;    /* its thread is outside our code, so another may interrupt it to check for survival */
    atomic_bool is_likely_fatal; /* that handler has returned, and seems to be ending the process */
    atomic_bool is_fatal;        /* the process will end */
    bool was_checked;            /* another thread has interrupted this one to check for survival */
    enum report_kind report;

    int number;
    const siginfo_t *info;
    const void *ucontext;
    uintptr_t pc, sp;
    uintptr_t signal_stack, signal_stack_size; /* 0 if the handler ran on the thread's own */
    unsigned links;                            /* a bit for each link that the signal went through */
    void (*handler_before)(int);

    int timer;
    bool blocks_tripwire;
    signal_set expected; /* signals that are this incident again, if they come at the same instruction */
};

struct crash_state {
    atomic_int pid; /* negated while it is being cleared */
    struct crash_state *_Atomic next;

    struct {
        atomic_int holder; /* the thread that has the lock */
        atomic_int turns;  /* how often the lock has been taken */
        atomic_int closed; /* how many incidents have been closed */
        atomic_bool is_exiting;
        struct incident incidents[MAX_INCIDENTS];
        struct concurrent_crash waiting[MAX_INCIDENTS];
    } live;

    char paths[MAX_INCIDENTS][REPORT_PATH_BYTES];
    struct crash_file file;
    struct tombstone_buffers buffers;
    /* Android's signal stacks have as little as 8 KB. */
    _Alignas(16) char stack[HANDLER_STACK_BYTES];
};

/* This process's state. NULL if memory ran out, or if it does not exist and `may_create` is false. */
struct crash_state *unstack__own_state(bool may_create);

/*
 * Runs `work` under the state's lock, on its stack, with all signals blocked. False if the calling thread has the lock
 * already, or another keeps it for longer than MAX_WAIT_MS.
 */
bool unstack__run_locked(struct crash_state *state, void (*work)(void *), void *argument);

#endif
