/* Prints the nanoseconds per frame of three stack walkers, 32 distinct frames deep and without frame pointers. */
#define UNW_LOCAL_ONLY
#include <libunwind.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unstack/capture.h>
#include <unwind.h>

enum { OURS, LIBGCC, LIBUNWIND, WALKERS };
enum { CAPACITY = 64, ROUNDS = 21, WALKS = 2000 };

static struct trace {
    uintptr_t pcs[CAPACITY];
    size_t count;
} traces[WALKERS];

static volatile int sink;

static _Unwind_Reason_Code add_frame(struct _Unwind_Context *context, void *argument) {
    struct trace *trace = argument;
    trace->pcs[trace->count] = _Unwind_GetIP(context);
    trace->count += trace->pcs[trace->count] && trace->count + 1 < CAPACITY;
    return _URC_NO_REASON;
}

__attribute__((noinline)) static void walk(int walker) {
    struct trace *trace = &traces[walker];
    trace->count = 0;
    if (walker == OURS)
        trace->count = unstack_capture(trace->pcs, CAPACITY);
    else if (walker == LIBGCC)
        _Unwind_Backtrace(add_frame, trace);
    else
        trace->count = (size_t)unw_backtrace((void **)trace->pcs, CAPACITY);
    sink++;
}

static double now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

/* A line for each round, with the walkers in turn; then whether they saw the same callers. */
__attribute__((noinline)) static void measure(void) {
    for (int round = 0; round < ROUNDS; round++) {
        for (volatile int walker = 0; walker < WALKERS; walker++) {
            double start = now_ns();
            for (int i = 0; i < WALKS; i++)
                walk(walker);
            printf("%f ", (now_ns() - start) / WALKS / (double)traces[walker].count);
        }
        printf("\n");
    }
    bool agree = true;
    for (int walker = LIBGCC; walker < WALKERS; walker++)
        agree &=
            traces[walker].count == traces[OURS].count &&
            memcmp(traces[walker].pcs + 1, traces[OURS].pcs + 1, (traces[OURS].count - 1) * sizeof(uintptr_t)) == 0;
    printf("%s\n", agree ? "agree" : "differ");
}

#define FRAME(name, callee)                                                                                            \
    __attribute__((noinline)) static void name(void) {                                                                 \
        callee();                                                                                                      \
        sink += __COUNTER__;                                                                                           \
    }
#define THREE(name, callee) FRAME(name##_1, callee) FRAME(name##_2, name##_1) FRAME(name, name##_2)
#define NINE(name, callee) THREE(name##_a, callee) THREE(name##_b, name##_a) THREE(name, name##_b)
NINE(inner, measure)
NINE(middle, inner)
NINE(outer, middle)

int main(void) {
    outer();
    return 0;
}
