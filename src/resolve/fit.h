/* How well one build explains a module's frames, under the reading of their numbers that it supports best. */
#ifndef RESOLVE_FIT_H
#define RESOLVE_FIT_H

#include "resolve/load_address.h"

struct evidence {
    size_t outside;                       /* frames that lie in no code */
    size_t agreeing, covering, differing; /* of those with a symbol; see enum symbol_verdict */
    size_t callers, at_calls;             /* of those where the code can tell */
};

struct fit {
    struct placement placement;
    struct named_symbols named;
    struct load_addresses loads;
    struct evidence evidence;
    bool is_reading_unsure;
};

/* `fit` points into itself, so it must stay where it is until fit_release(). */
void fit_build(struct fit *fit, const struct build *build, struct report *report, const struct module *module,
               const struct unstack_options *options);
void fit_release(struct fit *fit);

static inline const char *fit_path(const struct fit *fit) {
    return binary_info(fit->placement.build->symbols)->path;
}

/* Whether the log's own symbols show that this is another build. */
bool fit_is_refuted(const struct fit *fit, bool has_id);

/* Whether they show that this is the build, and its code does not speak against that. */
bool fit_is_confirmed(const struct fit *fit, const struct module *module);

/* 1 if the callers lie at calls, -1 if most do not, 0 if fewer than `least_callers` can be judged. */
int calls_verdict(const struct evidence *evidence, size_t least_callers);

#endif
