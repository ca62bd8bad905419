/* Answers in LLVM's, GNU's and LLVM's JSON layout. */
#include "cli/compat/symbolizer.h"

#include "base/json_out.h"
#include "formats/demangle.h"

/* Valid until the next call. */
static struct slice readable_name(struct symbolizer *symbolizer, struct slice name) {
    if (!symbolizer->options.demangles)
        return name;
    symbolizer->scratch.size = 0;
    demangle(name, &symbolizer->scratch);
    symbolizer->out.failed |= symbolizer->scratch.failed;
    return buffer_slice(&symbolizer->scratch);
}

static struct slice readable_file(struct symbolizer *symbolizer, struct slice path) {
    return symbolizer->options.shows_base_name ? path_name(path) : path;
}

struct remembered {
    struct slice recorded, printed;
};

/* Where text lies tells it apart, which spares reading it. */
static struct slice key_of(const struct slice *text) {
    return (struct slice){(const char *)text, sizeof *text};
}

/* A batch names the same functions and files again and again, and demangling costs more than a look-up. */
static void add_remembered(struct symbolizer *symbolizer, struct table *memory, struct slice text,
                           struct slice (*make_readable)(struct symbolizer *, struct slice)) {
    struct buffer *out = &symbolizer->out;
    struct remembered *known = table_get(memory, key_of(&text));
    if (known || !text.size) {
        buffer_add(out, known ? known->printed : slice_of("??"));
        return;
    }
    size_t start = out->size;
    buffer_add_inert(out, make_readable(symbolizer, text));
    known = ARENA_NEW(&symbolizer->arena, struct remembered, 1);
    if (known)
        *known = (struct remembered){text, arena_copy(&symbolizer->arena, slice_from(buffer_slice(out), start))};
    out->failed |= !known || symbolizer->arena.failed || !table_put(memory, key_of(&known->recorded), known);
}

static void begin_text(struct symbolizer *symbolizer, const struct request *request) {
    if (!symbolizer->options.shows_address)
        return;
    buffer_add_text(&symbolizer->out, "0x");
    buffer_add_hex(&symbolizer->out, request->address, 1);
    buffer_add_text(&symbolizer->out, symbolizer->options.is_pretty ? ": " : "\n");
}

static void end_text(struct symbolizer *symbolizer) {
    if (symbolizer->options.style == STYLE_LLVM)
        buffer_add_byte(&symbolizer->out, '\n');
}

static void add_frame(struct symbolizer *symbolizer, const struct inline_frame *frame, bool is_caller) {
    const struct symbolizer_options *options = &symbolizer->options;
    struct buffer *out = &symbolizer->out;
    if (is_caller && options->is_pretty && options->shows_function)
        buffer_add_text(out, " (inlined by) ");
    if (options->shows_function) {
        add_remembered(symbolizer, &symbolizer->functions, frame->function, readable_name);
        buffer_add_text(out, options->is_pretty ? " at " : "\n");
    }
    add_remembered(symbolizer, &symbolizer->files, frame->file, readable_file);
    buffer_add_byte(out, ':');
    buffer_add_decimal(out, frame->line);
    if (options->style == STYLE_LLVM) {
        buffer_add_byte(out, ':');
        buffer_add_decimal(out, frame->column);
    } else if (frame->discriminator) {
        buffer_add_text(out, " (discriminator ");
        buffer_add_decimal(out, frame->discriminator);
        buffer_add_byte(out, ')');
    }
    buffer_add_byte(out, '\n');
}

static void begin_json(struct symbolizer *symbolizer, const struct request *request) {
    json_open(&symbolizer->out, NULL, '{');
    json_hex(&symbolizer->out, "Address", request->address);
    json_string(&symbolizer->out, "ModuleName", request->object);
}

static void end_json(struct symbolizer *symbolizer, char bracket) {
    json_close(&symbolizer->out, bracket);
    json_close(&symbolizer->out, '}');
    if (!symbolizer->is_in_list)
        buffer_add_byte(&symbolizer->out, '\n');
}

/* The members about the function's start are there for readers that expect them, with LLVM's values for "unknown". */
static void add_json_frame(struct symbolizer *symbolizer, const struct inline_frame *frame) {
    struct buffer *out = &symbolizer->out;
    json_open(out, NULL, '{');
    json_number(out, "Column", frame->column);
    json_number(out, "Discriminator", frame->discriminator);
    json_string(out, "FileName", readable_file(symbolizer, frame->file));
    json_string(out, "FunctionName",
                symbolizer->options.shows_function ? readable_name(symbolizer, frame->function) : NO_SLICE);
    json_number(out, "Line", frame->line);
    json_string(out, "StartAddress", NO_SLICE);
    json_string(out, "StartFileName", NO_SLICE);
    json_number(out, "StartLine", 0);
    json_close(out, '}');
}

void print_code(struct symbolizer *symbolizer, const struct request *request, const struct inline_chain *chain) {
    const struct symbolizer_options *options = &symbolizer->options;
    struct inline_frame first = chain->count ? chain->frames[0] : (struct inline_frame){0};
    size_t count = options->shows_inlines ? chain->count : 1;
    /* Without inlined calls, GNU names the innermost function and LLVM the real one. */
    if (!options->shows_inlines && chain->count && options->style != STYLE_GNU)
        first.function = chain->frames[chain->count - 1].function;
    if (options->style == STYLE_JSON) {
        begin_json(symbolizer, request);
        json_open(&symbolizer->out, "Symbol", '[');
        for (size_t i = 0; i == 0 || i < count; i++)
            add_json_frame(symbolizer, i ? &chain->frames[i] : &first);
        end_json(symbolizer, ']');
        return;
    }
    begin_text(symbolizer, request);
    for (size_t i = 0; i == 0 || i < count; i++)
        add_frame(symbolizer, i ? &chain->frames[i] : &first, i > 0);
    end_text(symbolizer);
}

void print_data(struct symbolizer *symbolizer, const struct request *request, const struct binary_symbol *symbol,
                const struct inline_frame *place) {
    struct buffer *out = &symbolizer->out;
    if (symbolizer->options.style == STYLE_JSON) {
        begin_json(symbolizer, request);
        json_open(out, "Data", '{');
        json_string(out, "Name", readable_name(symbolizer, symbol->name));
        json_hex(out, "Size", symbol->size);
        json_hex(out, "Start", symbol->address);
        end_json(symbolizer, '}');
        return;
    }
    begin_text(symbolizer, request);
    add_remembered(symbolizer, &symbolizer->functions, symbol->name, readable_name);
    buffer_add_byte(out, '\n');
    buffer_add_decimal(out, symbol->address);
    buffer_add_byte(out, ' ');
    buffer_add_decimal(out, symbol->size);
    buffer_add_byte(out, '\n');
    add_remembered(symbolizer, &symbolizer->files, place->file, readable_file);
    buffer_printf(out, place->file.size ? ":%u\n" : ":?\n", (unsigned)place->line);
    end_text(symbolizer);
}

/* Local variables are not read, which the protocol says with "??". */
void print_locals(struct symbolizer *symbolizer, const struct request *request) {
    if (symbolizer->options.style == STYLE_JSON) {
        begin_json(symbolizer, request);
        json_open(&symbolizer->out, "Frame", '[');
        end_json(symbolizer, ']');
        return;
    }
    begin_text(symbolizer, request);
    buffer_add_text(&symbolizer->out, "??\n");
    end_text(symbolizer);
}

void print_json_error(struct symbolizer *symbolizer, struct slice object, const char *message) {
    json_open(&symbolizer->out, NULL, '{');
    json_string(&symbolizer->out, "ModuleName", object);
    json_open(&symbolizer->out, "Error", '{');
    json_string(&symbolizer->out, "Message", slice_of(message));
    end_json(symbolizer, '}');
}
