/* Looks one native frame up in the builds that were chosen for its module, and judges the answer. */
#ifndef RESOLVE_NATIVE_FRAME_H
#define RESOLVE_NATIVE_FRAME_H

#include "resolve/fit.h"
#include "resolve/native_chain.h"

/* The builds that fit best. More than one, or more than one load address, can make a frame ambiguous. */
struct native_choice {
    const struct resolver *resolver;
    struct module *module;
    struct arena *arena;
    ARRAY_OF(const struct build_fit *) fits;
    struct slice doubt;     /* makes each answer approximate */
    struct slice ambiguity; /* why answers may differ */
};

/* Resolves all of the module's frames. */
void resolve_native_frames(struct native_choice *choice);

#endif
