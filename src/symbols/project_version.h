/* Which version of its app a project was at when it built a file that lies outside any store. */
#ifndef SYMBOLS_PROJECT_VERSION_H
#define SYMBOLS_PROJECT_VERSION_H

#include "symbols/catalog.h"

/*
 * Whether the project is known to be at another version than the log's. A HarmonyOS project tells by its
 * AppScope/app.json5, and any other by the apps that it has built. It needs the catalog's lock.
 */
bool project_is_at_other_version(struct catalog *catalog, struct listed_file *file, struct slice version);

#endif
