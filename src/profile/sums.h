/* What each method cost, straight from the events. That takes half the time of building a call tree. */
#ifndef PROFILE_SUMS_H
#define PROFILE_SUMS_H

#include "profile/replay.h"

/* Time in nested recursive calls counts once towards `total`. */
struct cost {
    uint64_t calls, self, total;
};

static inline struct cost cost_sum(struct cost a, struct cost b) {
    return (struct cost){a.calls + b.calls, a.self + b.self, a.total + b.total};
}

/* By the method's index, for the caller to free(); NULL when out of memory. */
struct cost *sum_methods(const struct selection *selection);

#endif
