/* For library_search.c: from a file that may answer, to the best copies of its build. All of this needs the lock. */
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

/* A first look inside. If the file `is_expected` to be a library and is none, it gets a problem that says why. */
void search_probe(const struct library_search *search, struct listed_file *file, bool is_expected);
void search_probe_all(const struct library_search *search, enum file_role role);

/* A new reference, or NULL; then the file has a problem. */
struct binary *search_open_binary(const struct library_search *search, struct listed_file *file);
void search_tell_problem(const struct library_search *search, struct listed_file *file);

/* False from the first changed file on. */
bool search_is_current(struct library_search *search, struct listed_file *file);

/* These add a build to the matches, if there is one and it is new; several if one ID has different code or lines. */
void search_add_build_by_id(struct library_search *search, struct build_id id);
void search_add_build_of(struct library_search *search, struct listed_file *file);

#endif
