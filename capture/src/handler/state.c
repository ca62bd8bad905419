#include "handler/state.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* No state is ever unmapped: a handler may be running on its stack while another thread uninstalls. */
static struct crash_state *_Atomic states;

static struct crash_state *find_state(int pid) {
    for (struct crash_state *state = atomic_load(&states); state; state = atomic_load(&state->next)) {
        unstack__wait_while(&state->pid, -pid, unstack__now_ms() + MAX_WAIT_MS);
        if (atomic_load(&state->pid) == pid)
            return state;
    }
    return NULL;
}

/* Takes over the state of a process that has ended, so that crashing children of vfork() do not fill their parent. */
static void reuse_if_abandoned(struct crash_state *state, int pid) {
    int owner = atomic_load(&state->pid);
    if (owner <= 0 || syscall(SYS_kill, owner, 0) == 0 || errno != ESRCH ||
        !atomic_compare_exchange_strong(&state->pid, &owner, -pid))
        return;
    memset(&state->live, 0, sizeof state->live);
    memset(&state->buffers.threads, 0, sizeof state->buffers.threads);
    unstack__set_and_wake(&state->pid, pid);
}

static bool append_state(struct crash_state *_Atomic *end, int pid) {
    struct crash_state *none = NULL;
    struct crash_state *state = mmap(NULL, sizeof *state, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (state == MAP_FAILED)
        return false;
    atomic_store(&state->pid, pid);
    if (!atomic_compare_exchange_strong(end, &none, state))
        munmap(state, sizeof *state);
    return true;
}

struct crash_state *unstack__own_state(bool may_create) {
    int pid = unstack__own_pid();
    struct crash_state *_Atomic *place = &states, *found;
    while (!(found = find_state(pid)) && may_create) {
        struct crash_state *state = atomic_load(place);
        if (state) {
            reuse_if_abandoned(state, pid);
            place = &state->next;
        } else if (!append_state(place, pid)) {
            return NULL;
        }
    }
    return found;
}

static bool lock(struct crash_state *state) {
    int tid = unstack__own_tid();
    for (int holder = 0; !atomic_compare_exchange_strong(&state->live.holder, &holder, tid); holder = 0) {
        int turns = atomic_load(&state->live.turns);
        if (holder == tid || (!unstack__wait_while(&state->live.holder, holder, unstack__now_ms() + MAX_WAIT_MS) &&
                              turns == atomic_load(&state->live.turns)))
            return false;
    }
    atomic_fetch_add(&state->live.turns, 1);
    return true;
}

/* After we leave the signal stack, the kernel takes it for unused, and would put another signal's frame over ours. */
bool unstack__run_locked(struct crash_state *state, void (*work)(void *), void *argument) {
    signal_set before = unstack__mask_signals(SIG_SETMASK, ALL_SIGNALS);
    bool is_locked = lock(state);
    if (is_locked) {
        unstack__call_on_stack(work, argument, state->stack + sizeof state->stack);
        unstack__set_and_wake(&state->live.holder, 0);
    }
    unstack__mask_signals(SIG_SETMASK, before);
    return is_locked;
}
