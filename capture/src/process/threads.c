#include "process/threads.h"

#include "process/interrupt.h"

#include <errno.h>

/* The state is one of these, or the ID of the thread that is asked for. */
enum { FREE = 0, RESERVED = -1, ANSWERING = -2, HELD = -3 };

static struct {
    atomic_int state;
    atomic_int releases;
    atomic_int process; /* whose state this is */
    const void *ucontext;
} channel;

static void answer(void *ucontext) {
    int asked = unstack__own_tid();
    uint64_t deadline = unstack__now_ms() + MAX_HOLD_MS;
    if (!atomic_compare_exchange_strong(&channel.state, &asked, ANSWERING))
        return;
    int releases = atomic_load(&channel.releases);
    channel.ucontext = ucontext;
    unstack__set_and_wake(&channel.state, HELD);
    unstack__wait_while(&channel.releases, releases, deadline);
}

/* A forked child inherits the state, but not the thread that would free it. */
static void drop_inherited_state(void) {
    int inherited = atomic_load(&channel.state), process = unstack__own_pid();
    if (atomic_exchange(&channel.process, process) != process && inherited != FREE)
        unstack__set_and_wake(&channel.state, FREE);
}

static bool reserve(uint64_t deadline_ms) {
    drop_inherited_state();
    for (int state = FREE; !atomic_compare_exchange_strong(&channel.state, &state, RESERVED); state = FREE)
        if (!unstack__wait_while(&channel.state, state, deadline_ms))
            return false;
    return true;
}

/* A thread that ends takes its pending signal with it. */
static int await_answer(int tid, uint64_t deadline_ms) {
    for (uint64_t now = unstack__now_ms(); now < deadline_ms; now = unstack__now_ms()) {
        if (unstack__wait_while(&channel.state, tid,
                                now + EXIT_CHECK_MS < deadline_ms ? now + EXIT_CHECK_MS : deadline_ms))
            return 0;
        if (!unstack__has_thread(tid))
            return ESRCH;
    }
    return ETIMEDOUT;
}

int unstack__hold_thread(int tid, uint64_t deadline_ms, const void **ucontext) {
    if (tid <= 0)
        return ESRCH;
    if (!reserve(deadline_ms))
        return ETIMEDOUT;
    atomic_store(&channel.state, tid);
    int error = unstack__interrupt(tid, INTERRUPT_HOLD, answer);
    error = error ? error : await_answer(tid, deadline_ms);
    /* The thread may answer just as the wait times out. Then it is held after all. */
    if (error && atomic_compare_exchange_strong(&channel.state, &tid, RESERVED)) {
        unstack__set_and_wake(&channel.state, FREE);
        return error;
    }
    unstack__wait_while(&channel.state, ANSWERING, UINT64_MAX);
    *ucontext = channel.ucontext;
    return 0;
}

void unstack__release_thread(void) {
    unstack__set_and_wake(&channel.releases, (int)((unsigned)atomic_load(&channel.releases) + 1));
    unstack__set_and_wake(&channel.state, FREE);
}
