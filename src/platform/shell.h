/* Foreign text in a command line for a POSIX shell. */
#ifndef PLATFORM_SHELL_H
#define PLATFORM_SHELL_H

#include "base/buffer.h"
#include "base/scan.h"

static inline bool is_plain_to_shell(char byte) {
    return is_alphanumeric(byte) || slice_find_byte(slice_of("_-./:"), byte) != NOT_FOUND;
}

/* In single quotes if need be, so that it is one word and nothing in it acts. */
static inline void buffer_add_shell_word(struct buffer *out, struct slice word) {
    if (slice_all(word, is_plain_to_shell)) {
        buffer_add(out, word);
        return;
    }
    buffer_add_byte(out, '\'');
    for (size_t i = 0; i < word.size; i++)
        buffer_add(out, word.data[i] == '\'' ? slice_of("'\\''") : (struct slice){word.data + i, 1});
    buffer_add_byte(out, '\'');
}

#endif
