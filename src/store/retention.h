/* Which releases a pruning keeps. */
#ifndef STORE_RETENTION_H
#define STORE_RETENTION_H

#include "store/writer.h"

/* One flag for each release, in the writer's arena, which a lack of memory marks. */
const bool *releases_that_stay(struct writer *writer, const release_list *releases,
                               const struct store_pruning *pruning);

#endif
