/* A protobuf tombstone, as the text that it stands for and then as a report. */
#include "input/structured/protobuf.h"
#include "base/scan.h"
#include "formats/json/reader.h"
#include "fuzz.h"
#include "unstack/unstack.h"

/* An empty thread is three bytes, and its text repeats the process's name. */
enum { MAX_BYTES = 4096, MAX_GROWTH = 256, HEADER_BYTES = 256 };

static bool require_json(void *context, const char *bytes, size_t size, struct unstack_error *error) {
    (void)context;
    (void)error;
    for (struct slice lines = {bytes, size}; lines.size;)
        REQUIRE(json_is_object(fuzz_json(scan_line(&lines))));
    return true;
}

void fuzz_one(struct slice input) {
    struct printout out = {.piece_bytes = SIZE_MAX};
    struct unstack_error error;
    if (input.size > MAX_BYTES || !protobuf_is_tombstone(input))
        return;
    bool is_whole = protobuf_to_text(input, &out, &error);
    REQUIRE(is_whole || error.code == UNSTACK_DAMAGED);
    REQUIRE(out.text.size <= HEADER_BYTES + input.size * MAX_GROWTH);
    buffer_free(&out.text);

    struct unstack_symbols *symbols = unstack_symbols_new();
    struct unstack_options options = {.size = sizeof options, .write = require_json, .format = UNSTACK_JSON};
    struct unstack_decoder *decoder = unstack_decoder_new(symbols, &options, &error);
    REQUIRE(unstack_decoder_feed(decoder, input.data, input.size, &error));
    REQUIRE(unstack_decoder_finish(decoder, &error) == is_whole);
    unstack_decoder_free(decoder);
    unstack_symbols_free(symbols);
}
