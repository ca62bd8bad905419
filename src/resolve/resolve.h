/* Adds to a report what the symbols say of it. */
#ifndef RESOLVE_RESOLVE_H
#define RESOLVE_RESOLVE_H

#include "base/error.h"
#include "report/report.h"
#include "unstack/unstack.h"

/* Gives every frame a status, and a reason with any but resolved. Fails only when memory runs out. */
bool resolve_report(struct report *report, struct unstack_symbols *symbols, const struct unstack_options *options,
                    struct unstack_error *error);

/* What the files of this folder share. */
struct resolver {
    struct report *report;
    struct unstack_symbols *symbols;
    const struct unstack_options *options;
};

bool resolve_native(const struct resolver *resolver, struct module *module, struct unstack_error *error);

/* Whether a file on the device holds the app's own code. */
bool is_app_file(const struct resolver *resolver, struct slice path, struct slice name);

/* The path for people; see `short_file`. */
struct slice shorten_source_path(const struct resolver *resolver, struct slice path);

void find_culprit(const struct resolver *resolver);

#endif
