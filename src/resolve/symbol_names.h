/* The symbol names that a device printed, held against those in a file. */
#ifndef RESOLVE_SYMBOL_NAMES_H
#define RESOLVE_SYMBOL_NAMES_H

#include "base/table.h"
#include "report/report.h"
#include "resolve/calls.h"

/*
 * Whether a function that the log would call `name` starts at `start`, give or take the Thumb bit.
 * Marks the arena when memory runs out.
 */
enum answer symbol_starts_at(struct binary *binary, struct slice name, uint64_t start, uint64_t address_within,
                             struct arena *arena);

typedef ARRAY_OF(struct binary_symbol) symbol_list;

/* The symbols of one binary that a module's frames name, for frames that nothing else can place. */
struct named_symbols {
    struct table lists; /* of symbol_list, by the name in the log */
};

/* One pass over the symbol tables, and none if no frame needs it. Marks the arena when memory runs out. */
struct named_symbols named_symbols_find(struct binary *binary, const struct module *module, struct arena *arena);

/* NULL if the frame names no symbol, or needs none. */
const symbol_list *named_symbols_of(const struct named_symbols *named, const struct frame *frame);

#endif
