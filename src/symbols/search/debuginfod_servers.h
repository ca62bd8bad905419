/* Which debuginfod servers may be sent a log's build IDs. docs/decoding.md gives the rules. */
#ifndef SYMBOLS_SEARCH_DEBUGINFOD_SERVERS_H
#define SYMBOLS_SEARCH_DEBUGINFOD_SERVERS_H

#include "base/arena.h"

struct debuginfod_servers {
    struct slice variable; /* "DEBUGINFOD_URLS=...", for debuginfod-find; empty if no server is to be asked */
    struct slice notice;   /* for the user, when an ID is first missing; may be empty */
};

/* Keeps the `urls` that are not a Linux distribution's. `packaged_urls` are those that the elfutils package sets. */
struct debuginfod_servers debuginfod_servers_choose(struct slice urls, struct slice packaged_urls, struct arena *arena);

struct debuginfod_servers debuginfod_servers_of_environment(struct arena *arena);

#endif
