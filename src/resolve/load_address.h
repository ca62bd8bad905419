/* Where a library was loaded, for frames that give only an absolute address. */
#ifndef RESOLVE_LOAD_ADDRESS_H
#define RESOLVE_LOAD_ADDRESS_H

#include "resolve/address.h"

enum load_source {
    LOAD_NOT_NEEDED,
    LOAD_GIVEN,    /* by the user, or by the file of a program that is not relocated */
    LOAD_DISPUTED, /* given, but it does not put each frame in the function that it names */
    LOAD_INFERRED,
    LOAD_UNKNOWN,    /* no frame names a function of this file */
    LOAD_IMPOSSIBLE, /* no address puts each frame in the function that it names */
};

struct load_addresses {
    enum load_source source;
    size_t count; /* how many fit; only the first MAX_LOAD_ADDRESSES are kept */
    uint64_t biases[MAX_LOAD_ADDRESSES];
};

/* Libraries load at a page boundary, and a named frame lies within its function: that leaves few addresses. */
struct load_addresses find_load_addresses(struct placement placement, const struct module *module,
                                          const struct unstack_options *options);

#endif
