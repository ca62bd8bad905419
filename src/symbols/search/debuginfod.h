/* Fetching debug files by build ID, through elfutils' debuginfod-find, which has its own cache and settings. */
#ifndef SYMBOLS_SEARCH_DEBUGINFOD_H
#define SYMBOLS_SEARCH_DEBUGINFOD_H

#include "base/arena.h"
#include "base/table.h"
#include "platform/os.h"
#include "symbols/search/debuginfod_servers.h"

#include <stdatomic.h>

/* It has a lock of its own. What it has learned, a failure too, holds for ten minutes. */
struct debuginfod {
    struct debuginfod_servers servers;
    struct lock lock;
    struct arena arena;
    struct table paths; /* by ID; an empty string if no server has it */
    bool is_failing;
    atomic_bool was_needed, has_told;
    uint64_t first_answer_ns;
};

/* Appends the file's path if a server has it. False, the first time only, if the program or the servers fail. */
bool debuginfod_fetch(struct debuginfod *client, struct slice id_hex, struct buffer *path, struct unstack_error *error);

/* Which servers were asked, as a remark: once, after the first question. Else nothing. */
struct slice debuginfod_notice(struct debuginfod *client);

/* Forgets all that it has learned, and frees that. */
void debuginfod_forget(struct debuginfod *client);

#endif
