/* Time and locks on POSIX systems. */
#include "base/os.h"

#include <time.h>

uint64_t clock_ns(void) {
    struct timespec now = {0};
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

bool call_with_stack(size_t stack_bytes, void *(*run)(void *context), void *context) {
    pthread_attr_t attributes;
    pthread_t thread;
    if (pthread_attr_init(&attributes) != 0)
        return false;
    bool is_started = pthread_attr_setstacksize(&attributes, stack_bytes) == 0 &&
                      pthread_create(&thread, &attributes, run, context) == 0;
    pthread_attr_destroy(&attributes);
    return is_started && pthread_join(thread, NULL) == 0;
}

void lock_init(struct lock *lock) {
    pthread_mutex_init(&lock->mutex, NULL);
}

void lock_acquire(struct lock *lock) {
    pthread_mutex_lock(&lock->mutex);
}

void lock_release(struct lock *lock) {
    pthread_mutex_unlock(&lock->mutex);
}

void lock_destroy(struct lock *lock) {
    pthread_mutex_destroy(&lock->mutex);
}
