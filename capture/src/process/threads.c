#include "process/threads.h"

#include "process/kernel.h"

#include <errno.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Clear of those that bionic, HarmonyOS, HotSpot and qemu use. */
#define HOLD_SIGNAL (SIGRTMAX - 5)

enum { LONGEST_HOLD_MS = 10000, EXIT_CHECK_MS = 20 };

/* A channel's state is one of these, or the ID of the thread that is asked for. */
enum { FREE = 0, RESERVED = -1, ANSWERING = -2, HELD = -3 };

static struct channel {
    atomic_int state;
    atomic_int releases;
    atomic_int process; /* whose state this is */
    const void *ucontext;
} channels[HOLD_CHANNELS];

static atomic_int keeps_waiting;
static atomic_bool is_installed;
static struct sigaction previous;

static void answer(struct channel *channel, const void *ucontext) {
    int asked = unstack__own_tid();
    uint64_t deadline = unstack__now_ms() + LONGEST_HOLD_MS;
    if (!atomic_compare_exchange_strong(&channel->state, &asked, ANSWERING))
        return;
    int releases = atomic_load(&channel->releases);
    channel->ucontext = ucontext;
    unstack__set_and_wake(&channel->state, HELD);
    unstack__wait_while(&channel->releases, releases, deadline);
    if (channel == &channels[HOLD_FOR_CRASH])
        unstack__wait_while(&keeps_waiting, true, deadline);
}

static void on_signal(int number, siginfo_t *info, void *ucontext) {
    int saved_errno = errno;
    if (info->si_code == SI_QUEUE && info->si_value.sival_ptr == channels) {
        for (size_t i = 0; i < HOLD_CHANNELS; i++)
            answer(&channels[i], ucontext);
    } else {
        unstack__call_handler(&previous, number, info, ucontext);
    }
    errno = saved_errno;
}

/* It stays installed, because a thread that blocks the signal may take it long after. */
static int install(void) {
    struct sigaction current, action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK};
    if (sigaction(HOLD_SIGNAL, NULL, &current) != 0)
        return errno;
    if (current.sa_sigaction == on_signal)
        return 0;
    /* A handler that came after ours may call ours, so only the first one found is passed to. */
    if (!atomic_exchange(&is_installed, true))
        previous = current;
    return sigaction(HOLD_SIGNAL, &action, NULL) == 0 ? 0 : errno;
}

__attribute__((destructor(101))) static void uninstall(void) {
    struct sigaction current;
    if (!is_installed || sigaction(HOLD_SIGNAL, NULL, &current) != 0 || current.sa_sigaction != on_signal)
        return;
    if (previous.sa_handler == SIG_DFL)
        previous.sa_handler = SIG_IGN;
    sigaction(HOLD_SIGNAL, &previous, NULL);
}

static int send(int tid) {
    siginfo_t info = {0};
    info.si_signo = HOLD_SIGNAL;
    info.si_code = SI_QUEUE;
    info.si_pid = getpid();
    info.si_value.sival_ptr = channels;
    return syscall(SYS_rt_tgsigqueueinfo, getpid(), tid, HOLD_SIGNAL, &info) == 0 ? 0 : errno;
}

/* A forked child inherits the state, but not the thread that would free it. */
static void drop_inherited_state(struct channel *channel) {
    int inherited = atomic_load(&channel->state), process = getpid();
    if (atomic_exchange(&channel->process, process) != process && inherited != FREE)
        unstack__set_and_wake(&channel->state, FREE);
}

static bool reserve(struct channel *channel, uint64_t deadline_ms) {
    drop_inherited_state(channel);
    for (int state = FREE; !atomic_compare_exchange_strong(&channel->state, &state, RESERVED); state = FREE)
        if (!unstack__wait_while(&channel->state, state, deadline_ms))
            return false;
    return true;
}

/* A thread that ends takes its pending signal with it. */
static int await_answer(struct channel *channel, int tid, uint64_t deadline_ms) {
    for (uint64_t now = unstack__now_ms(); now < deadline_ms; now = unstack__now_ms()) {
        if (unstack__wait_while(&channel->state, tid,
                                now + EXIT_CHECK_MS < deadline_ms ? now + EXIT_CHECK_MS : deadline_ms))
            return 0;
        if (!unstack__has_thread(tid))
            return ESRCH;
    }
    return ETIMEDOUT;
}

int unstack__hold_thread(enum hold_channel which, int tid, uint64_t deadline_ms, const void **ucontext) {
    struct channel *channel = &channels[which];
    if (tid <= 0)
        return ESRCH;
    if (!reserve(channel, deadline_ms))
        return ETIMEDOUT;
    atomic_store(&channel->state, tid);
    int error = install();
    error = error ? error : send(tid);
    error = error ? error : await_answer(channel, tid, deadline_ms);
    /* The thread may answer just as we give up. Then it is ours after all. */
    if (error && atomic_compare_exchange_strong(&channel->state, &tid, RESERVED)) {
        unstack__set_and_wake(&channel->state, FREE);
        return error;
    }
    unstack__wait_while(&channel->state, ANSWERING, UINT64_MAX);
    *ucontext = channel->ucontext;
    return 0;
}

void unstack__release_thread(enum hold_channel which) {
    struct channel *channel = &channels[which];
    unstack__set_and_wake(&channel->releases, (int)((unsigned)atomic_load(&channel->releases) + 1));
    unstack__set_and_wake(&channel->state, FREE);
}

void unstack__keep_threads_waiting(bool is_on) {
    unstack__set_and_wake(&keeps_waiting, is_on);
}
