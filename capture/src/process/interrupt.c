#include "process/interrupt.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Our signals carry the address of an element of this array, which tells them from other senders'. */
static interrupt_handler *_Atomic handlers[INTERRUPT_KINDS];

static struct taken_signal {
    atomic_bool is_taken;
    struct sigaction previous;
} taken[2];

static struct taken_signal *taken_signal(int number) {
    return &taken[number == TRIPWIRE_SIGNAL];
}

static void on_signal(int number, siginfo_t *info, void *ucontext) {
    int saved_errno = errno;
    size_t kind = 0;
    while (kind < INTERRUPT_KINDS && info->si_value.sival_ptr != (void *)&handlers[kind])
        kind++;
    if (kind < INTERRUPT_KINDS && (info->si_code == SI_QUEUE || info->si_code == SI_TIMER))
        atomic_load (&handlers[kind])(ucontext);
    else
        unstack__call_handler(&taken_signal(number)->previous, number, info, ucontext);
    errno = saved_errno;
}

/* The handler stays installed, because a thread that blocks the signal may receive it much later. */
static int install(int number) {
    struct sigaction current, action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK};
    if (sigaction(number, NULL, &current) != 0)
        return errno;
    if (current.sa_sigaction == on_signal)
        return 0;
    /* A later handler may call ours, so other senders' signals go only to the first handler that we displaced. */
    if (!atomic_exchange(&taken_signal(number)->is_taken, true))
        taken_signal(number)->previous = current;
    return sigaction(number, &action, NULL) == 0 ? 0 : errno;
}

__attribute__((destructor(101))) static void uninstall(void) {
    for (int number = TRIPWIRE_SIGNAL; number <= INTERRUPT_SIGNAL; number++) {
        struct sigaction current, previous = taken_signal(number)->previous;
        if (previous.sa_handler == SIG_DFL)
            previous.sa_handler = SIG_IGN;
        if (sigaction(number, NULL, &current) == 0 && current.sa_sigaction == on_signal)
            sigaction(number, &previous, NULL);
    }
}

int unstack__interrupt(int tid, enum interrupt kind, interrupt_handler *handler) {
    siginfo_t info = {0};
    info.si_signo = kind == INTERRUPT_TRIPWIRE ? TRIPWIRE_SIGNAL : INTERRUPT_SIGNAL;
    /* exec() drops a timer's pending signals. Any other would be left to kill the new program. */
    info.si_code = kind == INTERRUPT_TRIPWIRE ? SI_TIMER : SI_QUEUE;
    info.si_pid = unstack__own_pid();
    info.si_value.sival_ptr = (void *)&handlers[kind];
    atomic_store(&handlers[kind], handler);
    int error = install(info.si_signo);
    return error || syscall(SYS_rt_tgsigqueueinfo, info.si_pid, tid, info.si_signo, &info) == 0 ? error : errno;
}

int unstack__start_timer(int clock, unsigned interval_ms, interrupt_handler *handler) {
    enum { NOTIFY_THREAD = 4 }; /* SIGEV_THREAD_ID */
    /* The kernel's own sigevent and itimerspec, since the C libraries' differ. */
    struct {
        void *value;
        int signal, notify, tid, unused[12];
    } event = {(void *)&handlers[INTERRUPT_TIMER], INTERRUPT_SIGNAL, NOTIFY_THREAD, unstack__own_tid(), {0}};
    const long seconds = (long)(interval_ms / 1000), nanoseconds = (long)(interval_ms % 1000) * 1000000;
    const long times[] = {seconds, nanoseconds, seconds, nanoseconds};
    int timer = NO_TIMER;
    atomic_store(&handlers[INTERRUPT_TIMER], handler);
    if (install(INTERRUPT_SIGNAL) != 0 || syscall(SYS_timer_create, clock, &event, &timer) != 0)
        return NO_TIMER;
    syscall(SYS_timer_settime, timer, 0, times, NULL);
    return timer;
}

void unstack__stop_timer(int timer) {
    if (timer != NO_TIMER)
        syscall(SYS_timer_delete, timer);
}
