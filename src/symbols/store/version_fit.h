/* Compares versions, which logs, manifests and users spell in different ways. */
#ifndef SYMBOLS_STORE_VERSION_FIT_H
#define SYMBOLS_STORE_VERSION_FIT_H

#include "formats/manifest/manifest.h"

enum version_fit { VERSION_OTHER, VERSION_UNKNOWN, VERSION_SAME };

/* Whether the app is of the version that the log gives. */
enum version_fit version_fit_of(const struct app_identity *app, const struct app_identity *logged);

/* Whether what was given to `store add --release` is this version with its code: "2.1 (21)", "2.1+21" or "21". */
enum version_fit version_fit_of_label(struct slice label, struct slice name, uint64_t code);

#endif
