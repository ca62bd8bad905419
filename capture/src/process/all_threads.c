/* All threads are asked before any is waited for, so that those which block signals share one timeout. */
#include "process/all_threads.h"

#include "process/interrupt.h"

#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { POLL_MS = 1 };

static struct all_threads *_Atomic current;

static void answer(void *ucontext) {
    struct all_threads *threads = atomic_load(&current);
    uint64_t deadline_ms = unstack__now_ms() + MAX_HOLD_MS;
    int tid = unstack__own_tid();
    for (int round; (round = atomic_load(&threads->round)) % 2 && unstack__now_ms() < deadline_ms;) {
        for (size_t i = 0; i < threads->count; i++)
            if (threads->list[i].tid == tid)
                atomic_store(&threads->list[i].ucontext, ucontext);
        atomic_fetch_add(&threads->stopped, 1);
        unstack__wait_while(&threads->round, round, deadline_ms);
        atomic_fetch_sub(&threads->stopped, 1);
    }
}

static void add_thread(struct all_threads *threads, const char *name) {
    int tid = 0;
    for (; *name >= '0' && *name <= '9'; name++)
        tid = tid * 10 + (*name - '0');
    if (!tid || tid == unstack__own_tid())
        return;
    threads->has_more = threads->count == MAX_THREADS;
    if (threads->has_more)
        return;
    atomic_store(&threads->list[threads->count].ucontext, NULL);
    atomic_store(&threads->list[threads->count++].tid, tid);
}

/* Reads /proc/self/task by system calls, because opendir() allocates. */
static void list_threads(struct all_threads *threads) {
    enum { RECORD_SIZE_AT = 16, NAME_AT = 19 };
    _Alignas(8) char records[1024];
    int folder = unstack__open("/proc/self/task", O_RDONLY | O_DIRECTORY);
    threads->count = 0;
    threads->has_more = false;
    if (folder < 0)
        return;
    for (long size; !threads->has_more && (size = syscall(SYS_getdents64, folder, records, sizeof records)) > 0;) {
        uint16_t record_size;
        for (long at = 0; at < size; at += record_size) {
            memcpy(&record_size, records + at + RECORD_SIZE_AT, sizeof record_size);
            add_thread(threads, records + at + NAME_AT);
        }
    }
    unstack__close(folder);
}

/* Waits a moment. False once no thread has stopped or resumed for ANSWER_MS. */
static bool await_change(struct all_threads *threads, int *stopped, uint64_t *deadline_ms) {
    if (unstack__wait_while(&threads->stopped, *stopped, unstack__now_ms() + POLL_MS))
        *deadline_ms = unstack__now_ms() + ANSWER_MS;
    *stopped = atomic_load(&threads->stopped);
    return unstack__now_ms() < *deadline_ms;
}

void unstack__stop_all_threads(struct all_threads *threads, bool (*should_skip)(const void *context, int tid),
                               const void *context) {
    int stopped = 0;
    list_threads(threads);
    /* A child of vfork() has no other threads, and must leave its parent's `current` alone. */
    if (threads->count == 0)
        return;
    atomic_store(&current, threads);
    atomic_store(&threads->round, (threads->round + 1) | 1);
    for (size_t i = 0; i < threads->count; i++)
        unstack__interrupt(threads->list[i].tid, INTERRUPT_STOP, answer);
    uint64_t deadline_ms = unstack__now_ms() + ANSWER_MS;
    for (struct stopped_thread *thread = threads->list; thread < threads->list + threads->count; thread++)
        while (!atomic_load(&thread->ucontext) && !should_skip(context, thread->tid) &&
               unstack__has_thread(thread->tid))
            if (!await_change(threads, &stopped, &deadline_ms))
                return;
}

/* Waits for the threads to leave our handler, which would otherwise top their stacks in the system's tombstone. */
void unstack__resume_all_threads(struct all_threads *threads) {
    uint64_t deadline_ms = unstack__now_ms() + ANSWER_MS;
    if (threads->round % 2)
        unstack__set_and_wake(&threads->round, threads->round + 1);
    for (int stopped = atomic_load(&threads->stopped); stopped && await_change(threads, &stopped, &deadline_ms);)
        continue;
}
