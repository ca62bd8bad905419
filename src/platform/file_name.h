/* Foreign text in a file's name. */
#ifndef PLATFORM_FILE_NAME_H
#define PLATFORM_FILE_NAME_H

#include "base/buffer.h"

/*
 * Appends foreign text as one part of a path that every system accepts, and that leads nowhere else.
 * An ordinary name stays as it is. Stored files are found by this spelling, so it must never change.
 */
void buffer_add_file_name(struct buffer *path, struct slice name);

#endif
