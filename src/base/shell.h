/* Foreign text in a command line for a POSIX shell. */
#ifndef BASE_SHELL_H
#define BASE_SHELL_H

#include "base/buffer.h"

/* In single quotes, so that it is one word and nothing in it acts. */
static inline void buffer_add_shell_word(struct buffer *out, struct slice word) {
    buffer_add_byte(out, '\'');
    for (size_t i = 0; i < word.size; i++)
        buffer_add(out, word.data[i] == '\'' ? slice_of("'\\''") : (struct slice){word.data + i, 1});
    buffer_add_byte(out, '\'');
}

#endif
