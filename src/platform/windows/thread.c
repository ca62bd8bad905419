/* Time, threads and locks. */
#include "platform/windows/win32.h"

#include <float.h>
#include <process.h>
#include <stdlib.h>
#include <time.h>

uint64_t clock_ns(void) {
    LARGE_INTEGER now, rate;
    QueryPerformanceCounter(&now);
    QueryPerformanceFrequency(&rate);
    uint64_t ticks = (uint64_t)now.QuadPart, per_second = (uint64_t)rate.QuadPart;
    return ticks / per_second * 1000000000 + ticks % per_second * 1000000000 / per_second;
}

uint64_t calendar_us(void) {
    const uint64_t from_1601_to_1970_us = UINT64_C(11644473600000000);
    FILETIME now;
    GetSystemTimePreciseAsFileTime(&now);
    return ((uint64_t)now.dwHighDateTime << 32 | now.dwLowDateTime) / 10 - from_1601_to_1970_us;
}

void calendar_add_time(struct buffer *out, uint64_t us) {
    __time64_t seconds = (__time64_t)(us / 1000000);
    const struct tm *parts = _gmtime64(&seconds); /* each thread has its own */
    char text[32];
    if (parts)
        buffer_add(out, (struct slice){text, strftime(text, sizeof text, "%Y-%m-%d %H:%M", parts)});
}

/* A size of 0 is that of the first thread's stack. */
static HANDLE start_thread(size_t stack_bytes, unsigned(__stdcall *run)(void *), void *context) {
    uintptr_t thread =
        _beginthreadex(NULL, (unsigned)stack_bytes, run, context, STACK_SIZE_PARAM_IS_A_RESERVATION, NULL);
    return (HANDLE)thread; // NOLINT(performance-no-int-to-ptr)
}

static void join_thread(HANDLE thread) {
    WaitForSingleObject(thread, INFINITE);
    CloseHandle(thread);
}

struct thread_call {
    void *(*run)(void *context);
    void *context;
};

static unsigned __stdcall run_call(void *context) {
    const struct thread_call *call = context;
    /* A new thread rounds long doubles to 53 bits, and MinGW's mathematics counts on all 64. */
    _fpreset();
    call->run(call->context);
    return 0;
}

bool call_with_stack(size_t stack_bytes, void *(*run)(void *context), void *context) {
    struct thread_call call = {run, context};
    HANDLE thread = stack_bytes <= UINT32_MAX ? start_thread(stack_bytes, run_call, &call) : NULL;
    if (thread)
        join_thread(thread);
    return thread;
}

size_t processor_count(void) {
    DWORD_PTR allowed = 0, all;
    GetProcessAffinityMask(GetCurrentProcess(), &allowed, &all);
    return allowed ? (size_t)__builtin_popcountll(allowed) : 1;
}

struct windows_thread_part {
    void (*run)(void *context, size_t part);
    void *context;
    size_t number;
    HANDLE thread;
};

static unsigned __stdcall run_part(void *context) {
    const struct windows_thread_part *part = context;
    part->run(part->context, part->number);
    return 0;
}

void run_in_parallel(size_t parts, void (*run)(void *context, size_t part), void *context) {
    struct windows_thread_part *others = parts > 1 ? calloc(parts, sizeof *others) : NULL;
    for (size_t i = 1; others && i < parts; i++) {
        others[i] = (struct windows_thread_part){.run = run, .context = context, .number = i};
        others[i].thread = start_thread(0, run_part, &others[i]);
    }
    for (size_t i = 0; i < parts; i++)
        if (!others || !others[i].thread)
            run(context, i);
    for (size_t i = 1; others && i < parts; i++)
        if (others[i].thread)
            join_thread(others[i].thread);
    free(others);
}

_Static_assert(sizeof(struct lock) == sizeof(SRWLOCK), "a lock is an SRWLOCK");

void lock_init(struct lock *lock) {
    InitializeSRWLock((SRWLOCK *)lock);
}

void lock_acquire(struct lock *lock) {
    AcquireSRWLockExclusive((SRWLOCK *)lock);
}

void lock_release(struct lock *lock) {
    ReleaseSRWLockExclusive((SRWLOCK *)lock);
}

void lock_destroy(struct lock *lock) {
    (void)lock;
}
