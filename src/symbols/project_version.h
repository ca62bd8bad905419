/* For which app, and which version of it, a project built a file that lies outside any store. */
#ifndef SYMBOLS_PROJECT_VERSION_H
#define SYMBOLS_PROJECT_VERSION_H

#include "symbols/catalog.h"
#include "unstack/unstack.h"

/*
 * Whether the project is known to be at another version than the log's. It tells by the apps that it has built, and a
 * HarmonyOS project without a HAP by its AppScope/app.json5. It needs the catalog's lock.
 */
bool project_is_at_other_version(struct catalog *catalog, struct listed_file *file, struct report *report);

/*
 * A product may override what app.json5 says. Of the listed HAPs that the project around `path` has built, this is the
 * one most like the log's app, in the report's arena; or nothing. It takes the catalog's lock.
 */
struct app_identity project_app_as_built(struct unstack_symbols *symbols, struct slice path, struct report *report);

/* The app's name by the archive's own manifest, else by the project around the file; or nothing. It takes no lock. */
struct slice project_package_of(struct unstack_symbols *symbols, struct slice on_disk, struct arena *arena);

#endif
