/* `store add`: searches the given paths as decoding would, and stores what it finds as releases. */
#ifndef SYMBOLS_IMPORT_ADD_H
#define SYMBOLS_IMPORT_ADD_H

#include "symbols/store/write/write.h"

struct store_addition {
    const char *const *paths; /* files, archives and folders */
    size_t path_count;
    struct app_identity app; /* overrides what the files tell */
    bool is_confined;        /* the files are untrusted, so nothing but they and the store is read */
};

/* Makes the store if need be. It fails if the store cannot be written, or if there is nothing to keep. */
bool store_add(const char *store, const struct store_addition *addition, struct store_listener listener,
               struct unstack_error *error);

#endif
