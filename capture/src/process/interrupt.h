/* Running a function in a thread of this process, from the handler of a real-time signal. Signal-safe. */
#ifndef PROCESS_INTERRUPT_H
#define PROCESS_INTERRUPT_H

#include "process/kernel.h"

/* Avoids the real-time signals that bionic, HarmonyOS, HotSpot and qemu use. */
#define INTERRUPT_SIGNAL (SIGRTMAX - 5)
#define TRIPWIRE_SIGNAL (SIGRTMAX - 6)

enum { MAX_HOLD_MS = 10000, ANSWER_MS = 250, EXIT_CHECK_MS = 20 };

/* Each kind has one function. A tripwire is left pending while its signal is blocked, to notice when the mask changes.
 */
enum interrupt { INTERRUPT_HOLD, INTERRUPT_STOP, INTERRUPT_TIMER, INTERRUPT_TRIPWIRE, INTERRUPT_KINDS };

typedef void interrupt_handler(void *ucontext);

/* Returns 0 or an errno value. */
int unstack__interrupt(int tid, enum interrupt kind, interrupt_handler *handler);

/* Interrupts the calling thread at intervals on that clock. Returns NO_TIMER if it cannot. */
enum { NO_TIMER = -1 };
int unstack__start_timer(int clock, unsigned interval_ms, interrupt_handler *handler);
void unstack__stop_timer(int timer);

#endif
