/*
 * Usage: signals FOLDER STEP... Runs the steps in order, so that a test can spell out what an app does with signals.
 * A step is NAME or NAME:NUMBER. A handler's name installs it for that signal. Tests find the marked lines by their
 * names.
 */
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
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
#include <unstack/capture.h>

#define KEEP __attribute__((noinline))
#define UNUSED __attribute__((unused))
#define HANDLER(name) static void name(UNUSED int number, UNUSED siginfo_t *info, UNUSED void *context)
#define STEP(name) KEEP static void name(UNUSED int number)

enum { EXITED_IN_HANDLER = 42, WRONG = 43, PAGE = 4096, KERNEL_FRAME_SIZE = 51 /* AT_MINSIGSTKSZ */ };

static char *folder, **next_step;
static int *volatile nowhere, *volatile guarded;
static _Thread_local sigjmp_buf before_signal;
static _Thread_local volatile bool is_expected, saves_mask = true;
static struct sigaction displaced[2][NSIG];

static void run(const char *step);

static void say(const char *text) {
    if (write(STDOUT_FILENO, text, strlen(text)) < 0)
        _exit(WRONG);
}

static void mask(int how, uint64_t signals) {
    syscall(SYS_rt_sigprocmask, how, &signals, NULL, sizeof signals);
}

/* Handlers */

HANDLER(jumps) {
    if (is_expected)
        siglongjmp(before_signal, 1);
    _exit(EXITED_IN_HANDLER);
}

HANDLER(jumps_or_resets) {
    if (is_expected)
        siglongjmp(before_signal, 1);
    signal(number, SIG_DFL);
}

HANDLER(rearms_and_jumps) {
    sigaction(number, &(struct sigaction){.sa_sigaction = rearms_and_jumps, .sa_flags = SA_SIGINFO}, NULL);
    jumps(number, info, context);
}

HANDLER(returns) {
    say("handled\n");
}

HANDLER(unguards) {
    if (info->si_addr == guarded)
        mprotect(guarded, PAGE, PROT_READ | PROT_WRITE);
    else
        signal(number, SIG_DFL);
}

HANDLER(unguards_and_resets) {
    unguards(number, info, context);
    signal(number, SIG_DFL);
}

HANDLER(ends_thread) {
    pthread_exit(NULL);
}

HANDLER(aborts) {
    abort();
}

HANDLER(exits) {
    exit(EXITED_IN_HANDLER);
}

HANDLER(unblocks_and_raises) {
    mask(SIG_SETMASK, 0);
    signal(number, SIG_DFL);
    raise(number);
}

HANDLER(works_and_exits) {
    for (clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 3;)
        continue;
    _exit(usleep(150000) == 0 ? EXITED_IN_HANDLER : WRONG);
}

/* It leaves the new program's mask to the new program. */
HANDLER(restarts) {
    execl("/proc/self/exe", "signals", folder, "unblock", (char *)NULL);
}

static void pass_on(const struct sigaction *action, int number, siginfo_t *info, void *context) {
    if (action->sa_handler == SIG_DFL)
        signal(number, SIG_DFL);
    else
        action->sa_sigaction(number, info, context);
}

HANDLER(calls_displaced) {
    say("called\n");
    pass_on(&displaced[0][number], number, info, context);
}

/* As Breakpad does. */
HANDLER(restores_displaced) {
    say("restored\n");
    sigaction(number, &displaced[1][number], NULL);
    if (info->si_code <= 0)
        raise(number);
}

/* As Android's does: it prints what it sees, goes round any signal chain to reset the action, and queues the signal. */
HANDLER(system_handler) {
    uintptr_t pcs[16];
    const uint64_t by_default[4] = {0};
    char text[4096];
    struct unstack_stack stack = {.pcs = pcs, .capacity = 16};
    snprintf(text, sizeof text, "system: signal %d, code %d\n", info->si_signo, info->si_code);
    say(text);
    unstack_capture_context(context, &stack);
    unstack_format_stack(&stack, true, text, sizeof text);
    say(text);
    syscall(SYS_rt_sigaction, number, by_default, NULL, sizeof *by_default);
#ifndef __x86_64__
    /* qemu takes a queued fault for one of its own. Android 5 lets a fault recur too. */
    if (info->si_code > 0)
        return;
#endif
    syscall(SYS_rt_tgsigqueueinfo, getpid(), syscall(SYS_gettid), number, info);
}

static const struct handler {
    const char *name;
    void (*function)(int, siginfo_t *, void *);
    unsigned flags;
} handlers[] = {
    {"jumps", jumps, 0},
    {"jumps-on-stack", jumps, SA_ONSTACK},
    {"jumps-nodefer", jumps, SA_NODEFER},
    {"jumps-once", jumps, SA_RESETHAND},
    {"jumps-or-resets", jumps_or_resets, 0},
    {"rearms-and-jumps", rearms_and_jumps, SA_RESETHAND},
    {"returns", returns, 0},
    {"returns-once", returns, SA_RESETHAND},
    {"unguards", unguards, 0},
    {"unguards-and-resets", unguards_and_resets, 0},
    {"ends-thread", ends_thread, 0},
    {"aborts", aborts, 0},
    {"exits", exits, 0},
    {"unblocks-and-raises", unblocks_and_raises, 0},
    {"works-and-exits", works_and_exits, 0},
    {"restarts", restarts, 0},
    {"calls-displaced", calls_displaced, SA_ONSTACK},
    {"restores-displaced", restores_displaced, SA_ONSTACK},
    {"system", system_handler, SA_ONSTACK},
};

/* Signals that are meant to be survived */

STEP(probe) {
    is_expected = true;
    if (!sigsetjmp(before_signal, saves_mask))
        number ? raise(number) : (nowhere[1] = 1); /* @probe */
    is_expected = false;
}

STEP(plain_jumps) {
    saves_mask = false;
}

STEP(touch) {
    guarded = guarded ? guarded : mmap(NULL, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(guarded, PAGE, PROT_NONE);
    *guarded = 1; /* @touch */
}

/* Ends */

STEP(null) {
    nowhere[2] = 1; /* @null */
}

/* On x86-64 the kernel gives no address for this one, so it is queued again rather than left to recur. */
STEP(wild) {
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the address is the point */
    *(volatile int *)(uintptr_t)0xdeadbeefdeadbeef = 1; /* @wild */
}

STEP(call_abort) {
    abort(); /* @abort */
}

STEP(call_raise) {
    raise(number);
}

STEP(kill_self) {
    kill(getpid(), SIGKILL);
}

/* The rest */

STEP(install) {
    if (unstack_crash_install(folder) != number)
        _exit(WRONG);
}

STEP(uninstall) {
    unstack_crash_uninstall();
}

STEP(set_default) {
    signal(number, SIG_DFL);
}

STEP(ignore) {
    signal(number, SIG_IGN);
}

STEP(block) {
    mask(SIG_SETMASK, UINT64_MAX);
}

STEP(unblock) {
    mask(SIG_SETMASK, 0);
}

STEP(prepare) {
    unstack_crash_prepare_thread();
}

/* Room for the kernel's frame, which differs by processor, and that many KB. Below it lies a guard page. */
STEP(small_stack) {
    size_t size = (getauxval(KERNEL_FRAME_SIZE) ? getauxval(KERNEL_FRAME_SIZE) : PAGE) + (size_t)number * 1024;
    char *memory = mmap(NULL, PAGE + size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(memory, PAGE, PROT_NONE);
    sigaltstack(&(stack_t){.ss_sp = memory + PAGE, .ss_size = size}, NULL);
}

STEP(nap) {
    for (struct timespec left = {0, number * 1000000L}; nanosleep(&left, &left) != 0;)
        continue;
}

STEP(work) {
    for (clock_t start = clock(); clock() - start < (clock_t)number * (CLOCKS_PER_SEC / 1000);)
        continue;
}

/* Removes the folder and that many of its parents. */
STEP(clear) {
    char path[PAGE];
    snprintf(path, sizeof path, "%s", folder);
    for (int i = 0; i <= number; i++, *strrchr(path, '/') = '\0')
        if (rmdir(path) != 0)
            _exit(WRONG);
}

STEP(use_up_descriptors) {
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){64, 64});
    while (open("/dev/null", O_RDONLY) >= 0)
        continue;
}

/* The deleted file that holds room for the report must still have its size. */
STEP(check_reserve) {
    struct stat status;
    for (int i = 3; i < 64; i++)
        if (fstat(i, &status) == 0 && S_ISREG(status.st_mode) && status.st_nlink == 0 && status.st_size > 0)
            return;
    _exit(WRONG);
}

static bool declines(UNUSED int number, UNUSED siginfo_t *info, UNUSED void *context) {
    return false;
}

/* As ART claims a signal from libsigchain. */
STEP(claim) {
    struct {
        bool (*handler)(int, siginfo_t *, void *);
        sigset_t mask;
        uint64_t flags;
    } action = {.handler = declines};
    void (*add)(int number, void *action);
    *(void **)&add = dlsym(RTLD_DEFAULT, "AddSpecialSignalHandlerFn");
    if (!add)
        _exit(WRONG);
    add(number, &action);
}

/* These run the step after them */

STEP(repeat) {
    for (const char *step = *next_step++; number-- > 0;)
        run(step);
}

static void *run_in_thread(void *step) {
    run(step);
    return NULL;
}

static void *run_for_ever(void *step) {
    for (;;)
        run(step);
    return NULL;
}

STEP(in_threads) {
    pthread_t threads[100];
    char *step = *next_step++;
    for (int i = 0; i < number; i++)
        pthread_create(&threads[i], NULL, run_in_thread, step);
    for (int i = 0; i < number; i++)
        pthread_join(threads[i], NULL);
}

STEP(in_background) {
    pthread_t thread;
    for (char *step = *next_step++; number-- > 0;)
        pthread_create(&thread, NULL, run_for_ever, step);
}

STEP(idle) {
    for (;;)
        pause(); /* @idle */
}

STEP(probe_and_idle) {
    saves_mask = false;
    probe(0);
    for (;;)
        pause();
}

STEP(await_signals) {
    sigset_t all;
    sigfillset(&all);
    sigwait(&all, &number);
}

STEP(in_vfork) {
    for (const char *step = *next_step++; number-- > 0;) {
        pid_t child = vfork(); /* NOLINT(*vfork,*unsafe-functions,cert-*): it is what is tested */
        if (child == 0) {
            run(step); /* NOLINT(clang-analyzer-unix.Vfork) */
            _exit(0);
        }
        waitpid(child, NULL, 0);
    }
}

STEP(in_fork) {
    const char *step = *next_step++;
    if (fork() == 0) {
        run(step);
        _exit(0);
    }
    wait(NULL);
}

static const struct step {
    const char *name;
    void (*function)(int number);
} steps[] = {
    {"probe", probe},
    {"plain-jumps", plain_jumps},
    {"touch", touch},
    {"null", null},
    {"wild", wild},
    {"abort", call_abort},
    {"raise", call_raise},
    {"kill", kill_self},
    {"exit", exit},
    {"install", install},
    {"uninstall", uninstall},
    {"default", set_default},
    {"ignore", ignore},
    {"block", block},
    {"unblock", unblock},
    {"prepare", prepare},
    {"small-stack", small_stack},
    {"nap", nap},
    {"work", work},
    {"clear", clear},
    {"use-up-descriptors", use_up_descriptors},
    {"check-reserve", check_reserve},
    {"claim", claim},
    {"repeat", repeat},
    {"threads", in_threads},
    {"background", in_background},
    {"idle", idle},
    {"probe-and-idle", probe_and_idle},
    {"await-signals", await_signals},
    {"vfork", in_vfork},
    {"fork", in_fork},
};

static void run(const char *step) {
    size_t length = strcspn(step, ":");
    int number = step[length] ? (int)strtol(step + length + 1, NULL, 10) : 0;
    for (const struct step *known = steps; known < steps + sizeof steps / sizeof *steps; known++) {
        if (strlen(known->name) == length && strncmp(step, known->name, length) == 0) {
            known->function(number);
            return;
        }
    }
    for (const struct handler *known = handlers; known < handlers + sizeof handlers / sizeof *handlers; known++) {
        if (strlen(known->name) != length || strncmp(step, known->name, length) != 0)
            continue;
        struct sigaction action = {.sa_sigaction = known->function, .sa_flags = (int)(SA_SIGINFO | known->flags)};
        sigaction(number, &action, &displaced[known->function != calls_displaced][number]);
        return;
    }
    _exit(WRONG);
}

int main(int argc, char **argv) {
    folder = argv[1];
    for (next_step = argv + 2; next_step < argv + argc;)
        run(*next_step++);
    return 0;
}
