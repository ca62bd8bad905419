/* Which of the user's files could answer for managed frames. */
#ifndef SYMBOLS_SEARCH_DOCUMENT_SEARCH_H
#define SYMBOLS_SEARCH_DOCUMENT_SEARCH_H

#include "symbols/files/document.h"
#include "symbols/search/provenance.h"
#include "symbols/search/request.h"

struct document_query {
    enum document_kind kind;
    struct slice map_id; /* for mappings: only those with this ID, if it is given */
    struct slice script; /* for JavaScript maps: the name of the file that ran; empty for all */
    bool is_update;      /* the app downloaded the script, so the app's version says nothing of its map */
    bool wants_all;      /* those of unusual names too, even where one has the usual name */
};

/* A mapping that was passed over, unopened, for having another ID. */
struct other_mapping {
    struct slice path, map_id;
};

typedef ARRAY_OF(struct document *) document_list;

struct documents {
    document_list found;
    ARRAY_OF(struct provenance) provenances; /* of each found one, unless the query has a map ID */
    ARRAY_OF(struct other_mapping) others;
    struct slice damage;      /* of a file that should have been one */
    struct slice passed_over; /* if none was found: why the stores' other releases do not answer */
    struct slice refusal;     /* why the first file that the evidence contradicts was set aside */
    size_t named_releases;    /* if all are of stored releases that the log or the user names: how many */
};

/*
 * Fills `documents`, in the request's arena: the files that the user named and those of the usual names, or failing
 * that, any of the right contents; and those of the stored releases that fit the report. Thread-safe. Running out of
 * memory marks the request's arena.
 */
void symbols_find_documents(struct unstack_symbols *symbols, struct symbol_request *request,
                            struct document_query query, struct documents *documents);

/* The best that can be said of those files in `used` that were found here. They give the same answer. */
struct provenance documents_provenance(const struct documents *documents, struct document *const *used, size_t count);

bool documents_are_current(const struct documents *documents);
void documents_release(struct documents *documents);

#endif
