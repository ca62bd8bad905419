/*
 * The places where symbols lie, and the files that are open from them. Many threads share one of these: a search holds
 * `lock`, and what it hands out is counted and never changes, so that look-ups need no lock.
 */
#ifndef SYMBOLS_SEARCH_SYMBOLS_H
#define SYMBOLS_SEARCH_SYMBOLS_H

#include "base/bounds.h"
#include "platform/shared_cache.h"
#include "symbols/search/catalog.h"
#include "symbols/search/debuginfod.h"
#include "unstack/unstack.h"

#include <stdatomic.h>

enum { MAX_LISTINGS = 3 }; /* for one search, while files keep changing */

struct open_file {
    struct buffer path;
    struct file_stamp stamp; /* of the file on disk */
    struct binary *binary;   /* one of these two */
    struct document *document;
    uint64_t last_use;
};

struct unstack_symbols {
    /* These change only before the symbols are shared. */
    struct arena arena;
    slice_list roots;
    slice_list folders; /* the roots that are folders, as absolute paths; no store is among them */
    bool ignores_stores;
    bool is_confined; /* the files are a stranger's: nothing outside the roots is read on their word */
    struct debuginfod debuginfod;

    struct lock lock;
    struct open_file open[MAX_OPEN_FILES];
    uint64_t uses;

    /* Replaced under both locks. A binary that seeks its .dwo takes only this one: a search may be waiting for it. */
    struct lock catalog_lock;
    struct catalog *catalog;

    /* For resolve/native_chain.c. They have their own locks. */
    struct shared_cache names, chains;
    atomic_uint lookups;
};

/* Whether a store among the roots has a release of this name. True if memory runs out, which a search tells. */
bool symbols_have_release(struct unstack_symbols *symbols, const char *name);

/* Before a wait for input: lets go of the open files, on a system where they could not be rebuilt otherwise. */
void symbols_unlock_files(struct unstack_symbols *symbols);

/* All of these need `lock`. */

/* Lets go of the open files. */
void symbols_close_files(struct unstack_symbols *symbols);

/* Whether there is none, or only one that a lack of memory has left incomplete. */
static inline bool symbols_lack_listing(const struct unstack_symbols *symbols) {
    return !symbols->catalog || symbols->catalog->arena.failed;
}

/* Lists the roots again. */
bool symbols_relist(struct unstack_symbols *symbols, struct unstack_error *error);

/* Whether the listing is old enough, for what it cost, that a miss is worth another look. */
bool symbols_may_be_stale(const struct unstack_symbols *symbols);

/* A new reference to the file's binary. When too many are open, the one unused for longest is let go. */
struct binary *symbols_open_binary(struct unstack_symbols *symbols, struct listed_file *file,
                                   struct unstack_error *error);

/* The same for a file whose `kind` is known. */
struct document *symbols_open_document(struct unstack_symbols *symbols, struct listed_file *file,
                                       struct unstack_error *error);

#endif
