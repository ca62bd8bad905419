#include "feed/decode_log.h"

#include "feed/read_stream.h"

#define NO_FRAMES "found no stack frame to decode, such as \"#00 pc 0001f2a4 libshop.so\" or \"at a.b.c(SourceFile:2)\""

struct decoder_feed {
    const struct decoding *decoding;
    struct unstack_decoder *decoder;
    bool has_bytes;
};

static bool feed(void *context, struct slice bytes, struct unstack_error *error) {
    struct decoder_feed *feeding = context;
    feeding->has_bytes |= bytes.size > 0;
    return unstack_decoder_feed(feeding->decoder, bytes.data, bytes.size, error);
}

static bool report_wait(void *context, unsigned milliseconds, struct unstack_error *error) {
    const struct decoder_feed *feeding = context;
    if (feeding->decoding->while_waiting)
        feeding->decoding->while_waiting(feeding->decoding->options.context);
    return unstack_decoder_waited(feeding->decoder, milliseconds, error);
}

bool decode_log(struct decoding *decoding, const char *path, struct slice log, struct unstack_error *error) {
    struct unstack_decoder *decoder = unstack_decoder_new(decoding->symbols, &decoding->options, error);
    if (!decoder)
        return false;
    if (decoding->take)
        decoder_divert(decoder, decoding->take);
    if (decoding->remarks_on_doubts)
        decoder_remark_on_doubts(decoder);
    struct decoder_feed feeding = {decoding, decoder, false};
    /* Where nothing is written as it comes, a slow pipe must not change the result. */
    struct stream_reader reader = {feed, decoding->take ? NULL : report_wait, &feeding, decoding->symbols};
    bool done = (path ? read_stream(path, reader, error) : feed(&feeding, log, error)) &&
                unstack_decoder_finish(decoder, error);
    decoding->frames = unstack_decoder_frames(decoder);
    decoding->unresolved = unstack_decoder_unresolved(decoder);
    decoding->unverified = unstack_decoder_unverified(decoder);
    decoding->lacks_symbols = decoder_lacks_symbols(decoder);
    unstack_decoder_free(decoder);
    if (!done || decoding->frames)
        return done;
    error_set(error, UNSTACK_UNSUPPORTED, feeding.has_bytes ? NO_FRAMES : "found no stack frame: the log is empty");
    return decoding->options.input ? fail_within(error, "%s", decoding->options.input) : false;
}
