/* The modules that were there before this library: the program, the system's, and our own. */
#ifndef PROCESS_EARLY_MODULES_H
#define PROCESS_EARLY_MODULES_H

#include "process/module.h"

/* Calls dl_iterate_phdr(), so only a constructor may use it. The other functions are signal-safe. */
void unstack__list_early_modules(void);

bool unstack__is_early(const struct module *module);
void unstack__unlist_early(const struct module *module);

/* Finds an early module without opening /proc/self/maps. `module` is empty if none has code at `address`. */
void unstack__find_early(uintptr_t address, struct module *module);

#endif
