/* Direct system calls, for functions that some C library lacks or makes unsafe in a handler. */
#ifndef PROCESS_KERNEL_H
#define PROCESS_KERNEL_H

#include "process/machine.h"
#include "unwind/cursor.h"

#include <signal.h>
#include <stdatomic.h>

/* No page is smaller, so memory is readable or not in whole steps of this. */
enum { MIN_PAGE = 4096 };

/* Copies from this process's own memory, and fails rather than faults. */
bool unstack__read_checked(uintptr_t address, void *out, size_t size);

/* Checked reads, a block at a time because each costs a system call. Reads within [trusted_low, trusted_high) are
 * direct. */
struct process_memory {
    struct unwind_memory memory;
    uintptr_t trusted_low, trusted_high;
    uintptr_t block_address; /* 0 if the block is empty */
    char block[256];
};

void unstack__memory_init(struct process_memory *memory, uintptr_t trusted_low, uintptr_t trusted_high);

/* For functions that read other frames' memory, which a sanitizer would report. */
#if defined(__clang__)
#define NOT_SANITIZED __attribute__((no_sanitize("address", "hwaddress", "memory", "thread")))
#else
#define NOT_SANITIZED __attribute__((no_sanitize("address", "thread")))
#endif

static inline void *pointer_to(uintptr_t address) {
    return (void *)address; /* NOLINT(performance-no-int-to-ptr): addresses come from registers and tables */
}

/* Never from the C library's cache, which may be the parent's after a raw clone(). */
int unstack__own_pid(void);
int unstack__own_tid(void);

/* False for a thread that has ended, and in a forked child for one of its parent's. */
bool unstack__has_thread(int tid);

/* Raw versions of the C library's functions, which may end a cancelled thread, or be hooked by an app that captures. */
int unstack__open(const char *path, int flags);
long unstack__read(int descriptor, void *out, size_t size);
long unstack__write(int descriptor, const void *bytes, size_t size);
void unstack__close(int descriptor);

/* From an arbitrary start; never goes back. */
uint64_t unstack__now_ms(void);

/* Waits while `*word` is `value`. False if it still is at the deadline. */
bool unstack__wait_while(atomic_int *word, int value, uint64_t deadline_ms);
void unstack__set_and_wake(atomic_int *word, int value);

/*
 * Signal masks. They go straight to the kernel: under ART and on HarmonyOS, sigprocmask() will not block a signal that
 * the runtime has claimed, and 32-bit Android's sigset_t has no room for real-time signals.
 */
typedef uint64_t signal_set;
#define ALL_SIGNALS UINT64_MAX

static inline signal_set signal_bit(int number) {
    return UINT64_C(1) << (number - 1);
}

/* Returns the mask as it was. */
signal_set unstack__mask_signals(int how, signal_set signals);
signal_set unstack__pending_signals(void);

/* Drops the pending instances of a blocked signal. */
void unstack__discard_signal(int number);

/* The mask that a handler's return will restore. */
signal_set unstack__context_mask(const void *ucontext);
void unstack__set_context_mask(void *ucontext, signal_set signals);

/* Calls a signal handler as the kernel would. False if the action is SIG_DFL or SIG_IGN. */
bool unstack__call_handler(const struct sigaction *action, int number, siginfo_t *info, void *ucontext);

#endif
