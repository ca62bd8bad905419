#include "logs/input.h"

#include "base/bounds.h"
#include "base/inflate.h"
#include "base/json_skim.h"
#include "base/scan.h"
#include "base/text.h"
#include "logs/json_log.h"
#include "logs/prefix.h"
#include "logs/protobuf.h"
#include "logs/run_together.h"

#include <inttypes.h>

enum { TELLING_BYTES = 64, MOST_LAYERS = 3 };

enum form { FORM_UNKNOWN, FORM_TEXT, FORM_UTF16, FORM_GZIP, FORM_JSON, FORM_PROTOBUF };

struct input {
    struct reader *reader;
    enum form form;
    struct buffer pending;
    char line_end;
    uint64_t line_count;
    struct input *inner; /* reads what UTF-16 or gzip held */
    unsigned layer;
};

struct input *input_new(struct reader *reader) {
    struct input *input = calloc(1, sizeof *input);
    if (input)
        input->reader = reader;
    return input;
}

static bool add_lines(struct input *input, struct buffer *text, uint64_t number, struct unstack_error *error) {
    bool done = !text->failed || fail_no_memory(error);
    for (struct slice rest = buffer_slice(text); done && rest.size;) {
        struct slice line = scan_line(&rest);
        line.size -= slice_ends(line, "\r");
        done = reader_add_line(input->reader, (struct log_line){.text = line, .number = number}, error);
    }
    buffer_free(text);
    return done;
}

/* A whole event or stack within one line is repeated beneath it, a frame to a line. */
static void spell_out(struct slice line, struct buffer *text) {
    struct slice event = json_log_event_in(line);
    if ((event.size && json_log_to_text(event, text)) ||
        !(slice_contains(line, "#") || slice_contains(slice_after(line, ")"), "at")))
        return;
    struct buffer scratch = {0};
    line = line_as_typed(line, &scratch);
    if (frames_run_together(line))
        frames_to_lines(line, text);
    else if (managed_frames_run_together(line))
        managed_frames_to_lines(line, text);
    text->failed |= scratch.failed;
    buffer_free(&scratch);
}

static bool add_text_line(struct input *input, struct slice text, struct unstack_error *error) {
    /* `adb shell` on Windows doubles the carriage return. */
    while (slice_ends(text, "\r"))
        text.size--;
    struct log_line line = {.text = text, .number = ++input->line_count};
    if (!reader_add_line(input->reader, line, error))
        return false;
    struct buffer spelt_out = {0};
    spell_out(text, &spelt_out);
    return add_lines(input, &spelt_out, line.number, error);
}

static bool read_text(struct input *input, bool is_end, struct unstack_error *error) {
    struct slice rest = buffer_slice(&input->pending);
    bool done = true;
    while (done && rest.size) {
        size_t end = slice_find_byte(slice_first(rest, LIMIT_LINE_BYTES), input->line_end);
        if (end == NOT_FOUND && rest.size > LIMIT_LINE_BYTES) {
            struct log_line piece = {.text = slice_first(rest, LIMIT_LINE_BYTES), .is_unfinished = true};
            done = reader_add_line(input->reader, piece, error);
            rest = slice_from(rest, piece.text.size);
        } else if (end != NOT_FOUND || is_end) {
            struct slice line = slice_first(rest, end);
            done = add_text_line(input, line, error);
            rest = slice_from(rest, line.size + 1);
        } else {
            break;
        }
    }
    buffer_drop(&input->pending, input->pending.size - rest.size);
    return done;
}

/* Text may follow, whose lines are numbered from the top of the file. */
static void drop_json(struct input *input, size_t size) {
    struct slice json = slice_first(buffer_slice(&input->pending), size);
    for (; (json = slice_from(json, slice_find_byte(json, '\n'))).size; json = slice_from(json, 1))
        input->line_count++;
    buffer_drop(&input->pending, size);
}

/* Takes the whole values. What follows them and is no JSON is read as text, which finds the frames of a cut file. */
static bool read_json(struct input *input, bool is_end, struct unstack_error *error) {
    struct slice rest = buffer_slice(&input->pending), after = rest, value;
    struct buffer text = {0};
    bool is_json = true;
    while (json_log_starts(rest) && json_skim_value(&after, &value) && (is_json = json_log_to_text(value, &text))) {
        if (!add_lines(input, &text, 0, error))
            return false;
        rest = after;
    }
    bool is_blank_rest = slice_trim(rest).size == 0, is_broken = json_log_starts(rest) && (is_end || !is_json);
    drop_json(input, input->pending.size - (is_blank_rest ? 0 : rest.size));
    if (is_blank_rest || (json_log_starts(buffer_slice(&input->pending)) && !is_broken))
        return true;
    input->form = FORM_TEXT;
    return read_text(input, is_end, error) &&
           (!is_broken || !is_end || fail(error, UNSTACK_DAMAGED, "the JSON is cut short or malformed; read as text"));
}

static bool read_utf16(struct input *input, struct unstack_error *error) {
    struct buffer text = {0};
    bool is_valid = text_drain_utf16(&input->pending, &text, error);
    bool done = input_feed(input->inner, buffer_slice(&text), error) && is_valid;
    buffer_free(&text);
    return done;
}

/* For the two forms that are read whole: what could be read goes on first, and the damage is reported after it. */
static bool read_whole(struct input *input, struct unstack_error *error) {
    struct buffer text = {0};
    struct unstack_error damage;
    bool is_whole, done;
    if (input->form == FORM_GZIP) {
        is_whole = inflate_gzip(buffer_slice(&input->pending), LIMIT_WHOLE_LOG_BYTES, &text, &damage);
        done = input_feed(input->inner, buffer_slice(&text), error) && input_finish(input->inner, error);
        buffer_free(&text);
    } else {
        is_whole = protobuf_to_text(buffer_slice(&input->pending), &text, &damage);
        done = add_lines(input, &text, 0, error);
    }
    if (!is_whole && (done || error->code == UNSTACK_DAMAGED))
        *error = damage;
    return done && is_whole;
}

static bool add_layer(struct input *input, enum form form, struct unstack_error *error) {
    if (input->layer == MOST_LAYERS)
        return fail(error, UNSTACK_LIMIT, "it is packed more than %d times over", MOST_LAYERS);
    input->inner = input_new(input->reader);
    if (!input->inner)
        return fail_no_memory(error);
    input->inner->layer = input->layer + 1;
    input->form = form;
    return true;
}

static bool refuse_what_is_no_log(struct slice head, struct unstack_error *error) {
    if (slice_starts(head, "\177ELF"))
        return fail(error, UNSTACK_UNSUPPORTED, "this is an ELF file, not a log; pass symbols with -s");
    if (slice_starts(head, "PK\3\4"))
        return fail(error, UNSTACK_UNSUPPORTED, "this is a zip archive; unpack the log in it, or pass symbols with -s");
    if (slice_starts(head, "MDMP"))
        return fail(error, UNSTACK_UNSUPPORTED, "this is a minidump; decode what minidump_stackwalk prints of it");
    return true;
}

static bool tell_form(struct input *input, struct unstack_error *error) {
    struct slice head = buffer_slice(&input->pending);
    if (slice_starts(head, "\x1f\x8b"))
        return add_layer(input, FORM_GZIP, error);
    if (text_is_utf16(head))
        return add_layer(input, FORM_UTF16, error);
    buffer_drop(&input->pending, head.size - text_without_bom(head).size);
    head = buffer_slice(&input->pending);
    input->form = protobuf_is_tombstone(head) ? FORM_PROTOBUF : json_log_starts(head) ? FORM_JSON : FORM_TEXT;
    bool has_only_returns = slice_find_byte(head, '\n') == NOT_FOUND && slice_contains(slice_trim(head), "\r");
    input->line_end = has_only_returns ? '\r' : '\n';
    return refuse_what_is_no_log(head, error);
}

static bool advance(struct input *input, struct unstack_error *error) {
    if (input->form == FORM_UNKNOWN && !tell_form(input, error))
        return false;
    if (input->form == FORM_TEXT)
        return read_text(input, false, error);
    if (input->form == FORM_UTF16)
        return read_utf16(input, error);
    if (input->pending.size <= LIMIT_WHOLE_LOG_BYTES)
        return true;
    /* A stream of small JSON values is no large log. */
    return (input->form == FORM_JSON && read_json(input, false, error) &&
            input->pending.size <= LIMIT_WHOLE_LOG_BYTES) ||
           fail(error, UNSTACK_LIMIT, "a gzip, JSON or protobuf log may have %" PRIu64 " MiB at most",
                LIMIT_WHOLE_LOG_BYTES >> 20);
}

bool input_feed(struct input *input, struct slice bytes, struct unstack_error *error) {
    buffer_add(&input->pending, bytes);
    if (input->pending.failed)
        return fail_no_memory(error);
    return (input->form == FORM_UNKNOWN && input->pending.size < TELLING_BYTES) || advance(input, error);
}

bool input_pause(struct input *input, struct unstack_error *error) {
    bool has_line = input->form == FORM_UNKNOWN && slice_contains(buffer_slice(&input->pending), "\n");
    if (has_line && !advance(input, error))
        return false;
    if (input->form == FORM_UTF16)
        return input_pause(input->inner, error);
    return input->form != FORM_JSON || read_json(input, false, error);
}

bool input_finish(struct input *input, struct unstack_error *error) {
    if (input->form == FORM_UNKNOWN && !advance(input, error))
        return false;
    if (input->form == FORM_UTF16)
        return input_finish(input->inner, error);
    if (input->form == FORM_TEXT)
        return read_text(input, true, error);
    return input->form == FORM_JSON ? read_json(input, true, error) : read_whole(input, error);
}

void input_free(struct input *input) {
    if (!input)
        return;
    input_free(input->inner);
    buffer_free(&input->pending);
    free(input);
}
