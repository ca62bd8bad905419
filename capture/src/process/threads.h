/* Holding another thread still, in a signal handler, while its stack is walked from outside. Signal-safe. */
#ifndef PROCESS_THREADS_H
#define PROCESS_THREADS_H

#include <stdbool.h>
#include <stdint.h>

/* The crash handler has a channel of its own, since a watchdog may be using the other when it crashes. */
enum hold_channel { HOLD_FOR_CAPTURE, HOLD_FOR_CRASH, HOLD_CHANNELS };

/* Returns 0 and the thread's ucontext_t, which is valid until the release; or an errno value. */
int unstack__hold_thread(enum hold_channel which, int tid, uint64_t deadline_ms, const void **ucontext);
void unstack__release_thread(enum hold_channel which);

/* While this is on, threads released from the crash's channel wait, so that none ends the process before the crash
 * does. */
void unstack__keep_threads_waiting(bool is_on);

#endif
