/* Usage: faults MODE FOLDER [PLUGIN]. Installs the crash handler and crashes. Tests find the marked lines by their
 * names. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <unistd.h>
#include <unstack/capture.h>

#define KEEP __attribute__((noinline))

enum { CRASHERS = 8, PASSED_ON = 42, WRONG = 43, QUEUED_VALUE = 77 };

static const char *folder, *plugin;
static volatile int sink;
static int *volatile nowhere;
static void (*volatile no_function)(void);
static pthread_barrier_t together;

KEEP static void null(void) {
    nowhere[2] = 1; /* @null */
}

KEEP static void aborts(void) {
    abort(); /* @abort */
}

KEEP static void trap(void) {
    __builtin_trap(); /* @trap */
}

KEEP static void null_call(void) {
    no_function(); /* @null-call */
    sink++;
}

KEEP static void overflow(void) {
    if (sink >= 0)
        overflow(); /* @overflow */
    sink++;
}

static void start(void *(*function)(void *)) {
    pthread_t thread;
    pthread_create(&thread, NULL, function, NULL);
}

static void wait_for_ever(void) {
    for (;;)
        pause();
}

static void *overflow_here(void *unused) {
    unstack_crash_prepare_thread();
    overflow();
    return unused;
}

static void thread_overflow(void) {
    start(overflow_here);
    wait_for_ever();
}

/* Overwrites its own return address and its callers', and then returns through them. */
KEEP static void smash(void) {
    volatile char local[8];
    volatile char *volatile end = local;
    for (int i = 0; i < 256; i++)
        end[i] = 0x12; /* NOLINT(clang-analyzer-security.ArrayBound): the overrun is the point */
    sink += getpid();
}

static void *idle(void *unused) {
    pthread_barrier_wait(&together);
    for (;;)
        pause(); /* @idle */
    return unused;
}

static void start_idler(void) {
    pthread_barrier_init(&together, NULL, 2);
    start(idle);
    pthread_barrier_wait(&together);
    usleep(2000);
}

/* With a second thread, the allocator takes its lock before it meets the damage. */
KEEP static void in_malloc(void) {
    static char *volatile blocks[3];
    start_idler();
    blocks[0] = malloc(2000);
    blocks[1] = malloc(2000);
    free(blocks[0]);
    memset(blocks[0], 0x12, 16); /* NOLINT(clang-analyzer-unix.Malloc): the damage is the point */
    blocks[2] = malloc(3000);    /* @in-malloc */
}

static void *load_plugin(void *unused) {
    dlopen(plugin, RTLD_NOW);
    return unused;
}

/* The plugin's constructor calls this, from within dl_iterate_phdr() from within dlopen(). */
void while_loading(void);
void while_loading(void) {
    idle(NULL);
}

static void loader_lock(void) {
    pthread_barrier_init(&together, NULL, 2);
    start(load_plugin);
    pthread_barrier_wait(&together);
    null();
}

static void *crash_together(void *unused) {
    pthread_barrier_wait(&together);
    null();
    return unused;
}

static void threads(void) {
    pthread_barrier_init(&together, NULL, CRASHERS);
    for (int i = 0; i < CRASHERS; i++)
        start(crash_together);
    wait_for_ever();
}

/* The main thread would end the process as soon as a signal woke it. */
static void *crash_soon(void *unused) {
    usleep(20000);
    null();
    return unused;
}

static void woken_main(void) {
    start(crash_soon);
    pause();
}

static void with_idler(void) {
    start_idler();
    null();
}

static void *sleep_for_ever(void *unused) {
    wait_for_ever();
    return unused;
}

/* The mappings lie below the C library, so that comes too late for the report's list. */
static void crowded(void) {
    pthread_attr_t small;
    pthread_t thread;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, (size_t)128 * 1024);
    for (int i = 0; i < 1030; i++)
        pthread_create(&thread, &small, sleep_for_ever, NULL);
    for (int i = 0; i < 2 * 2050; i++)
        if (mmap(NULL, 1, i % 2 ? PROT_READ | PROT_EXEC : PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED)
            exit(WRONG);
    aborts();
}

static void size_limit(void) {
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){0, 0});
    null();
}

static void descriptor_limit(void) {
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, 0});
    null();
}

/* The child shares the reserved file, and lives until its parent's end of the pipe is closed. */
static void fork_bystander(void) {
    int ends[2];
    char byte;
    if (pipe(ends) == 0 && fork() == 0)
        _exit(close(ends[1]) || read(ends[0], &byte, 1));
}

static void full_disk(void) {
    static char block[4096];
    fork_bystander();
    int filler = chdir(folder) == 0 ? open("filler", O_WRONLY | O_CREAT, 0600) : -1;
    while (filler >= 0 && write(filler, block, sizeof block) > 0)
        continue;
    if (errno == ENOSPC)
        null();
}

static void no_descriptor(void) {
    start_idler();
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){64, 64});
    while (open("/dev/null", O_RDONLY) >= 0)
        continue;
    null();
}

static void earlier_handler(int number, siginfo_t *info, void *context) {
    (void)context;
    bool is_original = number == SIGSEGV ? info->si_code == SEGV_MAPERR && info->si_addr == nowhere + 2
                                         : info->si_code == SI_QUEUE && info->si_value.sival_int == QUEUED_VALUE;
    _exit(is_original ? PASSED_ON : WRONG);
}

static struct sigaction displaced;

static void later_handler(int number, siginfo_t *info, void *context) {
    displaced.sa_sigaction(number, info, context);
}

static void set_handler(int number, void (*handler)(int, siginfo_t *, void *)) {
    sigaction(number, &(struct sigaction){.sa_sigaction = handler, .sa_flags = SA_SIGINFO | SA_ONSTACK}, &displaced);
}

static void chained(void) {
    null();
}

static void chained_sent(void) {
    sigqueue(getpid(), SIGABRT, (union sigval){.sival_int = QUEUED_VALUE});
    wait_for_ever();
}

static void chained_between(void) {
    set_handler(SIGSEGV, later_handler);
    null();
}

static void use_signal_stack(int number) {
    volatile char frame[8192];
    for (size_t i = 0; i < sizeof frame; i++)
        frame[i] = (char)number;
}

/* A profiler's signals keep coming, and the later handler does not block them. */
static void chained_profiled(void) {
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = use_signal_stack, .sa_flags = SA_ONSTACK}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL);
    chained_between();
}

static sigjmp_buf before_fault;

static void recover(int number, siginfo_t *info, void *context) {
    (void)info, (void)context;
    siglongjmp(before_fault, number);
}

/* The earlier handler carries on, and a later one for another signal must still be there. */
static void recovered(void) {
    struct sigaction current;
    unstack_crash_uninstall();
    set_handler(SIGSEGV, recover);
    unstack_crash_install(folder);
    set_handler(SIGFPE, later_handler);
    if (!sigsetjmp(before_fault, true))
        null();
    sigaction(SIGFPE, NULL, &current);
    _exit(current.sa_sigaction == later_handler ? PASSED_ON : WRONG);
}

static void cancelled(void) {
    pthread_cancel(pthread_self());
    null();
}

/* It blocks the reporter's signal, so the report lasts. The first to see the report begin forks a child that crashes.
 */
static void *fork_during_report(void *unused) {
    static atomic_flag has_forked = ATOMIC_FLAG_INIT;
    sigset_t held, pending;
    sigemptyset(&held);
    sigaddset(&held, SIGRTMAX - 5);
    pthread_sigmask(SIG_BLOCK, &held, NULL);
    pthread_barrier_wait(&together);
    while (sigpending(&pending) == 0 && !sigismember(&pending, SIGRTMAX - 5))
        usleep(1000);
    if (!atomic_flag_test_and_set(&has_forked) && fork() == 0)
        aborts();
    wait_for_ever();
    return unused;
}

static void forked(void) {
    pthread_barrier_init(&together, NULL, CRASHERS + 1);
    for (int i = 0; i < CRASHERS; i++)
        start(fork_during_report);
    pthread_barrier_wait(&together);
    null();
}

static void chained_uninstalled(void) {
    unstack_crash_uninstall();
    null();
}

static void chained_uninstalled_between(void) {
    set_handler(SIGSEGV, later_handler);
    chained_uninstalled();
}

static void chained_reinstalled(void) {
    set_handler(SIGSEGV, later_handler);
    unstack_crash_uninstall();
    if (unstack_crash_install("/dev/null/x") == ENOTDIR && unstack_crash_install(folder) == 0 &&
        unstack_crash_install(folder) == EALREADY && chdir("/") == 0)
        null();
}

static const struct {
    const char *name;
    void (*run)(void);
} modes[] = {
    {"null", null},
    {"abort", aborts},
    {"trap", trap},
    {"null-call", null_call},
    {"overflow", overflow},
    {"thread-overflow", thread_overflow},
    {"smash", smash},
    {"in-malloc", in_malloc},
    {"loader-lock", loader_lock},
    {"threads", threads},
    {"woken-main", woken_main},
    {"with-idler", with_idler},
    {"crowded", crowded},
    {"size-limit", size_limit},
    {"descriptor-limit", descriptor_limit},
    {"full-disk", full_disk},
    {"no-descriptor", no_descriptor},
    {"recovered", recovered},
    {"cancelled", cancelled},
    {"forked", forked},
    {"chained", chained},
    {"chained-profiled", chained_profiled},
    {"chained-sent", chained_sent},
    {"chained-between", chained_between},
    {"chained-uninstalled", chained_uninstalled},
    {"chained-uninstalled-between", chained_uninstalled_between},
    {"chained-reinstalled", chained_reinstalled},
};

int main(int argc, char **argv) {
    if (argc < 3)
        return WRONG;
    folder = argv[2];
    plugin = argv[3];
    if (strncmp(argv[1], "chained", strlen("chained")) == 0) {
        set_handler(SIGSEGV, earlier_handler);
        set_handler(SIGABRT, earlier_handler);
    }
    if (unstack_crash_install(folder) != 0)
        return WRONG;
    for (size_t i = 0; i < sizeof modes / sizeof *modes; i++)
        if (strcmp(argv[1], modes[i].name) == 0)
            modes[i].run(); /* @main */
    return 0;
}
