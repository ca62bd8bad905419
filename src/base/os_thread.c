/* Time and locks on POSIX systems. */
#include "base/os.h"

#include <time.h>

uint64_t clock_ns(void) {
    struct timespec now = {0};
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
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
