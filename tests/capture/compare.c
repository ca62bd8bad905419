/* Usage: compare timer|calls POINTS. Holds our stack against _Unwind_Backtrace's at that many points of a workload. */
#include <regex.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <unstack/capture.h>
#include <unwind.h>

#define KEEP __attribute__((noinline))

enum { CAPACITY = 256, WORDS = 200, TIMER_MICROSECONDS = 200 };

struct trace {
    uintptr_t pcs[CAPACITY];
    size_t count;
};

static volatile sig_atomic_t points, whole, differing, lost, is_in_libgcc;
static sigjmp_buf libgcc_crashed;
static volatile unsigned sink;
static bool is_at_calls;

static _Unwind_Reason_Code add_frame(struct _Unwind_Context *context, void *argument) {
    struct trace *trace = argument;
    if (_Unwind_GetIP(context) && trace->count < CAPACITY)
        trace->pcs[trace->count++] = _Unwind_GetIP(context);
    return _URC_NO_REASON;
}

/* libgcc reads unchecked, and so crashes where a table is wrong for an instruction. Such a point tells nothing. */
static void on_fault(int number) {
    if (is_in_libgcc)
        siglongjmp(libgcc_crashed, 1); /* NOLINT(bugprone-signal-handler,cert-sig30-c): libgcc holds no lock */
    signal(number, SIG_DFL);
}

/* The first frames are two places in this function. libgcc stops where we begin to guess, and on arm one frame sooner.
 */
KEEP static void compare(void) {
    struct trace theirs = {0}, ours;
    struct unstack_stack stack = {.pcs = ours.pcs, .capacity = CAPACITY};
    unstack_capture_stack(&stack);
    if (sigsetjmp(libgcc_crashed, 1) != 0) {
        is_in_libgcc = false;
        lost++;
        return;
    }
    is_in_libgcc = true;
    _Unwind_Backtrace(add_frame, &theirs);
    is_in_libgcc = false;
#ifdef __arm__
    stack.certain--;
#endif
    bool is_same = theirs.count == stack.certain &&
                   memcmp(theirs.pcs + 1, ours.pcs + 1, (theirs.count - 1) * sizeof(uintptr_t)) == 0;
    if (!is_same && differing++ == 0)
        for (size_t i = 0; i < theirs.count || i < stack.count; i++)
            fprintf(stderr, "%zu: %zx %zx\n", i, i < stack.count ? (size_t)ours.pcs[i] : 0, (size_t)theirs.pcs[i]);
    whole += stack.end == UNSTACK_END_OUTERMOST;
    points++;
}

/* One shot at a time, so that the workload moves on between two points however slow a comparison is. */
static void set_timer(int microseconds) {
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, microseconds}}, NULL);
}

static void on_timer(int number) {
    (void)number;
    compare(); /* NOLINT(bugprone-signal-handler,cert-sig30-c): it prints only when the test has failed */
    set_timer(TIMER_MICROSECONDS + points % 97);
}

static int by_text(const void *a, const void *b) {
    if (is_at_calls && sink++ % 61 == 0)
        compare();
    return strcmp(a, b);
}

/* A frame of unknown size and extra alignment, which GCC describes with expressions. */
KEEP static void sort_words(size_t count) {
    _Alignas(64) volatile double weights[8] = {1};
    char(*words)[24] = __builtin_alloca(count * sizeof *words);
    for (size_t i = 0; i < count; i++)
        snprintf(words[i], sizeof *words, "%g",
                 strtod("3.25e-2", NULL) * (double)((sink + i) * 7919 % 1000) + weights[i % 8]);
    qsort(words, count, sizeof *words, by_text);
}

KEEP static void match(void) {
    regex_t pattern;
    if (regcomp(&pattern, "^([a-z]+[0-9]*)+@(shop|cart)\\.[a-z]{2,4}$", REG_EXTENDED) != 0)
        abort();
    sink += (unsigned)regexec(&pattern, "tea42jam7@cart.example", 0, NULL, 0);
    regfree(&pattern);
}

KEEP static void descend(unsigned depth) {
    if (depth)
        descend(depth - 1);
    else if (sink % 2)
        sort_words(WORDS - sink % 50);
    else
        match();
    sink++;
}

int main(int argc, char **argv) {
    if (argc != 3)
        return 2;
    is_at_calls = strcmp(argv[1], "calls") == 0;
    compare();
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = on_fault}, NULL);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_timer}, NULL);
    set_timer(is_at_calls ? 0 : TIMER_MICROSECONDS);
    for (unsigned round = 0; points < strtol(argv[2], NULL, 10); round++)
        descend(round % 20);
    signal(SIGALRM, SIG_IGN);
    printf("%d %d %d %d\n", points, whole, differing, lost);
    return 0;
}
