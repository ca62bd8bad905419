/* Reading a file or standard input piece by piece. A path of "-" is standard input. */
#ifndef FEED_READ_STREAM_H
#define FEED_READ_STREAM_H

#include "base/error.h"
#include "base/slice.h"

struct unstack_symbols;

/* Reads a stream to its end. While no input comes, `waited` gets the time that has passed; it may be NULL. */
struct stream_reader {
    bool (*take)(void *context, struct slice bytes, struct unstack_error *error);
    bool (*waited)(void *context, unsigned milliseconds, struct unstack_error *error);
    void *context;
    struct unstack_symbols *symbols; /* whose files are not to stay locked meanwhile; may be NULL */
};
bool read_stream(const char *path, struct stream_reader reader, struct unstack_error *error);

/* The name for messages. */
const char *input_name(const char *path);

#endif
