/* One line of a stack in, the lines that R8's retrace prints for it out. */
#include "base/scan.h"
#include "formats/bounds.h"
#include "retrace/retrace.h"

enum {
    MAX_REMARKS = 1000,
    MAX_REWRITTEN_BYTES = 16 << 20, /* for one line, whose prefix each frame repeats */
};

struct stack_line {
    struct slice given, text; /* as it came, and as it is searched */
    struct pieces pieces;
    struct arena arena;
    struct r8_query query;
    struct r8_answer answer;
    bool hides_lines;
    size_t rewritten_bytes;
};

void retrace_remark(struct stack_retracer *retracer, const char *format, ...) {
    struct arena scratch = {0};
    va_list arguments;
    va_start(arguments, format);
    struct slice text = arena_vprintf(&scratch, format, arguments);
    va_end(arguments);
    if (retracer->remarks.count <= MAX_REMARKS && text.size && !table_get(&retracer->remarks, text)) {
        if (retracer->remarks.count < MAX_REMARKS)
            sink_remark(retracer->sink, "%s", text.data);
        else
            sink_remark(retracer->sink, "there are more than %d remarks; the rest are not shown", MAX_REMARKS);
        scratch.failed |= !table_put(&retracer->remarks, arena_copy(&retracer->remark_texts, text), retracer);
    }
    retracer->remark_texts.failed |= scratch.failed;
    arena_free(&scratch);
}

/* The line stays as it was, and the rest of the stack goes on. */
static bool remark_and_continue(struct stack_retracer *retracer, const char *source, struct unstack_error *error) {
    if (error->code == UNSTACK_NO_MEMORY)
        return false;
    retrace_remark(retracer, "%s: %s", source, error->message);
    retracer->has_failed = true;
    return true;
}

/* Asking the mapping */

static struct slice text_of(const struct piece *piece) {
    return piece ? piece->text : NO_SLICE;
}

static struct slice with_separator(struct arena *arena, struct slice name, char old, char new) {
    char *copy = ARENA_NEW(arena, char, name.size);
    for (size_t i = 0; copy && i < name.size; i++)
        copy[i] = (char)(name.data[i] == old ? new : name.data[i]);
    return (struct slice){copy, copy ? name.size : 0};
}

static void read_query(const struct stack_retracer *retracer, struct stack_line *line, const struct piece *class) {
    const struct pieces *pieces = &line->pieces;
    line->query = (struct r8_query){
        .class_name = class->kind == PIECE_CLASS ? class->text : with_separator(&line->arena, class->text, '/', '.'),
        .method = text_of(pieces_find(pieces, PIECE_METHOD, PIECE_METHOD)),
        .file = text_of(pieces_find(pieces, PIECE_FILE, PIECE_FILE)),
        .thrown = buffer_slice(&retracer->thrown),
        .carry = retracer->carry,
        .chains_overloads = true};
    struct slice number = text_of(pieces_find(pieces, PIECE_LINE, PIECE_COLON_LINE));
    scan_text(&number, ":");
    line->query.position = scan_decimal(&number, &line->query.line) ? R8_AT_LINE : R8_NO_LINE;
}

/* Each field of that name becomes an alternative, in the place of the bare class. */
static bool find_fields(struct stack_retracer *retracer, struct stack_line *line, struct slice name,
                        struct unstack_error *error) {
    struct r8_member_query query = {line->query.class_name, name, .is_field = true};
    struct r8_chain fields;
    if (!r8_members(retracer->file.mapping, &query, &line->arena, &fields, error))
        return false;
    struct r8_chain *alternatives = ARENA_NEW(&line->arena, struct r8_chain, fields.count);
    struct r8_frame *frames = ARENA_NEW(&line->arena, struct r8_frame, fields.count);
    if (!alternatives || !frames || fields.count == 0 || line->answer.count == 0)
        return true;
    for (size_t i = 0; i < fields.count; i++) {
        frames[i] = fields.frames[i];
        frames[i].file = line->answer.alternatives->frames->file;
        frames[i].line = line->answer.alternatives->frames->line;
        alternatives[i] = (struct r8_chain){&frames[i], 1};
    }
    line->answer.alternatives = alternatives;
    line->answer.count = fields.count;
    return true;
}

static void remark_on_doubts(struct stack_retracer *retracer, const struct stack_line *line) {
    struct slice class = line->query.class_name, method = line->query.method;
    if (line->answer.is_cut_short)
        retrace_remark(retracer, "%.*s.%.*s has more alternatives than are shown: the limit is %d frames",
                       SLICE_ARG(class), SLICE_ARG(method), MAX_R8_FRAMES);
    else if (line->answer.has_bad_rewrite)
        retrace_remark(retracer, "%.*s.%.*s has a rewriteFrame rule that removes too many frames", SLICE_ARG(class),
                       SLICE_ARG(method));
    else if (line->answer.fit == R8_OUTSIDE_RANGES && retracer->wants_info)
        retrace_remark(retracer, "%.*s.%.*s has no such line in the mapping", SLICE_ARG(class), SLICE_ARG(method));
}

static void check_map_id(struct stack_retracer *retracer, const struct stack_line *line) {
    struct slice id = line->query.file, own = retracer->file.header.id;
    bool is_comparable = scan_text(&id, "r8-map-id-") && own.size;
    retracer->has_compared_id |= is_comparable;
    retracer->has_restored_class |= line->answer.count > 0;
    retracer->has_restored_frame |= line->answer.count > 0 && line->query.method.size;
    if (is_comparable && !slice_equal(id, own))
        retrace_remark(retracer, "the stack is from build %.*s, but %s is from %.*s: expect wrong names", SLICE_ARG(id),
                       retracer->file.path, SLICE_ARG(own));
}

void retrace_remark_if_unverified(struct stack_retracer *retracer, bool is_at_end) {
    bool has_restored = is_at_end ? retracer->has_restored_class : retracer->has_restored_frame;
    if (has_restored && !retracer->has_compared_id && !retracer->is_quiet)
        retrace_remark(retracer, "unverified: no map ID shows that %s is of the build that printed this stack",
                       retracer->file.path);
}

/* R8's tool prints ProGuard's overloads with equal ranges as if one had called the other. */
static bool remark_on_overloads(struct stack_retracer *retracer, struct stack_line *line, struct unstack_error *error) {
    if (retracer->file.header.compiler.size || line->answer.count != 1 || line->answer.alternatives->count < 2)
        return true;
    struct r8_query query = line->query;
    struct r8_answer apart;
    query.chains_overloads = false;
    if (!r8_retrace(retracer->file.mapping, &query, &line->arena, &apart, error))
        return false;
    if (apart.count > 1)
        retrace_remark(retracer, "%.*s.%.*s is ambiguous: the frames printed for it are overloads, and only one ran",
                       SLICE_ARG(query.class_name), SLICE_ARG(query.method));
    return true;
}

static bool ask_mapping(struct stack_retracer *retracer, struct stack_line *line, struct unstack_error *error) {
    const struct piece *class = pieces_find(&line->pieces, PIECE_CLASS, PIECE_SLASHED_CLASS);
    if (!class)
        return true;
    read_query(retracer, line, class);
    const struct piece *field = line->query.method.size ? NULL : pieces_find(&line->pieces, PIECE_FIELD, PIECE_FIELD);
    if (!r8_retrace(retracer->file.mapping, &line->query, &line->arena, &line->answer, error) ||
        !remark_on_overloads(retracer, line, error) || (field && !find_fields(retracer, line, field->text, error)))
        return false;
    remark_on_doubts(retracer, line);
    check_map_id(retracer, line);
    bool is_ambiguous = line->answer.count > 1 && line->answer.alternatives[1].count;
    line->hides_lines = is_ambiguous && line->query.position == R8_NO_LINE && !retracer->is_verbose;
    return true;
}

/* Writing the line for one frame */

static bool is_delimiter(char byte) {
    return is_blank(byte) || strchr("()<>[]{};:,'\"/\\", byte);
}

static bool is_in_word(char byte) {
    return !is_delimiter(byte);
}

static void add_with_all_classes(struct stack_retracer *retracer, struct slice text) {
    while (text.size) {
        r8_restore_types(retracer->file.mapping, scan_while(&text, is_in_word), &retracer->text);
        buffer_add(&retracer->text, scan_while(&text, is_delimiter));
    }
}

/* The text between pieces. Around a frame it is a log's prefix, where even "at" may be the name of a class. */
static bool add_between(struct stack_retracer *retracer, const struct stack_line *line, struct slice text,
                        struct unstack_error *error) {
    struct buffer *out = &retracer->text;
    size_t start = out->size;
    bool is_prose = line->query.method.size == 0;
    if (!is_prose || retracer->pattern)
        buffer_add(out, text);
    else if (!r8_restore_message(retracer->file.mapping, text, out, error))
        return remark_and_continue(retracer, retracer->file.path, error);
    if (is_prose && retracer->restores_all_classes && slice_equal(slice_from(buffer_slice(out), start), text)) {
        out->size = start;
        add_with_all_classes(retracer, text);
    }
    return true;
}

static void add_member(struct stack_retracer *retracer, const struct piece *piece, const struct r8_frame *frame) {
    bool has_signature = retracer->is_verbose && frame->type.size;
    if (has_signature)
        buffer_printf(&retracer->text, "%.*s ", SLICE_ARG(frame->type));
    buffer_add(&retracer->text, frame->name.size ? frame->name : piece->text);
    if (has_signature && piece->kind == PIECE_METHOD)
        buffer_printf(&retracer->text, "(%.*s)", SLICE_ARG(frame->arguments));
}

/* `frame` is NULL where the mapping does not know the line's class. */
static void add_piece(struct stack_retracer *retracer, struct stack_line *line, const struct piece *piece,
                      const struct r8_frame *frame) {
    struct buffer *out = &retracer->text;
    if (piece->kind == PIECE_TYPES) {
        r8_restore_types(retracer->file.mapping, piece->text, out);
    } else if (!frame || (piece->kind == PIECE_FIELD && line->query.method.size)) {
        buffer_add(out, piece->text);
    } else if (piece->kind == PIECE_CLASS) {
        buffer_add(out, frame->class_name);
    } else if (piece->kind == PIECE_SLASHED_CLASS) {
        buffer_add(out, with_separator(&line->arena, frame->class_name, '.', '/'));
    } else if (piece->kind == PIECE_METHOD || piece->kind == PIECE_FIELD) {
        add_member(retracer, piece, frame);
    } else if (piece->kind == PIECE_FILE) {
        buffer_add(out, frame->file);
    } else if (frame->line && !line->hides_lines) {
        buffer_add_text(out, piece->kind == PIECE_COLON_LINE ? ":" : "");
        buffer_add_decimal(out, frame->line);
    }
}

/* Leaves the result in retracer->text. */
static bool rewrite(struct stack_retracer *retracer, struct stack_line *line, const struct r8_frame *frame,
                    struct unstack_error *error) {
    struct slice rest = line->text;
    retracer->text.size = 0;
    for (size_t i = 0; i < line->pieces.count; i++) {
        const struct piece *piece = &line->pieces.items[i];
        size_t start = (size_t)(piece->text.data - rest.data);
        if (!add_between(retracer, line, slice_first(rest, start), error))
            return false;
        add_piece(retracer, line, piece, frame);
        rest = slice_from(rest, start + piece->text.size);
    }
    return add_between(retracer, line, rest, error);
}

/* Printing the alternatives */

void retrace_copy_text(struct stack_retracer *retracer, struct slice text) {
    (retracer->is_for_terminal ? buffer_add_inert : buffer_add)(&retracer->out, text);
}

static void print_rewritten(struct stack_retracer *retracer, const struct stack_line *line, bool is_alternative) {
    struct slice text = buffer_slice(&retracer->text);
    if (is_alternative) {
        struct slice indented = text;
        size_t at = slice_contains(text, "at ") ? slice_find(text, "at ") : scan_while(&indented, is_blank).size;
        buffer_add_inert(&retracer->out, slice_first(text, at));
        buffer_add_text(&retracer->out, "<OR> ");
        text = slice_from(text, at);
    }
    if (!is_alternative && slice_equal(text, line->text))
        retrace_copy_text(retracer, line->given);
    else
        buffer_add_inert(&retracer->out, text);
    buffer_add_byte(&retracer->out, '\n');
}

/* Sets *has_more if some alternative is that deep. */
static bool print_depth(struct stack_retracer *retracer, struct stack_line *line, size_t depth, bool *has_more,
                        struct unstack_error *error) {
    struct table printed = {0};
    bool is_done = true;
    for (size_t i = 0; is_done && i < line->answer.count; i++) {
        const struct r8_chain *chain = &line->answer.alternatives[i];
        if (depth >= chain->count)
            continue;
        if (line->rewritten_bytes > MAX_REWRITTEN_BYTES) {
            retrace_remark(retracer, "a line stands for more than %d MiB of frames; the rest are left out",
                           MAX_REWRITTEN_BYTES >> 20);
            break;
        }
        is_done = rewrite(retracer, line, &chain->frames[depth], error);
        line->rewritten_bytes += retracer->text.size;
        if (!is_done || table_get(&printed, buffer_slice(&retracer->text)))
            continue;
        print_rewritten(retracer, line, i > 0);
        *has_more = true;
        if (i + 1 < line->answer.count)
            is_done = table_put(&printed, arena_copy(&line->arena, buffer_slice(&retracer->text)), line) ||
                      fail_no_memory(error);
    }
    table_free(&printed);
    return is_done;
}

static bool print_line(struct stack_retracer *retracer, struct stack_line *line, struct unstack_error *error) {
    if (line->answer.count == 0) {
        if (!rewrite(retracer, line, NULL, error))
            return false;
        print_rewritten(retracer, line, false);
    }
    bool has_more = true;
    for (size_t depth = 0; has_more; depth++) {
        has_more = false;
        if (!print_depth(retracer, line, depth, &has_more, error))
            return false;
    }
    return true;
}

/* The whole line */

static bool split_by_pattern(struct stack_retracer *retracer, struct stack_line *line, struct unstack_error *error) {
    if (!line_pattern_split(retracer->pattern, line->text, &line->pieces, error))
        return remark_and_continue(retracer, "--regex gave up on a line", error);
    if (line->pieces.has_overflowed)
        retrace_remark(retracer, "--regex finds more than %d names in a line; the rest stay as they are", MAX_PIECES);
    return true;
}

static bool split(struct stack_retracer *retracer, struct stack_line *line, struct unstack_error *error) {
    if (retracer->pattern)
        return split_by_pattern(retracer, line, error);
    line->text = layout_plain_line(line->text, &retracer->plain);
    if (!layout_split_frame(line->text, &line->pieces))
        layout_split_exception(retracer->file.mapping, line->text, &line->pieces);
    return true;
}

/* An outline's position waits for the next frame, as other processes' lines may come between. */
static void keep_for_next_line(struct stack_retracer *retracer, const struct stack_line *line) {
    retracer->thrown.size = 0;
    if (line->query.method.size)
        retracer->carry = line->answer.carry;
    else
        buffer_add(&retracer->thrown, line->query.class_name);
}

bool retrace_line(struct stack_retracer *retracer, struct slice text, struct unstack_error *error) {
    struct stack_line line = {.given = text, .text = text.size ? text : slice_of("")};
    bool is_done = split(retracer, &line, error) &&
                   (ask_mapping(retracer, &line, error) || remark_and_continue(retracer, retracer->file.path, error)) &&
                   print_line(retracer, &line, error);
    keep_for_next_line(retracer, &line);
    bool has_memory = !line.arena.failed && !retracer->plain.failed && !retracer->text.failed &&
                      !retracer->thrown.failed && !retracer->remark_texts.failed;
    arena_free(&line.arena);
    return is_done && (has_memory || fail_no_memory(error));
}

void retracer_free(struct stack_retracer *retracer) {
    mapping_file_close(&retracer->file);
    line_pattern_free(retracer->pattern);
    buffer_free(&retracer->out);
    buffer_free(&retracer->thrown);
    buffer_free(&retracer->plain);
    buffer_free(&retracer->text);
    table_free(&retracer->remarks);
    arena_free(&retracer->remark_texts);
}
