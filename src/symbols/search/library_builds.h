/*
 * For library_search.c: groups candidate files into builds, and keeps each build's best copies. Needs the symbols'
 * lock.
 */
#ifndef SYMBOLS_SEARCH_LIBRARY_BUILDS_H
#define SYMBOLS_SEARCH_LIBRARY_BUILDS_H

#include "symbols/search/library_search.h"
#include "symbols/search/symbols.h"

struct library_search {
    struct unstack_symbols *symbols;
    struct catalog *catalog;
    struct symbol_request *request;
    struct library_query query;
    struct library_matches *matches;
    bool saw_change; /* a file is no longer what the catalog says */
};

/* Reads the file's ABI and build ID. If it `is_expected` to be a library and is not, sets its `problem`. */
void search_probe(const struct library_search *search, struct listed_file *file, bool is_expected);
void search_probe_all(const struct library_search *search, enum file_role role);

/* Returns a new reference, or NULL and sets the file's `problem`. */
struct binary *search_open_binary(const struct library_search *search, struct listed_file *file);
void search_tell_problem(const struct library_search *search, struct listed_file *file);

/* False once any file has changed since it was listed. */
bool search_is_current(struct library_search *search, struct listed_file *file);

/* These add a build to the matches, if there is one and it is new; several if one ID has different code or lines. */
void search_add_build_by_id(struct library_search *search, struct build_id id);
void search_add_build_of(struct library_search *search, struct listed_file *file);

#endif
