/* The answer for one Java or DEX frame, with a mapping or without. */
#ifndef RESOLVE_JAVA_FRAME_H
#define RESOLVE_JAVA_FRAME_H

#include "resolve/obfuscated_frames.h"

/* The state of one mapping along a stack: an outline's frame passes its position to the next frame. */
struct retracer {
    const struct resolver *resolver;
    const struct document *mapping;
    bool is_chosen_by_id;
    struct r8_carry carry;
};

/* Returns false if the mapping is damaged, and then fills in `damage`. */
bool retrace_place(struct retracer *retracer, const struct obfuscated_frame *obfuscated, size_t place,
                   struct r8_answer *answer, struct outcome *damage);

/* Whether the answer shows that the mapping may not be this build's. */
bool is_misfit(const struct r8_query *query, const struct r8_answer *answer);

/* Adds what the mapping says of the frame to its outcomes. */
void add_mapped_outcomes(struct retracer *retracer, const struct obfuscated_frame *obfuscated);

/* Settles the frame with the names that it has in the DEX file. `doubt` may be empty. */
void take_as_compiled(const struct resolver *resolver, const struct obfuscated_frame *obfuscated, struct slice doubt);

#endif
