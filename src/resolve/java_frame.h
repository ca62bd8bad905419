/* The answer for one Java or DEX frame, with a mapping or without. */
#ifndef RESOLVE_JAVA_FRAME_H
#define RESOLVE_JAVA_FRAME_H

#include "resolve/shipped.h"

/* One mapping going down a stack, since an outline's frame passes its position to the next. */
struct retracer {
    const struct resolver *resolver;
    const struct document *mapping;
    bool is_chosen_by_id;
    struct r8_carry carry;
};

/* False after damage, with the outcome that says so. */
bool retrace_place(struct retracer *retracer, const struct shipped_frame *shipped, size_t place,
                   struct r8_answer *answer, struct outcome *damage);

/* Whether the answer shows that the mapping may not be this build's. */
bool is_misfit(const struct r8_query *query, const struct r8_answer *answer);

/* Adds what the mapping says of the frame to its outcomes. */
void add_mapped_outcomes(struct retracer *retracer, const struct shipped_frame *shipped);

/* Settles the frame with its shipped names. `doubt` may be empty. */
void take_as_shipped(const struct resolver *resolver, const struct shipped_frame *shipped, struct slice doubt);

#endif
