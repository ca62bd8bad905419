/* The callers and callees of chosen methods, and what the calls between them cost. */
#ifndef PROFILE_CALLERS_CALLEES_H
#define PROFILE_CALLERS_CALLEES_H

#include "profile/tree.h"

enum relation { CALLERS, CALLEES, RELATIONS };

/* The calls between a chosen method and `method`. Time in nested recursive calls counts once towards the total. */
struct call_edge {
    uint32_t method;
    uint32_t open; /* how many such calls are on the path, while the tree is walked */
    struct cost cost;
};

typedef ARRAY_OF(struct call_edge) call_edge_list;

struct callers_callees {
    call_edge_list (*lists)[RELATIONS]; /* by the chosen method's index */
    struct arena arena;
};

/* `is_chosen` is by method. False when out of memory. Free the arena either way. */
bool callers_callees_find(struct callers_callees *edges, const struct selection *selection, const bool *is_chosen);

#endif
