/* Which of the user's files could answer for a library that a log names. */
#ifndef SYMBOLS_SEARCH_NATIVE_SEARCH_H
#define SYMBOLS_SEARCH_NATIVE_SEARCH_H

#include "model/report.h"
#include "symbols/files/binary.h"
#include "unstack/unstack.h"

/* One build of a library. A project holds several copies of it, and the best two are kept. */
struct build {
    struct binary *symbols; /* with the most debug data */
    struct binary *code;    /* with machine code, where any has; else the same */
};

/* A file of the right name that is not the library in the log. */
struct look_alike {
    struct slice path, build_id_hex;
    enum abi abi;
};

struct findings {
    ARRAY_OF(struct build) builds; /* several for a build ID only if their code differs */
    ARRAY_OF(struct look_alike) look_alikes;
    struct slice damage;      /* of a file of the right name */
    struct slice passed_over; /* why the stores' other releases do not answer */
    bool is_any_library;      /* the log names only an APK, so these are all the libraries at hand */
};

/*
 * Fills `findings`, in the report's arena, and adds what the user should know of damaged files to the report's remarks.
 * Thread-safe. Fails only when memory runs out; call findings_release() in either case.
 */
bool symbols_find_native(struct unstack_symbols *symbols, struct report *report, const struct module *module,
                         struct findings *findings, struct unstack_error *error);

void findings_release(struct findings *findings);

#endif
