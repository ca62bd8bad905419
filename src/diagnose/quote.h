#ifndef DIAGNOSE_QUOTE_H
#define DIAGNOSE_QUOTE_H

#include "model/report.h"
#include "unstack/unstack.h"

/* Fills in the lines around the app's first frame, if its source file is at hand. */
void quote_source(struct report *report, struct unstack_symbols *symbols);

#endif
