/* Choosing among hvigor's maps and name caches. Debug, preview and release builds leave files with the same keys. */
#ifndef RESOLVE_ARKTS_MAPS_H
#define RESOLVE_ARKTS_MAPS_H

#include "resolve/outcome.h"

struct arkts_files {
    const struct resolver *resolver;
    struct documents maps, caches;
};

/* The maps that have the key and suit the log's kind of build best. */
document_list arkts_maps_with(const struct arkts_files *files, struct slice key);

/* Why a map may be the wrong kind of build's, or nothing. */
struct slice arkts_map_doubt(const struct arkts_files *files, const struct document *map);

/*
 * Restores a name with the cache that was built with the map, which is NULL for a frame that needed none. Sets `used`
 * to that cache, if one covers the file.
 */
struct restored_name arkts_restore_name(const struct arkts_files *files, const struct document *map,
                                        struct slice entry_package, struct name_query query, struct document **used);

#endif
