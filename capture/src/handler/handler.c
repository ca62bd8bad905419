/*
 * The crash handler.
 *
 * Whether a signal is a crash is up to the handler that was there before ours, which may end the process without
 * returning. So the report is written first, that handler is called with the signal's own siginfo and registers, and
 * the report is deleted if the thread carries on. A handler that jumps out never comes back to say so. A tripwire
 * notices siglongjmp() at once, as it restores the signal mask, and a timer looks at the thread's stack for any other
 * way out.
 */
#include "handler/handler.h"

#include "handler/incident.h"
#include "process/interrupt.h"
#include "process/thread_stack.h"

#include <errno.h>
#include <time.h>

enum { CHECK_INTERVAL_MS = 100 };

static atomic_bool is_reporting;

/* This key's destructor notices a thread that ends with an incident open. */
static pthread_key_t thread_end_key;
static atomic_int key_owner; /* the process that made the key, or 0 */

static signal_set fatal_signal_set(void) {
    signal_set set = 0;
    for (size_t i = 0; i < FATAL_SIGNALS; i++)
        set |= signal_bit(unstack__fatal_signals[i]);
    return set;
}

/* An earlier handler that reinstalls or resets its action replaces ours, so ours is installed in front again. */
static void retake_if_changed(int number, void (*handler_before)(int)) {
    if (atomic_load(&is_reporting) && unstack__current_handler(number) != handler_before)
        unstack__take_signal(number, NULL);
}

/* Returns the calling thread's incident if it is still open. */
static struct incident *check_own_incident(struct crash_state *state, void *ucontext, enum trigger trigger) {
    struct incident *incident = unstack__own_incident(state);
    if (!incident)
        return NULL;
    int number = incident->number;
    void (*handler_before)(int) = incident->handler_before;
    bool blocks_tripwire = incident->blocks_tripwire;
    if (!unstack__close_if_survived(state, incident, ucontext, trigger))
        return incident;
    if (trigger == AT_TRIPWIRE)
        retake_if_changed(number, handler_before);
    /* A plain longjmp() keeps the handler's mask. */
    if (blocks_tripwire)
        unstack__set_context_mask(ucontext, unstack__context_mask(ucontext) & ~signal_bit(TRIPWIRE_SIGNAL));
    return NULL;
}

static void on_tripwire(void *ucontext) {
    check_own_incident(unstack__own_state(false), ucontext, AT_TRIPWIRE);
}

static void on_timer(void *ucontext) {
    check_own_incident(unstack__own_state(false), ucontext, AT_INTERRUPT);
}

static void on_thread_end(void *unused) {
    struct crash_state *state = unstack__own_state(false);
    struct incident *incident = unstack__own_incident(state);
    (void)unused;
    if (incident && !incident->is_fatal)
        unstack__close_incident(state, incident);
}

static void set_timer(struct incident *incident, int clock) {
    unstack__stop_timer(incident->timer);
    incident->timer = unstack__start_timer(clock, CHECK_INTERVAL_MS, on_timer);
}

/* Whether the signal stack can take a second signal as large as this one, and the earlier handler besides. */
static bool has_room_for_interrupt(const struct incident *incident) {
    enum { EARLIER_HANDLER_BYTES = 2048 };
    uintptr_t left = (uintptr_t)__builtin_frame_address(0) - incident->signal_stack;
    return !incident->signal_stack || left >= incident->signal_stack_size - left + EARLIER_HANDLER_BYTES;
}

/* Returns the signals to block while the earlier handler runs. */
static signal_set watch_for_jump(struct incident *incident, const struct link *link, const void *ucontext) {
    bool has_room = has_room_for_interrupt(incident);
    incident->blocks_tripwire = has_room && !(unstack__context_mask(ucontext) & signal_bit(TRIPWIRE_SIGNAL));
    if (incident->blocks_tripwire)
        unstack__interrupt(incident->tid, INTERRUPT_TRIPWIRE, on_tripwire);
    /* A timer on the thread's own clock does not cut another reporter's waits short. The wall clock is for a handler
     * with SA_NODEFER, which is likely to leave by a jump that restores no mask. */
    set_timer(incident, link->earlier.sa_flags & SA_NODEFER ? CLOCK_MONOTONIC : CLOCK_THREAD_CPUTIME_ID);
    if (atomic_load(&key_owner))
        pthread_setspecific(thread_end_key, incident);
    return signal_bit(has_room ? TRIPWIRE_SIGNAL : INTERRUPT_SIGNAL);
}

struct abort_check {
    const void *ucontext;
    enum aborting result;
};

static void check_for_abort(void *argument) {
    struct abort_check *check = argument;
    struct snapshot snapshot;
    unstack__snapshot_context(&snapshot, check->ucontext);
    check->result = unstack__aborting(&snapshot);
}

/* Handlers end the process by changing the action, and then queueing the signal again or letting the fault recur. */
static void classify_return(struct crash_state *state, struct incident *incident, const struct link *link) {
    int number = incident->number;
    signal_set queued = unstack__pending_signals() & fatal_signal_set() & ~unstack__context_mask(incident->ucontext);
    void (*handler)(int) = unstack__current_handler(number);
    /* The system's handler resets the kernel's action behind the back of ART's signal chain. */
    if (unstack__kernel_has_default(number) && ((queued & signal_bit(number)) || handler != SIG_DFL))
        incident->is_fatal = true;
    bool is_replaced = handler != incident->handler_before && handler != link->earlier.sa_handler;
    bool may_recur =
        incident->info->si_code > 0 && plain_pc(unstack__context_register(incident->ucontext, REG_PC)) == incident->pc;
    /* With the action unchanged, a queued instance of the same signal is a new one, which someone else has sent. */
    incident->expected = is_replaced ? queued | (may_recur ? signal_bit(number) : 0) : queued & ~signal_bit(number);
    struct abort_check check = {incident->ucontext, NOT_ABORTING};
    if (number == SIGABRT && !incident->is_fatal)
        unstack__run_locked(state, check_for_abort, &check);
    incident->is_likely_fatal = incident->is_fatal || incident->expected || check.result == ABORTING;
    if (!incident->is_fatal)
        retake_if_changed(number, incident->handler_before);
    if (incident->is_likely_fatal)
        unstack__report_incident(state, incident, NULL);
    if (incident->is_fatal)
        return;
    if (!incident->expected && check.result == NOT_ABORTING) {
        unstack__close_incident(state, incident);
        return;
    }
    set_timer(incident, CLOCK_MONOTONIC);
    atomic_store(&incident->is_forwarded, true);
}

/* `is_outermost` is false for a signal that reaches us again from inside the earlier handler. */
static void forward_signal(struct crash_state *state, struct incident *incident, const struct link *link,
                           siginfo_t *info, void *ucontext, bool is_outermost) {
    if (unstack__is_fatal(link, info)) {
        incident->is_fatal = true;
        unstack__report_incident(state, incident, NULL);
        unstack__raise_fatally(link, info);
        return;
    }
    unstack__report_incident(state, incident, link);
    incident->links |= link->number == incident->number ? 1u << link->index : 0;
    if (!is_outermost) {
        unstack__call_earlier(link, info, ucontext, signal_bit(TRIPWIRE_SIGNAL), NULL);
        return;
    }
    signal_set blocked = watch_for_jump(incident, link, ucontext);
    atomic_store(&incident->is_forwarded, true);
    unstack__call_earlier(link, info, ucontext, blocked, &incident->handler_before);
    unstack__discard_signal(TRIPWIRE_SIGNAL);
    /* A handler that runs on its own stack looks as if it had jumped out, so the incident may be closed already. */
    if (incident->tid != unstack__own_tid())
        return;
    atomic_store(&incident->is_forwarded, false);
    incident->blocks_tripwire = false;
    unstack__stop_timer(incident->timer);
    incident->timer = NO_TIMER;
    if (!incident->is_fatal)
        classify_return(state, incident, link);
}

static bool is_repeat(const struct incident *incident, int number, const void *ucontext) {
    return (incident->expected & signal_bit(number)) && unstack__context_register(ucontext, REG_SP) == incident->sp &&
           plain_pc(unstack__context_register(ucontext, REG_PC)) == incident->pc;
}

/* False if the signal is not to be reported. */
static bool handle(const struct link *link, siginfo_t *info, void *ucontext) {
    struct crash_state *state = atomic_load(&is_reporting) ? unstack__own_state(true) : NULL;
    if (!state || atomic_load(&state->live.holder) == unstack__own_tid())
        return false;
    struct incident *incident = unstack__own_incident(state);
    bool is_passed_back = unstack__is_reentry(ucontext), is_outermost = false;
    if (incident && !is_passed_back && is_repeat(incident, link->number, ucontext)) {
        incident->number = link->number;
        unstack__record_signal_frame(incident, info, ucontext);
        is_outermost = true;
    } else if (!is_passed_back) {
        incident = check_own_incident(state, ucontext, AT_FATAL_SIGNAL);
        is_outermost = !incident;
        incident = incident ? incident : unstack__open_incident(state, link, info, ucontext);
    }
    if (incident)
        forward_signal(state, incident, link, info, ucontext, is_outermost);
    return incident;
}

void unstack__on_signal(struct link *link, siginfo_t *info, void *ucontext) {
    int saved_errno = errno;
    if (!link->filter || !link->filter(link->number, info, ucontext, false)) {
        /* A later handler that calls ours has a mask of its own. */
        signal_set before = unstack__mask_signals(SIG_SETMASK, ALL_SIGNALS);
        link = unstack__next_link(link, ucontext);
        bool is_handled = handle(link, info, ucontext);
        if (!is_handled && unstack__is_fatal(link, info))
            unstack__raise_fatally(link, info);
        else if (!is_handled)
            unstack__call_earlier(link, info, ucontext, 0, NULL);
        /* A signal that was queued again stays blocked until the return, to arrive with the crash's own registers. */
        unstack__mask_signals(SIG_SETMASK, before | (unstack__pending_signals() & fatal_signal_set()));
    }
    errno = saved_errno;
}

void unstack__set_reporting(bool is_on) {
    if (is_on && !atomic_load(&key_owner) && unstack__make_safe_key(&thread_end_key, on_thread_end))
        atomic_store(&key_owner, unstack__own_pid());
    atomic_store(&is_reporting, is_on);
}

/* A child of vfork() that calls exit() runs its parent's destructors, and must not delete the parent's key. */
void unstack__stop_watching_threads(void) {
    if (atomic_compare_exchange_strong(&key_owner, &(int){unstack__own_pid()}, 0))
        pthread_key_delete(thread_end_key);
}
