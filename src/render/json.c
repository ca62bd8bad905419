/* docs/json.md describes these members. They are a promise: add to them, but change none. */
#include "base/json_out.h"
#include "render/render.h"

static void add_chain(struct buffer *out, const char *name, struct source_chain chain) {
    json_open(out, name, '[');
    for (size_t i = 0; i < chain.count; i++) {
        json_open(out, NULL, '{');
        json_string_or_null(out, "function", chain.frames[i].function);
        if (chain.frames[i].file.size)
            json_string(out, "file", chain.frames[i].file);
        json_number_or_null(out, "line", chain.frames[i].line);
        json_number_or_null(out, "column", chain.frames[i].column);
        if (chain.frames[i].within.size)
            json_string(out, "within", chain.frames[i].within);
        json_close(out, '}');
    }
    json_close(out, ']');
}

static void add_frame(struct buffer *out, const struct frame *frame) {
    json_open(out, NULL, '{');
    json_number_or_null(out, "log_line", frame->log_line);
    json_string(out, "kind", slice_of(frame_kind_name(frame->kind)));
    json_string(out, "status", slice_of(frame_status_name(frame->status)));
    if (frame->status != STATUS_RESOLVED)
        json_string(out, "reason", frame->reason);
    json_bool(out, "in_app", frame->in_app);
    json_string_or_null(out, "module", frame->module ? frame->module->name : path_name(frame->file.path));
    if (frame->kind == FRAME_NATIVE || frame->printed.number)
        json_hex(out, "address", frame->has_address ? frame->address : frame->printed.number);
    else
        json_raw(out, "address", "null");
    json_string(out, "text", frame->text);
    if (frame->source.count || frame->status == STATUS_RESOLVED)
        add_chain(out, "source", frame->source);
    if (frame->alternatives.count) {
        json_open(out, "alternatives", '[');
        for (size_t i = 0; i < frame->alternatives.count; i++)
            add_chain(out, NULL, frame->alternatives.items[i]);
        json_close(out, ']');
    }
    json_close(out, '}');
}

static void add_stack(struct buffer *out, const struct stack *stack) {
    json_open(out, NULL, '{');
    json_string_or_null(out, "title", stack->title);
    json_bool(out, "crashed", stack->crashed);
    json_open(out, "frames", '[');
    for (size_t i = 0; i < stack->frames.count; i++)
        add_frame(out, stack->frames.items[i]);
    json_close(out, ']');
    json_close(out, '}');
}

static void add_module(struct buffer *out, const struct module *module) {
    json_open(out, NULL, '{');
    json_string_or_null(out, "name", module->name);
    json_string_or_null(out, "build_id", module->file.id.hex);
    json_string_or_null(out, "path", module->symbols_path);
    json_string_or_null(out, "matched_by", slice_of(matched_by_name(module->matched_by)));
    json_string_or_null(out, "note", module->note);
    json_string_or_null(out, "advice", module->in_app || module->matched_by ? module->advice : NO_SLICE);
    json_close(out, '}');
}

static void add_pair(struct buffer *out, const char *name, const char *first_name, struct slice first,
                     const char *second_name, struct slice second) {
    json_open(out, name, '{');
    json_string_or_null(out, first_name, first);
    json_string_or_null(out, second_name, second);
    json_close(out, '}');
}

void render_json(struct canvas canvas, const struct report *report) {
    struct buffer *out = canvas.out;
    json_open(out, NULL, '{');
    if (canvas.options->id)
        json_raw(out, "id", canvas.options->id);
    json_string_or_null(out, "input", slice_of(canvas.options->input));
    add_pair(out, "app", "package", report->package, "version", report->version);
    add_pair(out, "cause", "type", report->cause_type, "message", report->cause_message);
    json_open(out, "stacks", '[');
    for (size_t i = 0; i < report->stacks.count; i++)
        add_stack(out, report->stacks.items[i]);
    json_close(out, ']');
    json_open(out, "modules", '[');
    for (size_t i = 0; i < report->modules.count; i++)
        add_module(out, report->modules.items[i]);
    json_close(out, ']');
    buffer_add_text(out, "}\n");
}
