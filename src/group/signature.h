/* What makes two reports the same bug. docs/grouping.md gives the rules; a change to them moves users' fingerprints. */
#ifndef GROUP_SIGNATURE_H
#define GROUP_SIGNATURE_H

#include "report/report.h"

enum { DEFAULT_SIGNATURE_FRAMES = 3, MOST_SIGNATURE_FRAMES = 64 };

/* Its text is in the report's arena. */
struct signature {
    struct slice key; /* the cause and then the functions, one to a line */
    const struct stack *stack;
    struct slice message;
    bool is_unsure; /* a name is raw or a guess, so the same bug in another build may get another key */
};

/* Running out of memory marks the report's arena. */
struct signature signature_of(struct report *report, size_t frame_count);

#endif
