/* Draws conclusions from a resolved report. */
#ifndef DIAGNOSE_DIAGNOSE_H
#define DIAGNOSE_DIAGNOSE_H

#include "base/error.h"
#include "model/report.h"
#include "unstack/unstack.h"

/* Fills in `first_app_frame`, with its source lines if the options ask for them. Fails only when memory runs out. */
bool diagnose_report(struct report *report, struct unstack_symbols *symbols, const struct unstack_options *options,
                     struct unstack_error *error);

#endif
