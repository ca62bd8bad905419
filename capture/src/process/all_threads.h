/* Stopping every other thread at once, for a crash report. One caller at a time. Signal-safe. */
#ifndef PROCESS_ALL_THREADS_H
#define PROCESS_ALL_THREADS_H

#include "process/kernel.h"

enum { MAX_THREADS = 1024 };

struct stopped_thread {
    atomic_int tid;
    const void *_Atomic ucontext; /* NULL if the thread has not answered */
};

/* Starts zeroed, and must never be unmapped: a thread that blocks signals may answer long after. */
struct all_threads {
    atomic_int round; /* odd while the threads are to stay stopped */
    atomic_int stopped;
    atomic_size_t count;
    bool has_more;
    struct stopped_thread list[MAX_THREADS];
};

/* Returns when each thread has stopped, has ended or `should_skip`, or when no more of them answer. */
void unstack__stop_all_threads(struct all_threads *threads, bool (*should_skip)(const void *context, int tid),
                               const void *context);
void unstack__resume_all_threads(struct all_threads *threads);

#endif
