/*
 * The text log that JSON or protobuf stands for. It can be a hundred times their size, so it is passed on in pieces.
 * Whoever prints asks printout_goes_on() before each further item.
 */
#ifndef INPUT_STRUCTURED_PRINTOUT_H
#define INPUT_STRUCTURED_PRINTOUT_H

#include "base/buffer.h"

/* Set the first three members, and zero the rest. At the end the owner takes what is left in `text`, and frees it. */
struct printout {
    size_t piece_bytes;                              /* text is kept until there is more than this */
    bool (*take)(void *context, struct slice *text); /* consumes what it can; if NULL, the text is only counted */
    void *context;

    struct buffer text;
    uint64_t passed_bytes;
    bool has_take_failed;
};

/* False once the text is past MAX_WHOLE_LOG_BYTES, memory has run out, or `take` has failed. */
bool printout_goes_on(struct printout *out);

bool printout_is_too_large(const struct printout *out);

#endif
