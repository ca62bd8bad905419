/* Which versions of an app are the newest. */
#ifndef SYMBOLS_STORE_WRITE_VERSIONS_H
#define SYMBOLS_STORE_WRITE_VERSIONS_H

#include "base/array.h"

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

/* Whether `one` is the later by its name, though its code is far lower. */
bool version_outruns_code(const struct app_version *one, const struct app_version *other);

/* By Gradle's names for the file and its folder. */
static inline bool is_debug_apk(struct slice path) {
    return slice_is(path_name(path_folder(path)), "debug") || slice_ends(path, "-debug.apk");
}

#endif
