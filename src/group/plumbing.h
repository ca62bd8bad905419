#ifndef GROUP_PLUMBING_H
#define GROUP_PLUMBING_H

#include "base/slice.h"

/* Whether a function of this plain name only carries out a crash or a call that another asked for. */
bool is_plumbing(struct slice name);

#endif
