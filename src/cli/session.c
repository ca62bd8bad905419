#include "cli/session.h"

#include "base/os.h"

#include <stdlib.h>

enum { READ_BYTES = 64 * 1024, WAIT_STEP_MS = 50, NS_PER_MS = 1000000 };

static bool write_output(void *context, const char *bytes, size_t size, struct unstack_error *error) {
    struct session *session = context;
    session->cannot_go_on = !stream_write(STREAM_OUTPUT, "standard output", (struct slice){bytes, size}, error);
    return !session->cannot_go_on;
}

static void write_remark(void *context, const char *message) {
    (void)context;
    remark("%s", message);
}

bool session_start(struct session *session) {
    bool is_terminal = stream_is_terminal(STREAM_OUTPUT);
    bool wants_colour = slice_of(getenv("NO_COLOR")).size == 0 && !slice_is(slice_of(getenv("TERM")), "dumb");
    *session = (struct session){.symbols = unstack_symbols_new(),
                                .options = {.size = sizeof session->options,
                                            .write = write_output,
                                            .remark = write_remark,
                                            .context = session,
                                            .colour = is_terminal && wants_colour,
                                            .for_terminal = is_terminal}};
    if (!session->symbols)
        remark("out of memory");
    return session->symbols;
}

void session_fail(struct session *session, const struct unstack_error *error) {
    remark("%s", error->message);
    session->has_bad_input = true;
    session->cannot_go_on |= error->code == UNSTACK_NO_MEMORY;
}

void session_add_symbols(struct session *session, const char *path) {
    struct unstack_error error;
    if (unstack_symbols_add(session->symbols, path, &error))
        return;
    /* A file that is there and useless is one more reason for raw frames, which have their own status. */
    if (error.code == UNSTACK_SYSTEM || error.code == UNSTACK_NO_MEMORY)
        session_fail(session, &error);
    else
        remark("%s", error.message);
}

const char *input_name(const char *path) {
    return strcmp(path, "-") == 0 ? "standard input" : path;
}

/* A busy logcat is never silent for long, so every short wait counts. */
static bool wait_for_input(int stream, struct stream_reader reader, uint64_t *untold_ns, struct unstack_error *error) {
    for (bool is_ready = stream_wait(stream, 0); !is_ready;) {
        uint64_t start = clock_ns();
        is_ready = stream_wait(stream, WAIT_STEP_MS);
        *untold_ns += clock_ns() - start;
        /* Bytes that are ready come first: they may belong to the report that this wait would close. */
        if (is_ready && *untold_ns < (uint64_t)WAIT_STEP_MS * NS_PER_MS)
            break;
        *untold_ns = 0;
        if (!reader.waited(reader.context, WAIT_STEP_MS, error))
            return false;
    }
    return true;
}

static bool read_open_stream(int stream, const char *name, struct stream_reader reader, struct unstack_error *error) {
    char bytes[READ_BYTES];
    for (uint64_t untold_ns = 0;;) {
        size_t size = sizeof bytes;
        if ((reader.waited && !wait_for_input(stream, reader, &untold_ns, error)) ||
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

static bool feed(void *decoder, struct slice bytes, struct unstack_error *error) {
    return unstack_decoder_feed(decoder, bytes.data, bytes.size, error);
}

static bool tell_wait(void *decoder, unsigned milliseconds, struct unstack_error *error) {
    return unstack_decoder_waited(decoder, milliseconds, error);
}

void session_decode(struct session *session, const char *path) {
    struct unstack_error error;
    session->options.input = input_name(path);
    struct unstack_decoder *decoder = unstack_decoder_new(session->symbols, &session->options, &error);
    bool done = decoder && read_stream(path, (struct stream_reader){feed, tell_wait, decoder}, &error) &&
                unstack_decoder_finish(decoder, &error);
    if (done && unstack_decoder_frames(decoder) == 0)
        done = fail(&error, UNSTACK_UNSUPPORTED, "%s: " NO_FRAMES, input_name(path));
    if (!done)
        session_fail(session, &error);
    session->unresolved += decoder ? unstack_decoder_unresolved(decoder) : 0;
    unstack_decoder_free(decoder);
}

int session_end(struct session *session, bool is_strict) {
    unstack_symbols_free(session->symbols);
    if (session->has_bad_input)
        return EXIT_BAD_INPUT;
    if (!is_strict || session->unresolved == 0)
        return EXIT_DONE;
    remark("%zu of the app's frames stayed unresolved", session->unresolved);
    return EXIT_UNRESOLVED;
}
