/* Rows by address, shared by all threads without a lock. Signal-safe. */
#ifndef PROCESS_ROW_CACHE_H
#define PROCESS_ROW_CACHE_H

#include "process/kernel.h"
#include "process/module.h"

enum { REMEMBERED_HANDLES = 4 };

/* The state of one walk. */
struct cached_unwinder {
    struct unwinder unwinder;
    struct process_memory memory;
    module_handle checked[REMEMBERED_HANDLES]; /* a module is checked once a walk, not once a frame */
    module_handle handle;                      /* of the latest row */
};

/* Reads within [low, high) are not checked. */
void unstack__cached_unwinder_init(struct cached_unwinder *cached, uintptr_t low, uintptr_t high);

bool unstack__check_handle(struct cached_unwinder *cached, module_handle handle);

/* Makes a row for a module that the caller has found. */
void unstack__row_in_module(struct unwind_memory *memory, const struct module *module, struct unwind_place place,
                            struct unwind_row *row);

#endif
