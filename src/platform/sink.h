/* Where library code sends what it has for the user: output to a stream, and remarks to a callback. */
#ifndef PLATFORM_SINK_H
#define PLATFORM_SINK_H

#include "platform/os.h"

struct sink {
    int stream;
    const char *stream_name;                            /* for errors */
    void (*remark)(void *context, const char *message); /* one line, which may hold control characters */
    void *context;
};

static inline bool sink_write(const struct sink *sink, struct slice bytes, struct unstack_error *error) {
    return stream_write(sink->stream, sink->stream_name, bytes, error);
}

/* Writes the buffer and empties it. Fails if the buffer has run out of memory. */
bool sink_flush(const struct sink *sink, struct buffer *out, struct unstack_error *error);

void sink_remark(const struct sink *sink, const char *format, ...) PRINTF_LIKE(2, 3);

#endif
