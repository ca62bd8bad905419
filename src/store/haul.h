/* What one `store add` has found. Libraries with a build ID are in the store already; the rest waits for its release.
 */
#ifndef STORE_HAUL_H
#define STORE_HAUL_H

#include "store/writer.h"
#include "symbols/symbols.h"

struct hauled {
    struct release_library library; /* if it has an ID; else the next three are set */
    struct release_file file;
    struct document *document;
    struct binary *binary;

    struct app_identity app; /* that the file itself names */
    struct slice tie;        /* of an APK or AAB: its mapping's ID */
};

/* An archive that names an app and need not be kept, such as a HAP, is an app here and no item. */
struct haul {
    struct writer *writer;
    struct unstack_symbols *symbols;
    ARRAY_OF(struct hauled) items;
    ARRAY_OF(struct app_identity) apps;
    struct table seen; /* build IDs and contents */
};

bool haul_gather(struct haul *haul, struct writer *writer, const struct store_addition *addition);
void haul_free(struct haul *haul);

static inline bool app_is_known(const struct app_identity *app) {
    return app->package.size || app->version.size || app->version_code;
}

static inline bool app_equals(const struct app_identity *a, const struct app_identity *b) {
    return slice_equal(a->package, b->package) && slice_equal(a->version, b->version) &&
           a->version_code == b->version_code;
}

/* In hexadecimal. */
struct slice sha256_of(struct arena *arena, struct slice bytes);

#endif
