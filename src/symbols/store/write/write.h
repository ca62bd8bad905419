/*
 * Changing a symbol store. docs/store-format.md gives the layout and the order of writes. For adding, see import/add.h.
 */
#ifndef SYMBOLS_STORE_WRITE_WRITE_H
#define SYMBOLS_STORE_WRITE_WRITE_H

#include "symbols/store/store.h"

/* Either callback may be NULL. */
struct store_listener {
    /* A release that was kept, or found there already; or that is pruned, with the bytes that this frees. */
    void (*release)(void *context, const struct release *release, bool is_change, uint64_t bytes);
    /* Something that the user should know. A fault means that an input could not be kept. */
    void (*remark)(void *context, const char *message, bool is_fault);
    void *context;
};

/* A release is removed if it meets each condition that is set. */
struct store_pruning {
    bool has_keep, has_age;
    uint64_t keep;   /* the newest versions of each app */
    uint64_t age_us; /* since it was added */
    bool is_dry_run;
};

bool store_prune(const char *store, const struct store_pruning *pruning, struct store_listener listener,
                 struct unstack_error *error);

/*
 * Removes the drafts and the unfinished release that a killed or failed writer left. A store that has none, is
 * read-only or is being changed stays as it is.
 */
bool store_recover(const char *store, struct unstack_error *error);

/* Appends the releases, oldest first. A store that does not exist yet has none. */
bool store_list(const char *store, struct arena *arena, release_list *releases, struct store_listener listener,
                struct unstack_error *error);

/*
 * What the stored copy of a library holds: "lines", "names", "exports", or "nothing" if it is missing or damaged.
 * NULL when memory runs out.
 */
const char *store_library_detail(const struct release *release, const struct release_library *library);

/* {"releases": [...]}: their records, with that "detail" for each library. */
void store_write_json(const release_list *releases, struct buffer *json);

#endif
