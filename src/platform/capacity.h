/* Limits on the memory and the threads of a long-lived process. */
#ifndef PLATFORM_CAPACITY_H
#define PLATFORM_CAPACITY_H

#include "platform/os.h"

/* The bytes of memory of the machine, or of the container if that is less. UINT64_MAX if the system does not tell. */
uint64_t memory_installed(void);

/* Returns freed memory to the system. An allocator may otherwise keep a peak for each of its threads' heaps. */
void memory_trim(void);

/* A counting semaphore: up to `count` threads may hold it at once. */
struct semaphore {
    struct lock lock;
    pthread_cond_t freed;
    size_t left;
};

void semaphore_init(struct semaphore *semaphore, size_t count);
void semaphore_acquire(struct semaphore *semaphore);
void semaphore_release(struct semaphore *semaphore);
void semaphore_free(struct semaphore *semaphore);

#endif
