/* The note that R8 leaves among a DEX file's strings: ~~R8{"backend":"dex",...,"pg-map-id":"9f3c2a1",...} */
#ifndef FORMATS_DEX_MARKER_H
#define FORMATS_DEX_MARKER_H

#include "formats/dex/dex.h"

/*
 * The ID of the mapping that was written with this file, where it lies in the file. It is empty if there is none, if
 * markers disagree, and for the desugared library, which R8 shrinks by itself with a mapping of its own.
 */
bool dex_map_id(const struct dex *dex, struct slice *id, struct unstack_error *error);

#endif
