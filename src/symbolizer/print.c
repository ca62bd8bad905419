/* Answers in LLVM's, GNU's and LLVM's JSON layout. */
#include "symbolizer/symbolizer.h"

#include "formats/json/writer.h"

static void begin_text(struct symbolizer *symbolizer, const struct symbolizer_request *request) {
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

static void add_frame(struct symbolizer *symbolizer, const struct printed_frame *frame, bool is_caller) {
    const struct symbolizer_options *options = &symbolizer->options;
    struct buffer *out = &symbolizer->out;
    if (is_caller && options->is_pretty && options->shows_function)
        buffer_add_text(out, " (inlined by) ");
    if (options->shows_function) {
        buffer_add(out, *frame->function);
        buffer_add_text(out, options->is_pretty ? " at " : "\n");
    }
    buffer_add(out, *frame->file);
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

static void begin_json(struct symbolizer *symbolizer, const struct symbolizer_request *request) {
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
static void add_json_frame(struct symbolizer *symbolizer, const struct printed_frame *frame) {
    struct buffer *out = &symbolizer->out;
    json_open(out, NULL, '{');
    json_number(out, "Column", frame->column);
    json_number(out, "Discriminator", frame->discriminator);
    json_string(out, "FileName", *frame->file);
    json_string(out, "FunctionName", *frame->function);
    json_number(out, "Line", frame->line);
    json_string(out, "StartAddress", NO_SLICE);
    json_string(out, "StartFileName", NO_SLICE);
    json_number(out, "StartLine", 0);
    json_close(out, '}');
}

void print_code(struct symbolizer *symbolizer, const struct symbolizer_request *request,
                const struct printed_frame *frames, size_t count) {
    if (symbolizer->options.style == STYLE_JSON) {
        begin_json(symbolizer, request);
        json_open(&symbolizer->out, "Symbol", '[');
        for (size_t i = 0; i < count; i++)
            add_json_frame(symbolizer, &frames[i]);
        end_json(symbolizer, ']');
        return;
    }
    begin_text(symbolizer, request);
    for (size_t i = 0; i < count; i++)
        add_frame(symbolizer, &frames[i], i > 0);
    end_text(symbolizer);
}

void print_data(struct symbolizer *symbolizer, const struct symbolizer_request *request,
                const struct binary_symbol *symbol, const struct inline_frame *place) {
    struct buffer *out = &symbolizer->out;
    struct slice name = *name_cache_function(&symbolizer->names, &symbolizer->options, symbol->name);
    struct slice file = *name_cache_file(&symbolizer->names, &symbolizer->options, place->file);
    out->failed |= symbolizer->names.arena.failed;
    if (symbolizer->options.style == STYLE_JSON) {
        begin_json(symbolizer, request);
        json_open(out, "Data", '{');
        json_string(out, "Name", name);
        json_hex(out, "Size", symbol->size);
        json_hex(out, "Start", symbol->address);
        end_json(symbolizer, '}');
        return;
    }
    begin_text(symbolizer, request);
    buffer_add(out, name);
    buffer_add_byte(out, '\n');
    buffer_add_decimal(out, symbol->address);
    buffer_add_byte(out, ' ');
    buffer_add_decimal(out, symbol->size);
    buffer_add_byte(out, '\n');
    buffer_add(out, file);
    buffer_printf(out, place->file.size ? ":%u\n" : ":?\n", (unsigned)place->line);
    end_text(symbolizer);
}

/* Local variables are not read, which the protocol says with "??". */
void print_locals(struct symbolizer *symbolizer, const struct symbolizer_request *request) {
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
