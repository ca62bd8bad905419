/* From an address to source frames, with a cache: the same few addresses make up most of a stream of crashes. */
#ifndef RESOLVE_NATIVE_CHAIN_H
#define RESOLVE_NATIVE_CHAIN_H

#include "resolve/resolve.h"
#include "symbols/binary.h"

/* As binary_lookup(), with the names demangled, in the report's arena. */
bool find_native_chain(const struct resolver *resolver, struct binary *binary, uint64_t address,
                       struct source_chain *chain, struct unstack_error *error);

#endif
