/*
 * Our handlers in a signal's chain of handlers. Signal-safe.
 *
 * A link is one handler, with the action that it displaced. Each has an entry point of its own, so that we can go in
 * front again of a handler that has replaced us: whether or not it calls the link that it found, no call goes round in
 * a circle. A link's action never changes, which lets a child of vfork() share the links with its parent.
 */
#ifndef HANDLER_CHAIN_H
#define HANDLER_CHAIN_H

#include "process/kernel.h"

enum { FATAL_SIGNALS = 8, MAX_LINKS = 8 };
extern const int unstack__fatal_signals[FATAL_SIGNALS];

/* HotSpot's way to ask whether a signal is one of its own null checks or safepoints. */
typedef int runtime_filter(int number, siginfo_t *info, void *ucontext, int abort_if_unknown);

struct link {
    atomic_int number; /* the signal; set last */
    unsigned index;    /* among that signal's links */
    struct sigaction earlier;
    runtime_filter *filter;
    atomic_bool was_survived;
};

/* The handler that every link's entry point calls. In handler.c. */
void unstack__on_signal(struct link *link, siginfo_t *info, void *ucontext);

/*
 * Installs a link in front of the current handler. Returns 0, EALREADY if a link is in front already, or another errno
 * value. `filter_for` may be NULL.
 */
int unstack__take_signal(int number, runtime_filter *(*filter_for)(const struct sigaction *displaced));

/* Restores the displaced action, unless a later handler is in front of ours. */
void unstack__restore_signal(int number);

/* Notes that the earlier handlers of these links, a bit for each index, let the app carry on. */
void unstack__note_survival(int number, unsigned links);

/* Whether this delivery of the signal has been through a link already. */
bool unstack__is_reentry(const void *ucontext);

/* The link whose earlier action to call: `link`, unless this delivery has been through it already. */
struct link *unstack__next_link(struct link *link, const void *ucontext);

/* Whether the link's earlier action is to end the process. */
bool unstack__is_fatal(const struct link *link, const siginfo_t *info);

/* Arranges for the signal to come again once we return, and to end the process. All signals must be blocked. */
void unstack__raise_fatally(const struct link *link, siginfo_t *info);

/*
 * Calls the earlier handler as the kernel would have, with `also_blocked` added to its mask, and then blocks all
 * signals. It may never return. `handler_before` gets the signal's handler as it was at the call.
 */
void unstack__call_earlier(const struct link *link, siginfo_t *info, void *ucontext, signal_set also_blocked,
                           void (**handler_before)(int));

/* The signal's handler as sigaction() tells it, and whether the kernel's own action is the default. Under ART and on
 * HarmonyOS the two differ. */
void (*unstack__current_handler(int number))(int);
bool unstack__kernel_has_default(int number);

#endif
