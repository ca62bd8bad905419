/*
 * The crash handler.
 *
 * The first thread to crash writes the report, on a stack that was reserved for it, because Android's signal stacks
 * have as little as 8 KB. Any other that crashes meanwhile leaves its registers for the report and waits. Then the
 * earlier handlers are put back and the signal comes again: a fault by recurring, anything else by being queued anew
 * with its own siginfo. So those handlers, and the system's, see the crash as if we had not been there.
 */
#include "process/threads.h"
#include "report/crash_file.h"
#include "report/tombstone.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { STACK_BYTES = 64 * 1024, LONGEST_WAIT_MS = 5000, HEAD_START_MS = 500, ASYNCHRONOUS_TAG_FAULT = 8 };

static const int signals[] = {SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTRAP, SIGSYS, SIGSTKFLT};

/* Never unmapped: a handler may be running in it while another thread uninstalls. */
static struct reserve {
    _Alignas(16) char stack[STACK_BYTES];
    struct tombstone_room room;
    struct crash_file file;
} *reserve;

/* The reporter is one of these, or the ID of the thread that is writing. */
enum { READY = 0, OFF = -1 };
static atomic_int reporter = OFF;

static struct fellow_crash fellows[MOST_FELLOW_CRASHES];
static atomic_uint fellow_count;

static pthread_mutex_t installing = PTHREAD_MUTEX_INITIALIZER;
static struct sigaction previous[COUNT_OF(signals)];
static bool is_in_chain[COUNT_OF(signals)]; /* ours is the handler, or a later one calls it */

/* HotSpot's way to ask whether a signal is one of its own null checks or safepoints. */
typedef int runtime_filter(int number, siginfo_t *info, void *ucontext, int abort_if_unknown);
static runtime_filter *runtime_filters[COUNT_OF(signals)];

static size_t index_of(int number) {
    size_t index = 0;
    while (index + 1 < COUNT_OF(signals) && signals[index] != number)
        index++;
    return index;
}

static void write_report(void *crash) {
    char command[256];
    unstack__crash_file_open(&reserve->file);
    /* Read now, because an app's process is renamed after it starts. */
    unstack__read_first_line("/proc/self/cmdline", command, sizeof command);
    ((struct crash *)crash)->command = command;
    unstack__put_tombstone(&reserve->file.text, crash);
    unstack__crash_file_close(&reserve->file);
}

static void put_back(size_t index) {
    sigaction(signals[index], &previous[index], NULL);
    is_in_chain[index] = false;
}

static void on_signal(int number, siginfo_t *info, void *ucontext);

/* A handler that came after ours stays. */
static void put_all_back(void) {
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        struct sigaction current;
        if (sigaction(signals[i], NULL, &current) == 0 && current.sa_sigaction == on_signal)
            put_back(i);
    }
}

/*
 * A later handler that calls ours leaves its own mask. Once we are off the signal stack, the kernel takes that for
 * unused, and would put another signal's frame over the crash's.
 */
static void write_on_reserved_stack(struct crash *crash) {
    /* The kernel's own set, since that of 32-bit Android has no room for real-time signals. */
    uint64_t all_but_faults = ~(UINT64_C(1) << (SIGSEGV - 1) | UINT64_C(1) << (SIGBUS - 1)), before = 0;
    syscall(SYS_rt_sigprocmask, SIG_BLOCK, &all_but_faults, &before, sizeof before);
    unstack__call_on_stack(write_report, crash, reserve->stack + STACK_BYTES);
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &before, NULL, sizeof before);
}

static bool recurs(const siginfo_t *info) {
    int number = info->si_signo;
    bool is_fault = number == SIGSEGV || number == SIGBUS || number == SIGILL || number == SIGFPE;
    bool is_late = (number == SIGSEGV && info->si_code == ASYNCHRONOUS_TAG_FAULT) ||
                   (number == SIGBUS && info->si_code == BUS_MCEERR_AO);
    return is_fault && info->si_code > 0 && info->si_code != SI_KERNEL && !is_late;
}

/* It is blocked until the handler returns, so that it arrives with the crash's own registers. */
static void make_it_come_again(int number, siginfo_t *info) {
    sigset_t blocked;
    if (recurs(info))
        return;
    sigemptyset(&blocked);
    sigaddset(&blocked, number);
    sigprocmask(SIG_BLOCK, &blocked, NULL);
    if (syscall(SYS_rt_tgsigqueueinfo, getpid(), unstack__own_tid(), number, info) != 0)
        syscall(SYS_tgkill, getpid(), unstack__own_tid(), number);
}

static void report(int number, const siginfo_t *info, const void *ucontext) {
    struct crash crash = {info, ucontext, NULL, fellows, &reserve->room};
    unstack__keep_threads_waiting(true);
    write_on_reserved_stack(&crash);
    put_all_back();
    /* Another handler may need a lock that one of them holds. */
    unstack__keep_threads_waiting(previous[index_of(number)].sa_handler == SIG_DFL);
    unstack__set_and_wake(&reporter, OFF);
}

static void leave_for_report(int number, const void *ucontext) {
    unsigned place = atomic_fetch_add(&fellow_count, 1);
    if (place < MOST_FELLOW_CRASHES) {
        fellows[place].signal = number;
        fellows[place].ucontext = ucontext;
        atomic_store(&fellows[place].tid, unstack__own_tid());
    }
}

static void wait_for(int writer) {
    unstack__wait_while(&reporter, writer, unstack__now_ms() + LONGEST_WAIT_MS);
    /* The first crash should be the one that the system hears of too. */
    unstack__wait_while(&reporter, OFF, unstack__now_ms() + HEAD_START_MS);
}

/* A child that was forked during a report has no thread to finish it. */
static void drop_inherited_report(void) {
    int writer = atomic_load(&reporter);
    if (writer > READY && !unstack__has_thread(writer))
        atomic_compare_exchange_strong(&reporter, &writer, READY);
}

static void handle(int number, siginfo_t *info, void *ucontext) {
    drop_inherited_report();
    int tid = unstack__own_tid(), writer = READY;
    if (atomic_compare_exchange_strong(&reporter, &writer, tid)) {
        report(number, info, ucontext);
    } else if (writer == OFF && unstack__call_handler(&previous[index_of(number)], number, info, ucontext)) {
        /* A later handler has passed the signal on to us, and we to the one before. */
        return;
    } else if (writer != OFF && writer != tid) {
        leave_for_report(number, ucontext);
        wait_for(writer);
    }
    put_back(index_of(number));
    make_it_come_again(number, info);
}

static void on_signal(int number, siginfo_t *info, void *ucontext) {
    int saved_errno = errno;
    runtime_filter *is_runtimes = runtime_filters[index_of(number)];
    if (!is_runtimes || !is_runtimes(number, info, ucontext, false))
        handle(number, info, ucontext);
    errno = saved_errno;
}

/* ART and libjsig put the runtime before us by themselves. This is for a HotSpot whose handler we displace. */
static runtime_filter *filter_for(const struct sigaction *displaced) {
    runtime_filter *filter;
    Dl_info owner, runtime;
    *(void **)&filter = dlsym(RTLD_DEFAULT, "JVM_handle_linux_signal");
    bool is_runtimes = filter && dladdr(*(void **)&filter, &runtime) &&
                       dladdr(*(void *const *)&displaced->sa_sigaction, &owner) && owner.dli_fbase == runtime.dli_fbase;
    return is_runtimes ? filter : NULL;
}

static void take_signals(void) {
    struct sigaction action = {.sa_sigaction = on_signal,
                               .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER | SA_RESTART};
    /* A fault in the handler itself gets through, so that the earlier handler still has its turn. Nothing else does. */
    sigfillset(&action.sa_mask);
    sigdelset(&action.sa_mask, SIGSEGV);
    sigdelset(&action.sa_mask, SIGBUS);
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        /* Going in twice would make a ring of handlers that call each other. */
        if (is_in_chain[i] || sigaction(signals[i], NULL, &previous[i]) != 0)
            continue;
        runtime_filters[i] = filter_for(&previous[i]);
        is_in_chain[i] = sigaction(signals[i], &action, NULL) == 0;
    }
}

static int install(const char *directory) {
    if (atomic_load(&reporter) != OFF)
        return EALREADY;
    void *memory =
        reserve ? reserve : mmap(NULL, sizeof *reserve, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return errno;
    reserve = memory;
    int error = unstack_crash_prepare_thread();
    error = error ? error : unstack__crash_file_reserve(&reserve->file, directory);
    if (error)
        return error;
    for (size_t i = 0; i < MOST_FELLOW_CRASHES; i++)
        atomic_store(&fellows[i].tid, 0);
    atomic_store(&fellow_count, 0);
    atomic_store(&reporter, READY);
    take_signals();
    return 0;
}

int unstack_crash_install(const char *directory) {
    pthread_mutex_lock(&installing);
    int error = directory ? install(directory) : EINVAL;
    pthread_mutex_unlock(&installing);
    return error;
}

void unstack_crash_uninstall(void) {
    int ready = READY;
    pthread_mutex_lock(&installing);
    if (atomic_compare_exchange_strong(&reporter, &ready, OFF)) {
        put_all_back();
        unstack__crash_file_free_reserve(&reserve->file);
    }
    pthread_mutex_unlock(&installing);
}

/* Last of all destructors, so that theirs are still covered. A thread that exits must not cut a report short. */
__attribute__((destructor(101))) static void unload(void) {
    drop_inherited_report();
    int writer = atomic_load(&reporter);
    if (writer > READY && writer != unstack__own_tid())
        wait_for(writer);
    unstack_crash_uninstall();
}
