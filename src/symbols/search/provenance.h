/* Evidence for or against a file that no ID ties to the log: the app and the version that the file was built for. */
#ifndef SYMBOLS_SEARCH_PROVENANCE_H
#define SYMBOLS_SEARCH_PROVENANCE_H

#include "formats/manifest/manifest.h"
#include "symbols/search/request.h"
#include "unstack/unstack.h"

/* All zeros if nothing is known. */
struct provenance {
    bool is_confirmed;      /* by the same package and version */
    struct slice objection; /* what speaks against the file, in the request's arena; it names the file */
    bool is_other_version;  /* the objection is to the version, rather than to the app */
    bool is_refuted;        /* the objection is proof, so the file must not be used */
};

struct provenance_query {
    struct slice path;   /* of a listed or stored file */
    struct slice map_id; /* of a mapping that has one */
    bool was_named;      /* by the user, which overrides what the surrounding project says */
    bool is_arkts;
};

/* It needs the lock of `symbols`. */
struct provenance provenance_of(struct unstack_symbols *symbols, struct symbol_request *request,
                                struct provenance_query query);

/* "2.1 (21)", without what the log does not tell. */
struct slice logged_version(struct symbol_request *request);

#endif
