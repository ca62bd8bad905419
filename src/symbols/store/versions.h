/* Which versions of an app are the newest. */
#ifndef SYMBOLS_STORE_VERSIONS_H
#define SYMBOLS_STORE_VERSIONS_H

#include "formats/manifest/manifest.h"

struct app_version {
    struct slice name; /* may be empty */
    uint64_t code;     /* the highest of its builds', or 0 */
    uint64_t added_us; /* of its latest build */
    bool is_among_newest;
};

typedef ARRAY_OF(struct app_version *) version_list;

/*
 * Sets `is_among_newest` in `count` of them. Codes decide, else names, else when they were added. Codes of two scales
 * are cleared, and the newest by name marked too. Reorders the list.
 */
void versions_mark_newest(version_list *versions, uint64_t count);

/* Whether `other` is a later version of the same app. The APKs for each ABI share a name, and are one version. */
bool app_is_superseded(const struct app_identity *app, const struct app_identity *other);

/* By Gradle's names for the file and its folder. */
static inline bool is_debug_apk(struct slice path) {
    return slice_is(path_name(path_folder(path)), "debug") || slice_ends(path, "-debug.apk");
}

#endif
