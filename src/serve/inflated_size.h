#ifndef SERVE_INFLATED_SIZE_H
#define SERVE_INFLATED_SIZE_H

#include "base/slice.h"

/*
 * Whether all that a file inflates to is within `limit`: an archive's entries, those of the archives in it, and the
 * compressed sections of libraries. Nothing is inflated before its stated size is counted, and nothing can be inflated
 * past that size later. Damage is left for the store to report.
 */
bool inflates_within(struct slice file, uint64_t limit);

#endif
