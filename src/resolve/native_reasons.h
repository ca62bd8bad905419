/* The messages for native frames without symbols: what was looked for, what was found, and what to do. */
#ifndef RESOLVE_NATIVE_REASONS_H
#define RESOLVE_NATIVE_REASONS_H

#include "resolve/fit.h"
#include "resolve/resolve.h"

/* Sets the status and reason of each frame, and the module's advice, when no build can be used. */
void explain_no_build(const struct resolver *resolver, struct module *module, const struct library_matches *matches);

/* Sets the module's advice for a library that was found without line data. */
void advise_on_debug_data(const struct resolver *resolver, struct module *module);

/* Sets the module's note, if its addresses were repaired or its load address inferred. */
void note_placement(const struct resolver *resolver, struct module *module, const struct build_fit *fit);

#endif
