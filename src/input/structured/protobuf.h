/* The binary tombstones that ApplicationExitInfo.getTraceInputStream() returns from Android 12 on. */
#ifndef INPUT_STRUCTURED_PROTOBUF_H
#define INPUT_STRUCTURED_PROTOBUF_H

#include "base/error.h"
#include "input/structured/printout.h"

/* The format has no magic number, but no text starts as its first fields do. */
bool protobuf_is_tombstone(struct slice head);

/* Prints the text tombstone that it stands for; after a failure, what came before the damage. */
bool protobuf_to_text(struct slice tombstone, struct printout *out, struct unstack_error *error);

#endif
