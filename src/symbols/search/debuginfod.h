/* Fetching debug files by build ID, through elfutils' debuginfod-find, which has its own cache and settings. */
#ifndef SYMBOLS_SEARCH_DEBUGINFOD_H
#define SYMBOLS_SEARCH_DEBUGINFOD_H

#include "base/arena.h"
#include "base/table.h"
#include "platform/os.h"
#include "symbols/search/debuginfod_servers.h"

#include <stdatomic.h>

/* Thread-safe. Answers, and failures too, are cached for ten minutes. */
struct debuginfod {
    struct debuginfod_servers servers;
    struct lock lock;
    struct arena arena;
    struct table paths; /* by ID; an empty string if no server has it */
    bool is_failing;
    atomic_bool was_needed, has_told;
    uint64_t first_answer_ns;
};

/*
 * Appends the downloaded file's path, if a server has it. Only the first failure of the program or a server is
 * reported.
 */
bool debuginfod_fetch(struct debuginfod *client, struct slice id_hex, struct buffer *path, struct unstack_error *error);

/* A remark that says which servers were asked. It is returned once, after the first query; otherwise it is empty. */
struct slice debuginfod_notice(struct debuginfod *client);

/* Empties the cache. */
void debuginfod_forget(struct debuginfod *client);

#endif
