/* The crash report. Signal-safe, with kernel-checked reads throughout. The full report trusts no cache. */
#ifndef REPORT_TOMBSTONE_H
#define REPORT_TOMBSTONE_H

#include "process/all_threads.h"
#include "report/frames.h"

#include <signal.h>

enum { MAX_MODULES = 2048, MAX_FRAMES = 256, MAX_CONCURRENT_CRASHES = 64 };

/* A thread that got a signal while the report was being written, and waits in the handler. */
struct concurrent_crash {
    atomic_int tid; /* set last */
    int signal;     /* 0 if the app is expected to survive it */
    const void *ucontext;
};

/* Working memory for a report, reserved at install. */
struct tombstone_buffers {
    struct module modules[MAX_MODULES];
    uintptr_t pcs[MAX_FRAMES];
    struct all_threads threads;
};

struct crash {
    const siginfo_t *info;
    const void *ucontext;
    const char *command;
    const struct concurrent_crash *others; /* MAX_CONCURRENT_CRASHES of them */
    struct tombstone_buffers *buffers;
};

/* Leaves the other threads stopped, for the caller to resume. */
void unstack__put_tombstone(struct text *text, const struct crash *crash);

/* The heading and the crashed stack alone. It is quick, and disturbs no other thread. */
void unstack__put_brief_tombstone(struct text *text, const struct crash *crash);

/* From the banner to the registers. In heading.c. */
void unstack__put_heading(struct text *text, const struct crash *crash);
void unstack__put_thread_line(struct text *text, const struct crash *crash, int tid);
const char *unstack__signal_name(int number);

/* Reads a short file, such as one of /proc, up to its first NUL or line end. Empty if it cannot be read. */
void unstack__read_first_line(const char *path, char *out, size_t size);

#endif
