/* Usage: decode SYMBOLS <LOG. The least that a user of libunstack writes. */
#include <stdio.h>
#include <unstack/unstack.h>

static bool write_out(void *context, const char *bytes, size_t size, struct unstack_error *error) {
    (void)error;
    return fwrite(bytes, 1, size, context) == size;
}

static bool decode(struct unstack_symbols *symbols, struct unstack_error *error) {
    struct unstack_options options = {.size = sizeof options, .write = write_out, .context = stdout};
    struct unstack_decoder *decoder = unstack_decoder_new(symbols, &options, error);
    bool is_sound = decoder;
    while (is_sound && !feof(stdin) && !ferror(stdin)) {
        char bytes[4096];
        is_sound = unstack_decoder_feed(decoder, bytes, fread(bytes, 1, sizeof bytes, stdin), error);
    }
    is_sound = is_sound && unstack_decoder_finish(decoder, error);
    unstack_decoder_free(decoder);
    return is_sound;
}

int main(int argc, char **argv) {
    struct unstack_error error = {0};
    struct unstack_symbols *symbols = unstack_symbols_new();
    bool is_done = argc == 2 && symbols && unstack_symbols_add(symbols, argv[1], &error) && decode(symbols, &error);
    unstack_symbols_free(symbols);
    if (!is_done)
        fprintf(stderr, "decode: %s\n", error.message);
    return !is_done;
}
