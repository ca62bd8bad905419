/* The protobuf tombstones that ApplicationExitInfo.getTraceInputStream() returns from Android 12 on. */
#ifndef INPUT_STRUCTURED_TOMBSTONE_H
#define INPUT_STRUCTURED_TOMBSTONE_H

#include "input/text/reader.h"

/* The format has no magic number, but no text starts as its first fields do. */
bool tombstone_starts(struct slice head);

/* Gives the reader its report. A tombstone that is cut short gives what it holds, and then UNSTACK_DAMAGED. */
bool tombstone_read(struct reader *reader, struct slice tombstone, struct unstack_error *error);

#endif
