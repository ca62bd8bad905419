/* Reads requests from arguments or a pipe, and answers each. */
#include "cli/compat/symbolizer.h"

#include "base/json_out.h"
#include "base/scan.h"

#include <getopt.h>

enum { CHUNK_BYTES = 64 * 1024 };

static void complain(struct symbolizer *symbolizer, const struct unstack_error *error) {
    struct slice message = slice_of(error->message);
    symbolizer->status = EXIT_BAD_INPUT;
    if (table_get(&symbolizer->remarks, message))
        return;
    remark("%s", error->message);
    symbolizer->out.failed |= !table_put(&symbolizer->remarks, arena_copy(&symbolizer->arena, message), symbolizer);
}

static void forget_modules(struct symbolizer *symbolizer) {
    for (size_t i = 0; i < symbolizer->modules.count; i++)
        binary_release(symbolizer->modules.items[i]->binary);
    symbolizer->modules.count = 0;
    table_free(&symbolizer->remarks);
    table_free(&symbolizer->functions);
    table_free(&symbolizer->files);
    arena_free(&symbolizer->arena);
}

/* Each --debug-file-directory, both as a plain folder and as the root of a .build-id tree. */
static void search_debug_folders(void *context, struct slice name, bool (*offer)(void *, const char *), void *asker) {
    const struct module *module = context;
    uint8_t id_start = (uint8_t)scan_peek(binary_info(module->binary)->build_id);
    struct arena paths = {0};
    for (size_t i = 0; i < module->options->debug_folders.count; i++) {
        const char *folder = module->options->debug_folders.items[i];
        if (offer(asker, arena_printf(&paths, "%s/%.*s", folder, SLICE_ARG(name)).data) ||
            offer(asker, arena_printf(&paths, "%s/.build-id/%02x/%.*s", folder, id_start, SLICE_ARG(name)).data))
            break;
    }
    arena_free(&paths);
}

static bool open_module(struct module *module, struct unstack_error *error) {
    const struct symbolizer_options *options = module->options;
    module->binary = binary_open(module->path, &(struct companion_search){search_debug_folders, module}, error);
    if (!module->binary)
        return false;
    const struct binary_info *info = binary_info(module->binary);
    module->base = options->is_relative && info->segment_count ? info->segments[0].address : 0;
    module->size = UINT64_MAX;
    if (!options->section || binary_section(module->binary, options->section, &module->base, &module->size))
        return true;
    binary_release(module->binary);
    module->binary = NULL;
    return fail(error, UNSTACK_INVALID, "%s: it has no section %s", module->path, options->section);
}

/* NULL when out of memory. */
static const struct module *module_at(struct symbolizer *symbolizer, struct slice path) {
    for (size_t i = 0; i < symbolizer->modules.count; i++)
        if (slice_is(path, symbolizer->modules.items[i]->path))
            return symbolizer->modules.items[i];
    if (symbolizer->modules.count == LIMIT_OPEN_FILES)
        forget_modules(symbolizer);
    struct unstack_error error;
    struct module *module = ARENA_NEW(&symbolizer->arena, struct module, 1);
    if (!module || !ARRAY_PUSH(&symbolizer->modules, module)) {
        symbolizer->out.failed = true;
        return NULL;
    }
    module->options = &symbolizer->options;
    module->path = arena_copy(&symbolizer->arena, path).data;
    if (!open_module(module, &error)) {
        module->failure = arena_copy(&symbolizer->arena, slice_of(error.message)).data;
        complain(symbolizer, &error);
    }
    return module;
}

static void answer(struct symbolizer *symbolizer, const struct request *request, const struct module *module) {
    struct unstack_error error;
    uint64_t offset = request->address - symbolizer->options.load_address, address = module->base + offset;
    struct binary *binary = !request->is_void && offset < module->size ? module->binary : NULL;
    bool ok = true;
    if (request->kind == REQUEST_CODE) {
        struct inline_chain chain;
        chain.count = 0;
        ok = !binary || binary_lookup(binary, address, &chain, &error);
        print_code(symbolizer, request, &chain);
    } else if (request->kind == REQUEST_DATA) {
        struct binary_symbol symbol = {0};
        struct inline_frame place = {0};
        ok = !binary || binary_variable_at(binary, address, &symbol, &place, &error);
        symbol.address += symbol.name.size ? request->address - address : 0;
        print_data(symbolizer, request, &symbol, &place);
    } else {
        print_locals(symbolizer, request);
    }
    if (!ok)
        complain(symbolizer, &error);
}

/* Every line gets an answer, so that a caller on a pipe never waits in vain. One that is no request is echoed. */
static void answer_line(struct symbolizer *symbolizer, const struct dialect *dialect, struct slice line) {
    struct request request = {.object = slice_of(symbolizer->options.object)};
    bool is_json = symbolizer->options.style == STYLE_JSON;
    line = slice_trim(line);
    if (dialect->parse(line, &request)) {
        const struct module *module = module_at(symbolizer, request.object);
        if (module && module->failure && is_json)
            print_json_error(symbolizer, request.object, module->failure);
        else if (module)
            answer(symbolizer, &request, module);
    } else if (is_json) {
        print_json_error(symbolizer, request.object, "the line is not a request");
    } else {
        buffer_add_inert(&symbolizer->out, line);
        buffer_add_byte(&symbolizer->out, '\n');
    }
}

static bool answer_arguments(struct symbolizer *symbolizer, const struct dialect *dialect, char **arguments,
                             struct unstack_error *error) {
    symbolizer->is_in_list = symbolizer->options.style == STYLE_JSON;
    if (symbolizer->is_in_list)
        json_open(&symbolizer->out, NULL, '[');
    for (; *arguments; arguments++)
        answer_line(symbolizer, dialect, slice_of(*arguments));
    if (symbolizer->is_in_list)
        buffer_add_text(&symbolizer->out, "]\n");
    return flush_output(&symbolizer->out, error);
}

/* Answers the whole lines in `input`, removes them, and flushes: the next read may block. */
static bool answer_lines(struct symbolizer *symbolizer, const struct dialect *dialect, struct buffer *input,
                         bool is_last, struct unstack_error *error) {
    struct slice rest = buffer_slice(input);
    while (rest.size && (is_last || slice_find_byte(rest, '\n') != NOT_FOUND)) {
        answer_line(symbolizer, dialect, scan_line(&rest));
        if (symbolizer->out.size >= CHUNK_BYTES && !flush_output(&symbolizer->out, error))
            return false;
    }
    buffer_drop(input, input->size - rest.size);
    return flush_output(&symbolizer->out, error) &&
           (input->size <= LIMIT_LINE_BYTES || fail(error, UNSTACK_LIMIT, "standard input: a line is too long"));
}

static bool answer_input(struct symbolizer *symbolizer, const struct dialect *dialect, struct unstack_error *error) {
    struct buffer input = {0};
    bool ok = true;
    for (size_t size = 1; ok && size;) {
        size = CHUNK_BYTES;
        ok = (buffer_reserve(&input, size) || fail_no_memory(error)) &&
             stream_read(STREAM_INPUT, "standard input", input.data + input.size, &size, error);
        input.size += ok ? size : 0;
        ok = ok && answer_lines(symbolizer, dialect, &input, size == 0, error);
    }
    buffer_free(&input);
    return ok;
}

static void run(struct symbolizer *symbolizer, const struct dialect *dialect, char **arguments) {
    struct unstack_error error;
    if (dialect->needs_its_file) {
        const struct module *module = module_at(symbolizer, slice_of(symbolizer->options.object));
        if (module && module->failure)
            return;
    }
    if (!(*arguments ? answer_arguments(symbolizer, dialect, arguments, &error)
                     : answer_input(symbolizer, dialect, &error)))
        complain(symbolizer, &error);
}

int symbolizer_main(const struct dialect *dialect, int argc, char **argv) {
    struct symbolizer symbolizer = {.options = dialect->defaults};
    if (symbolizer_parse_options(dialect, argc, argv, &symbolizer.options, &symbolizer.status))
        run(&symbolizer, dialect, argv + optind);
    forget_modules(&symbolizer);
    free(symbolizer.modules.items);
    free(symbolizer.options.debug_folders.items);
    buffer_free(&symbolizer.out);
    buffer_free(&symbolizer.scratch);
    return symbolizer.status;
}
