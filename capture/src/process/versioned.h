/*
 * A slot that nobody waits for. Its version is odd while it is written; a reader that meets a write, or a writer that
 * meets another, gives up and does without the cache. So a signal handler may interrupt either.
 */
#ifndef PROCESS_VERSIONED_H
#define PROCESS_VERSIONED_H

#include "process/kernel.h"

#include <string.h>

/* The version that was read, or 0 if the slot is empty or was being written. */
static inline unsigned versioned_read(const atomic_uint *version, const void *slot, void *out, size_t size) {
    unsigned before = atomic_load_explicit(version, memory_order_acquire);
    memcpy(out, slot, size);
    atomic_thread_fence(memory_order_acquire);
    return before % 2 == 0 && before == atomic_load_explicit(version, memory_order_relaxed) ? before : 0;
}

/* The version that the write will have, or 0 if another is under way. */
static inline unsigned versioned_begin(atomic_uint *version) {
    unsigned before = atomic_load_explicit(version, memory_order_relaxed);
    if (before % 2 || !atomic_compare_exchange_strong(version, &before, before + 1))
        return 0;
    atomic_thread_fence(memory_order_release);
    return before + 2;
}

static inline void versioned_end(atomic_uint *version) {
    atomic_fetch_add_explicit(version, 1, memory_order_release);
}

#endif
