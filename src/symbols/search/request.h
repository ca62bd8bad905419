/* What every search needs from its caller, whatever kind of file it looks for. */
#ifndef SYMBOLS_SEARCH_REQUEST_H
#define SYMBOLS_SEARCH_REQUEST_H

#include "formats/manifest/manifest.h"

/* The first three members are required. */
struct symbol_request {
    struct arena *arena; /* holds the results, and is marked when memory runs out */
    /* Reports a damaged file or a limit. It is called under the search's lock, and must copy what it keeps. */
    void (*remark)(void *context, struct slice text);
    void *context;

    struct app_identity app; /* as far as the log tells it */
    bool is_harmonyos;
    struct slice chosen_release; /* the stored release that the user named */

    struct slice possible_releases; /* output: the stored releases that were tried for want of an ID, as prose */
};

static inline void request_remark(const struct symbol_request *request, struct slice text) {
    request->remark(request->context, text);
}

#endif
