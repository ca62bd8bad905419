/* Which releases a pruning keeps. */
#ifndef SYMBOLS_STORE_WRITE_RETENTION_H
#define SYMBOLS_STORE_WRITE_RETENTION_H

#include "symbols/store/write/writer.h"

/* One flag for each release, in the writer's arena, which a lack of memory marks. */
const bool *releases_that_stay(struct store_writer *writer, const release_list *releases,
                               const struct store_pruning *pruning);

#endif
