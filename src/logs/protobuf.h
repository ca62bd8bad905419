/* The binary tombstones that ApplicationExitInfo.getTraceInputStream() returns from Android 12 on. */
#ifndef LOGS_PROTOBUF_H
#define LOGS_PROTOBUF_H

#include "base/buffer.h"
#include "base/error.h"

/* The format has no magic number, but no text starts as its first fields do. */
bool protobuf_is_tombstone(struct slice head);

/* Appends the text tombstone that it stands for. After a failure, `text` holds what came before the damage.
 * It stops once it is past LIMIT_WHOLE_LOG_BYTES. */
bool protobuf_to_text(struct slice tombstone, struct buffer *text, struct unstack_error *error);

#endif
