/* Opens files one by one for whoever asked for a companion, until one is accepted. That one joins the set. */
#ifndef SYMBOLS_HUNT_H
#define SYMBOLS_HUNT_H

#include "symbols/binary_files.h"

struct hunt {
    struct file_set *files;
    const struct companion_request *request;
    struct held_file *found;
    struct unstack_error *refusal;       /* the first that is about a wrong file; UNSTACK_OK until there is any */
    struct buffer path, name;            /* room for making the next offer */
    struct slice entry_name, entry_path; /* what hunt_offer_entries() is after */
    size_t entry_place;
    bool is_past_limit;
    bool takes_rewritten; /* as the last resort */
};

bool hunt_is_over(const struct hunt *hunt);

/* The `offer` of a companion_search. There need be no file at `path`. True once the hunt is over. */
bool hunt_offer(void *hunt, const char *path);

/* Whether the split file at `path` was written after `referrer`. If so, offers of it by any path are passed over. */
bool hunt_put_off_if_rewritten(struct hunt *hunt, const char *path, const struct held_file *referrer);

/* Offers the entries of archives that are called `name` and, unless that is empty, have the whole path `path`. */
void hunt_offer_entries(struct hunt *hunt, struct slice name, struct slice path);

#endif
