/*
 * The stacks of the running process, on Android, HarmonyOS and Linux.
 *
 *     uintptr_t pcs[64];
 *     char text[8192];
 *     unstack_format(pcs, unstack_capture(pcs, 64), text, sizeof text);
 *
 * Every function may be called from any thread. Those marked "signal-safe" use no heap and no lock, and keep errno:
 * they may be called from a signal handler or from inside malloc().
 */
#ifndef UNSTACK_CAPTURE_H
#define UNSTACK_CAPTURE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Empty for the static library, so that a library which links it does not export it in turn. */
#ifndef UNSTACK_CAPTURE_API
#define UNSTACK_CAPTURE_API
#endif

/* Stores return addresses, the caller's first, and returns how many. Signal-safe. */
UNSTACK_CAPTURE_API size_t unstack_capture(uintptr_t *pcs, size_t capacity);

/*
 * Writes a line for each address, in a tombstone's layout, with addresses moved back to their calls:
 *
 *     #00 pc 000000000001f2a4  /data/app/.../libshop.so (shop::Cart::add(int)+24) (BuildId: 9f3c...)
 *
 * As snprintf() does, it ends `out` with a NUL and returns the whole text's length. The libraries must still be loaded.
 * Not signal-safe, because demangling uses the heap.
 */
UNSTACK_CAPTURE_API size_t unstack_format(const uintptr_t *pcs, size_t count, char *out, size_t size);

/* Logs the caller's stack to logcat, to hilog, or else to standard error. Not signal-safe. */
UNSTACK_CAPTURE_API void unstack_log(const char *tag);

/* Stacks that say why they ended */

enum unstack_end {
    UNSTACK_END_OUTERMOST,  /* the stack is whole */
    UNSTACK_END_FULL,       /* it has more frames than there was room for */
    UNSTACK_END_NO_TABLE,   /* code with no unwind table and no frame pointer, such as a JIT's */
    UNSTACK_END_BAD_TABLE,  /* a table is damaged, or leads nowhere */
    UNSTACK_END_NO_CODE,    /* a return address lies in no code, so the stack is overwritten; or there is no /proc */
    UNSTACK_END_UNREADABLE, /* a frame's memory cannot be read */
};

/* Set the first two members; a capture fills in the rest. */
struct unstack_stack {
    uintptr_t *pcs;
    size_t capacity;
    size_t count;
    size_t certain;          /* how many frames came before the first that a frame pointer gave, which may skip some */
    bool starts_interrupted; /* pcs[0] is where a signal struck, and no return address */
    enum unstack_end end;
};

/* The caller's stack. Signal-safe. */
UNSTACK_CAPTURE_API void unstack_capture_stack(struct unstack_stack *stack);

/* The stack that a signal interrupted, from the third argument of an SA_SIGINFO handler. Signal-safe. */
UNSTACK_CAPTURE_API void unstack_capture_context(const void *ucontext, struct unstack_stack *stack);

/*
 * The stack of another thread of this process, by its gettid(). The thread is held in a handler for signal
 * SIGRTMAX - 5 meanwhile, so a call that it was blocked in may return EINTR. Returns 0, ESRCH if there is no such
 * thread, or ETIMEDOUT if it did not answer, as when it blocks that signal; `stack` is then empty. Signal-safe.
 */
UNSTACK_CAPTURE_API int unstack_capture_thread(int tid, unsigned timeout_ms, struct unstack_stack *stack);

/* As unstack_format(), with a last line on why the stack ended. Signal-safe if `in_handler`, which leaves names
 * mangled. */
UNSTACK_CAPTURE_API size_t unstack_format_stack(const struct unstack_stack *stack, bool in_handler, char *out,
                                                size_t size);

/* Crash reports. None of these is signal-safe. */

/*
 * From now on, a fatal signal writes crash-TIME-PID.txt into `directory`, which is made with its parents, and then goes
 * to the handler that was there before. If that lets the app carry on, the file is deleted. Call it again to go in
 * front of handlers that have replaced ours. Returns 0 or an errno value: EALREADY, with `directory` ignored, if this
 * process has installed it and no signal has been taken over or survived since.
 */
UNSTACK_CAPTURE_API int unstack_crash_install(const char *directory);

/* Puts the earlier handlers back. Where a later one has taken a signal over, it is left, and signals pass through ours.
 */
UNSTACK_CAPTURE_API void unstack_crash_uninstall(void);

/*
 * Lets the calling thread's faults be reported: unblocks their signals, and gives it a second stack for an overflow,
 * which is freed when the thread ends. Installing does this for its own thread, and Android's threads have such a
 * stack. Returns 0 or an errno value.
 */
UNSTACK_CAPTURE_API int unstack_crash_prepare_thread(void);

#ifdef __cplusplus
}
#endif

#endif
