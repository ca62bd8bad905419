/* `unstack dex run` under small limits. The input is an app, a NUL, and then the command's words, one on each line. */
#include "base/scan.h"
#include "dex_run/run.h"
#include "fuzz.h"
#include "in_place.h"
#include "tools/common/cli.h"

enum { STEPS = 150000, DEPTH = 64, HEAP_BYTES = 256 << 10, OUTPUT_BYTES = 16 << 10, TRACE_BYTES = 4 << 10 };
enum { MAX_WORDS = 30, CODE_HEADER_BYTES = 16, HANDLER_BYTES = 24 };

static struct slice words_in(struct slice input) {
    size_t start = input.size;
    while (start && input.data[start - 1])
        start--;
    return slice_from(input, start);
}

/* Most changes go to the method that runs, with its header and its handlers. */
static void mutate_entry(uint8_t *data, size_t size, unsigned seed) {
    struct slice input = {(const char *)data, size};
    struct arena arena = {0};
    struct dex_methods found = {.arena = &arena};
    struct dex_set set;
    struct unstack_error error;
    size_t start = 0, end = size;
    if (dex_set_open(&set, dex_starts(input) ? input : NO_SLICE, &error))
        dex_methods_named(&set, slice_before(slice_before(words_in(input), "\n"), "("), &found, &error);
    if (found.list.count) {
        const struct dex_code *code = &found.list.items[0].code;
        start = code->offset - CODE_HEADER_BYTES;
        end = code->offset + code->instructions.size + (code->try_count ? HANDLER_BYTES : 0);
    }
    dex_set_close(&set);
    arena_free(&arena);
    mutate_in_place(data, size, start, end < size ? end : size, seed);
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed) {
    size_t app_size = size - words_in((struct slice){(const char *)data, size}).size;
    if (seed % 8 == 0 && app_size < size)
        return app_size + LLVMFuzzerMutate(data + app_size, size - app_size, most - app_size);
    if (seed % 8 < 4)
        return mutate_in_place(data, size, 0, size, seed / 8);
    mutate_entry(data, size, seed / 8);
    return size;
}

static void add_word(struct run_request *request, struct arena *arena, struct slice word) {
    struct vm_stub stub;
    if (slice_is(word, "--gc-stress"))
        request->options.stresses_collector = true;
    else if (slice_is(word, "--trace"))
        request->trace_path = arena_printf(arena, "%s/out.trace", fuzz_folder()).data;
    else if (scan_text(&word, "--stub=") && run_read_stub(arena_copy(arena, word), &stub))
        REQUIRE(ARENA_PUSH(arena, &request->stubs, stub));
    else if (!request->method)
        request->method = arena_copy(arena, word).data;
    else if (request->word_count < MAX_WORDS)
        request->words[request->word_count++] = (char *)arena_copy(arena, word).data;
}

void fuzz_one(struct slice input) {
    struct arena arena = {0};
    struct slice words = words_in(input);
    const char *path = fuzz_file("app", slice_first(input, input.size - words.size - (words.size < input.size)));
    char *arguments[MAX_WORDS];
    struct run_request request = {
        .path = path,
        .words = arguments,
        .max_trace_bytes = TRACE_BYTES,
        .options = {
            .max_steps = STEPS, .max_depth = DEPTH, .max_heap_bytes = HEAP_BYTES, .max_output_bytes = OUTPUT_BYTES}};
    while (words.size)
        add_word(&request, &arena, scan_line(&words));
    if (request.method)
        run_method(&request, &console, &console_errors);
    arena_free(&arena);
}
