/* Undoes what terminals, chats and web pages put into a line. */
#ifndef INPUT_TEXT_UNPASTE_H
#define INPUT_TEXT_UNPASTE_H

#include "base/buffer.h"

/*
 * The line without colour codes, odd spaces, invisible marks, HTML entities, and links made of names such as java.net.
 * Returns `line` itself if it is clean, and else the contents of `scratch`.
 */
struct slice line_unpaste(struct slice line, struct buffer *scratch);

/* Like line_unpaste(), but removes only colour codes. */
struct slice line_without_colours(struct slice line, struct buffer *scratch);

#endif
