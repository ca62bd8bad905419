/* Which of the files that one `store add` has found make a release together. */
#ifndef SYMBOLS_IMPORT_RELEASE_PLAN_H
#define SYMBOLS_IMPORT_RELEASE_PLAN_H

#include "symbols/import/import.h"

typedef ARRAY_OF(const struct imported *) item_list;

struct planned_release {
    struct app_identity app;
    item_list items; /* may be none */
    bool is_stale;   /* from an earlier build, since a later version of its package was found too */
};

typedef ARRAY_OF(struct planned_release *) planned_list;

/* In the writer's arena, which a lack of memory marks. `given` overrides what the files tell. */
planned_list plan_releases(const struct import *import, const struct app_identity *given);

#endif
