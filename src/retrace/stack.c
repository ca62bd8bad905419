/* Splits a stream of UTF-8 or UTF-16 into lines, and retraces each as it arrives. */
#include "base/bounds.h"
#include "base/scan.h"
#include "feed/read_stream.h"
#include "platform/text.h"
#include "retrace/retrace.h"

enum { FLUSH_BYTES = 256 * 1024 };

struct stack_reader {
    struct stack_retracer *retracer;
    const char *name;
    struct buffer undecoded; /* the first bytes, and for UTF-16 its BOM and any half character */
    struct buffer decoded, line;
    bool is_utf8, is_past_first_line, is_in_long_line;
};

/* As in Java, a carriage return alone ends a line too. */
static bool retrace_lines(struct stack_retracer *retracer, struct slice text, struct unstack_error *error) {
    do {
        if (!retrace_line(retracer, slice_before(text, "\r"), error) ||
            (retracer->out.size >= FLUSH_BYTES && !sink_flush(retracer->sink, &retracer->out, error)))
            return false;
        text = slice_after(text, "\r");
    } while (text.size);
    return true;
}

static bool end_line(struct stack_reader *reader, struct unstack_error *error) {
    struct stack_retracer *retracer = reader->retracer;
    struct slice line = buffer_slice(&reader->line);
    line = reader->is_past_first_line ? line : text_without_bom(line);
    while (slice_ends(line, "\r"))
        line.size--;
    bool is_long = reader->is_in_long_line;
    reader->line.size = 0;
    reader->is_past_first_line = true;
    reader->is_in_long_line = false;
    if (!is_long)
        return retrace_lines(retracer, line, error);
    retrace_remark(retracer, "%s: a line is longer than %d MiB, and stays as it is", reader->name,
                   (int)(MAX_LINE_BYTES >> 20));
    retrace_copy_text(retracer, line);
    buffer_add_byte(&retracer->out, '\n');
    return true;
}

static bool take_text(struct stack_reader *reader, struct slice text, struct unstack_error *error) {
    while (text.size) {
        size_t size = text.size;
        struct slice part = scan_line(&text);
        buffer_add(&reader->line, part);
        if (reader->line.failed)
            return fail_no_memory(error);
        if (reader->line.size > MAX_LINE_BYTES) {
            retrace_copy_text(reader->retracer, buffer_slice(&reader->line));
            reader->line.size = 0;
            reader->is_in_long_line = true;
        }
        if (part.size < size && !end_line(reader, error))
            return false;
    }
    return true;
}

static bool take_utf16(struct stack_reader *reader, struct unstack_error *error) {
    reader->decoded.size = 0;
    if (!text_drain_utf16(&reader->undecoded, &reader->decoded, error))
        return fail_within(error, "%s", reader->name);
    return take_text(reader, buffer_slice(&reader->decoded), error);
}

static bool decode(struct stack_reader *reader, struct slice bytes, struct unstack_error *error) {
    if (reader->is_utf8)
        return take_text(reader, bytes, error);
    buffer_add(&reader->undecoded, bytes);
    struct slice head = buffer_slice(&reader->undecoded);
    if (reader->undecoded.failed)
        return fail_no_memory(error);
    if (text_is_utf16(head))
        return head.size == UTF16_BOM_BYTES || take_utf16(reader, error);
    bool may_be_bom = bytes.size && (slice_is(head, "\xff") || slice_is(head, "\xfe"));
    reader->is_utf8 = !may_be_bom;
    return may_be_bom || take_text(reader, head, error);
}

static bool take(void *context, struct slice bytes, struct unstack_error *error) {
    struct stack_reader *reader = context;
    bool is_taken = mapping_file_refresh(&reader->retracer->file, error) && decode(reader, bytes, error) &&
                    sink_flush(reader->retracer->sink, &reader->retracer->out, error);
    if (is_taken)
        retrace_remark_if_unverified(reader->retracer, false);
    return is_taken;
}

bool retrace_stack(struct stack_retracer *retracer, const char *path, struct unstack_error *error) {
    struct stack_reader reader = {.retracer = retracer, .name = input_name(path)};
    bool is_done = read_stream(path, (struct stream_reader){.take = take, .context = &reader}, error) &&
                   decode(&reader, NO_SLICE, error) &&
                   ((reader.line.size == 0 && !reader.is_in_long_line) || end_line(&reader, error)) &&
                   sink_flush(retracer->sink, &retracer->out, error);
    if (is_done)
        retrace_remark_if_unverified(retracer, true);
    is_done = is_done && (!retracer->remark_texts.failed || fail_no_memory(error));
    buffer_free(&reader.undecoded);
    buffer_free(&reader.decoded);
    buffer_free(&reader.line);
    return is_done;
}
