/* The boxes that the charts of `unstack trace view` draw: the `limit` longest, each with all of its callers. */
#ifndef PROFILE_VIEWS_PAGE_SPANS_H
#define PROFILE_VIEWS_PAGE_SPANS_H

#include "profile/tree.h"

struct page_span {
    uint64_t start, duration;
    uint32_t thread, depth, method;
    uint32_t detail; /* a call's enum call_end, or a path's node */
};

/* Sorted by thread, depth and start. Start with only `limit` set, and free `kept.items` after a failure too. */
struct page_spans {
    ARRAY_OF(struct page_span) kept;
    size_t limit;
    uint64_t offered;
    uint64_t longest_dropped;
};

/* Both are false when out of memory. */
bool spans_of_calls(struct page_spans *spans, const struct selection *selection);

/* Lays each thread's paths out from 0, the heaviest first under each caller. */
bool spans_of_paths(struct page_spans *spans, const struct call_tree *tree);

#endif
