/* What a class's InnerClass annotation says. R8 drops it unless the app's rules keep it. */
#ifndef FORMATS_DEX_NESTING_H
#define FORMATS_DEX_NESTING_H

#include "formats/dex/classes.h"

struct dex_nesting {
    bool is_nested;
    uint32_t simple_name;      /* a string; DEX_NO_INDEX for an anonymous class */
    uint32_t annotations_read; /* the work that it took */
};

bool dex_nesting_of(const struct dex *dex, const struct dex_class *definition, struct dex_nesting *nesting,
                    struct unstack_error *error);

#endif
