/* Pairs the functions of one unit with its line sequences, where several lie at one address. Not for builders. */
#ifndef FORMATS_DWARF_FOLD_PAIRS_H
#define FORMATS_DWARF_FOLD_PAIRS_H

#include "formats/dwarf/folds.h"
#include "formats/dwarf/line.h"
#include "formats/dwarf/scopes.h"

/* For the sequences that begin at `start`. False once the visitor has stopped. A lack of memory is left in `error`. */
bool unit_visit_folded(struct dwarf_unit *unit, uint64_t start, const struct fold_query *query,
                       struct unstack_error *error);

#endif
