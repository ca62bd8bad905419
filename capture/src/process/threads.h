/* Holding another thread still, in a signal handler, while its stack is walked from outside. Signal-safe. */
#ifndef PROCESS_THREADS_H
#define PROCESS_THREADS_H

#include <stdint.h>

/* Returns 0 and the thread's ucontext_t, which is valid until the release; or an errno value. */
int unstack__hold_thread(int tid, uint64_t deadline_ms, const void **ucontext);
void unstack__release_thread(void);

#endif
