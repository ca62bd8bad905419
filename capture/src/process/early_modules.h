/* The modules that were there before this library: the program, the system's, and our own. */
#ifndef PROCESS_EARLY_MODULES_H
#define PROCESS_EARLY_MODULES_H

#include "process/module.h"

/* Asks the loader, so it is for a constructor alone. The others are signal-safe. */
void unstack__list_early_modules(void);

bool unstack__is_early(const struct module *module);
void unstack__unlist_early(const struct module *module);

/* Needs no descriptor, as the map does. `module` is empty if none of them has code at `address`. */
void unstack__find_early(uintptr_t address, struct module *module);

#endif
