/* How far up from a stack pointer the calling thread may read without a check. Signal-safe. */
#ifndef PROCESS_THREAD_STACK_H
#define PROCESS_THREAD_STACK_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

/* The end of the thread's own stack, or `sp` itself if that lies on another, such as a coroutine's or a handler's. */
uintptr_t unstack__stack_end(uintptr_t sp);

/* Makes a thread key that a signal handler may set. Not itself signal-safe. */
bool unstack__make_safe_key(pthread_key_t *key, void (*destructor)(void *));

#endif
