/* What keeps a long-lived process within its machine. */
#ifndef PLATFORM_CAPACITY_H
#define PLATFORM_CAPACITY_H

#include "platform/os.h"

/* The machine's, or the container's if that is less. UINT64_MAX if the system does not tell. */
uint64_t memory_installed(void);

/* Returns freed memory to the system. An allocator may otherwise keep a peak for each of its threads' heaps. */
void memory_give_back(void);

/* A lock that several threads may hold at once. */
struct turns {
    struct lock lock;
    pthread_cond_t freed;
    size_t left;
};

void turns_init(struct turns *turns, size_t count);
void turns_take(struct turns *turns);
void turns_give(struct turns *turns);
void turns_destroy(struct turns *turns);

#endif
