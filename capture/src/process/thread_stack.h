/* How far up from a stack pointer the calling thread may read without a check. Signal-safe. */
#ifndef PROCESS_THREAD_STACK_H
#define PROCESS_THREAD_STACK_H

#include <stdint.h>

/* The end of the thread's own stack, or `sp` itself if that lies on another, such as a coroutine's or a handler's. */
uintptr_t unstack__stack_end(uintptr_t sp);

#endif
