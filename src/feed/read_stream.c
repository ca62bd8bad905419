#include "feed/read_stream.h"

#include "platform/os.h"
#include "symbols/search/symbols.h"

enum { READ_BYTES = 64 * 1024, WAIT_STEP_MS = 50, NS_PER_MS = 1000000 };

const char *input_name(const char *path) {
    return strcmp(path, "-") == 0 ? "standard input" : path;
}

/* A busy logcat is never silent for long, so every short wait counts. */
static bool wait_for_input(int stream, struct stream_reader reader, uint64_t *unreported_ns,
                           struct unstack_error *error) {
    for (bool is_ready = stream_wait(stream, 0); !is_ready;) {
        uint64_t start = clock_ns();
        is_ready = stream_wait(stream, WAIT_STEP_MS);
        *unreported_ns += clock_ns() - start;
        /* Bytes that are ready come first: they may belong to the report that this wait would close. */
        if (is_ready && *unreported_ns < (uint64_t)WAIT_STEP_MS * NS_PER_MS)
            break;
        *unreported_ns = 0;
        if (!reader.waited(reader.context, WAIT_STEP_MS, error))
            return false;
    }
    return true;
}

static bool read_open_stream(int stream, const char *name, struct stream_reader reader, struct unstack_error *error) {
    char bytes[READ_BYTES];
    for (uint64_t unreported_ns = 0;;) {
        size_t size = sizeof bytes;
        if (reader.symbols && !reader.waited && should_unmap_before_reading(stream))
            symbols_unlock_files(reader.symbols);
        if ((reader.waited && !wait_for_input(stream, reader, &unreported_ns, error)) ||
            !stream_read(stream, name, bytes, &size, error))
            return false;
        if (size == 0)
            return true;
        if (!reader.take(reader.context, (struct slice){bytes, size}, error))
            return false;
    }
}

bool read_stream(const char *path, struct stream_reader reader, struct unstack_error *error) {
    int stream = STREAM_INPUT;
    bool is_file = strcmp(path, "-") != 0;
    if (is_file && !stream_open(path, &stream, error))
        return false;
    bool done = read_open_stream(stream, input_name(path), reader, error);
    if (is_file)
        stream_close(stream);
    return done;
}
