/*
 * R8 and ProGuard mappings, their stored index, and the lines of `unstack retrace`.
 * Form feeds part the input into a mapping, a stack, and edits to the index.
 */
#include "base/cursor.h"
#include "base/scan.h"
#include "formats/bounds.h"
#include "fuzz.h"
#include "retrace/retrace.h"
#include "tools/common/cli.h"

#include <libdeflate.h>

enum { MAX_QUESTIONS = 10, MAX_STACK_LINES = 16, MAX_EDITS = 8, ENOUGH_BYTES = 16 << 10 };

/* Asks about what the mapping's own lines name, and writes down all that it hears. */
struct interview {
    struct r8_mapping *mapping;
    struct r8_query query;
    struct buffer *notes;
    struct arena arena;
    struct unstack_error error;
};

static void note_chain(struct buffer *notes, struct r8_chain chain) {
    for (size_t i = 0; i < chain.count && notes->size < ENOUGH_BYTES; i++) {
        const struct r8_frame *frame = &chain.frames[i];
        const struct slice texts[] = {frame->class_name, frame->name, frame->type, frame->arguments, frame->file};
        for (size_t j = 0; j < COUNT_OF(texts); j++)
            buffer_add(notes, texts[j]);
        buffer_add_decimal(notes, frame->line);
    }
    buffer_add_byte(notes, '\n');
}

static void note_error(struct interview *interview) {
    REQUIRE(interview->error.code == UNSTACK_DAMAGED || interview->error.code == UNSTACK_LIMIT);
    buffer_add_text(interview->notes, interview->error.message);
}

static void ask_for_frame(struct interview *interview) {
    struct r8_answer answer;
    size_t frames = 0;
    if (!r8_retrace(interview->mapping, &interview->query, &interview->arena, &answer, &interview->error))
        note_error(interview);
    REQUIRE((answer.fit == R8_UNKNOWN_CLASS) == (answer.count == 0));
    REQUIRE(answer.fit == R8_EXPLAINED || answer.count == 0 || (answer.count == 1 && answer.alternatives->count == 1));
    for (size_t i = 0; i < answer.count; i++) {
        note_chain(interview->notes, answer.alternatives[i]);
        frames += answer.alternatives[i].count;
    }
    REQUIRE(frames <= MAX_R8_FRAMES);
    interview->query.carry = answer.carry;
}

static void ask_for_message(struct interview *interview, struct slice line) {
    const struct r8_query *query = &interview->query;
    struct slice signature = slice_before(slice_after(line, "("), ")");
    struct slice message = arena_printf(
        &interview->arena, "Attempt to invoke virtual method 'void %.*s.%.*s(%.*s)' on a null object reference",
        SLICE_ARG(query->class_name), SLICE_ARG(query->method), SLICE_ARG(signature));
    if (!r8_restore_message(interview->mapping, message, interview->notes, &interview->error))
        note_error(interview);
}

static void ask_about_member(struct interview *interview, struct slice line, struct slice comment, size_t number) {
    struct r8_query *query = &interview->query;
    struct r8_member_query member = {query->class_name, query->method, .is_field = !slice_contains(line, "(")};
    struct r8_chain members;
    struct slice digits = line;
    query->position = scan_decimal(&digits, &query->line) ? R8_AT_LINE : number % 2 ? R8_NO_LINE : R8_ANYWHERE;
    query->line += number % 3 == 2;
    query->chains_overloads = number % 2;
    query->descriptor = slice_before(slice_after(comment, "\"signature\":\""), "\"");
    query->thrown = slice_of("java.lang.NullPointerException");
    ask_for_frame(interview);
    if (!r8_members(interview->mapping, &member, &interview->arena, &members, &interview->error))
        note_error(interview);
    note_chain(interview->notes, members);
    ask_for_message(interview, line);
}

static void hold_interview(struct slice text, struct r8_mapping *mapping, struct buffer *notes) {
    struct interview interview = {.mapping = mapping, .notes = notes};
    buffer_add_decimal(notes, r8_class_count(mapping));
    buffer_add(notes, r8_unknown_version(mapping));
    for (size_t asked = 0; text.size && asked < MAX_QUESTIONS && notes->size < ENOUGH_BYTES;) {
        struct slice line = slice_trim(scan_line(&text)), name = slice_trim(slice_after_last(line, "->"));
        if (!name.size)
            continue;
        if (slice_ends(name, ":")) {
            interview.query.class_name = slice_first(name, name.size - 1);
            buffer_add(notes, r8_class(mapping, interview.query.class_name));
            buffer_add_decimal(notes, r8_renames(mapping, slice_trim(slice_before_last(line, "->"))));
        } else {
            interview.query.method = name;
            ask_about_member(&interview, line, slice_before(text, "\n"), asked++);
        }
    }
    arena_free(&interview.arena);
}

/* The index */

/* Without `notes` to match, the answers may be any. */
static void interview_through(struct slice index, struct slice text, const struct buffer *notes) {
    struct unstack_error error;
    struct buffer own_notes = {0};
    struct r8_mapping *mapping = r8_open_indexed(text, (struct r8_index){.bytes = index}, &error);
    REQUIRE(mapping);
    hold_interview(text, mapping, &own_notes);
    REQUIRE(!notes || slice_equal(buffer_slice(notes), buffer_slice(&own_notes)));
    r8_close(mapping);
    buffer_free(&own_notes);
}

/* Makes every entry's check right again, by docs/store-format.md. */
static void seal(struct buffer *index, size_t class_count) {
    enum { HEADER = 40, BUCKET = 12, CLASS = 44 };
    uint32_t header_check = 0;
    for (size_t at = 0, size; at < index->size; at += size) {
        size = at == 0 ? HEADER : at < HEADER + (class_count | 1) * BUCKET ? BUCKET : CLASS;
        uint32_t check = libdeflate_crc32(header_check ^ (uint32_t)at, index->data + at, size - sizeof check);
        memcpy(index->data + at + size - sizeof check, &check, sizeof check);
        header_check = at ? header_check : check;
    }
}

static void try_index(const struct r8_mapping *mapping, struct slice text, struct slice edits,
                      const struct buffer *notes) {
    struct unstack_error error;
    struct buffer index = {0};
    REQUIRE(r8_make_index(mapping, &index, &error) && index.size);
    struct cursor cursor = cursor_over(edits);
    for (size_t i = 0; i < MAX_EDITS && cursor_left(&cursor); i++) {
        size_t at = cursor_u16(&cursor) % index.size;
        index.data[at] = (char)cursor_u8(&cursor);
    }
    interview_through(buffer_slice(&index), text, notes);
    if (edits.size) {
        seal(&index, r8_class_count(mapping));
        interview_through(buffer_slice(&index), text, NULL);
    }
    buffer_free(&index);
}

/* The command's lines. It takes the mapping over. */

static void retrace_lines(struct r8_mapping *mapping, struct slice stack) {
    static const char regex[] = "(?:.*at %c\\.%m\\(%S\\))|(?:%C#%f %s:%l)|(?:%t %c\\.%m\\(%a\\))|(?:%c: .*)";
    static struct line_pattern *pattern; /* costly to compile, and no line changes it */
    struct unstack_error error;
    pattern = pattern ? pattern : line_pattern_new(regex, &error);
    const char flags = scan_peek(stack);
    struct stack_retracer retracer = {.sink = &console,
                                      .file = {.path = "mapping.txt", .mapping = mapping},
                                      .pattern = flags & 1 ? pattern : NULL,
                                      .is_verbose = flags & 2,
                                      .wants_info = flags & 4,
                                      .restores_all_classes = flags & 8,
                                      .is_for_terminal = flags & 16};
    stack = slice_from(stack, 1);
    for (size_t i = 0; stack.size && i < MAX_STACK_LINES && retracer.out.size < ENOUGH_BYTES; i++) {
        size_t start = retracer.out.size;
        REQUIRE(retrace_line(&retracer, scan_line(&stack), &error));
        struct slice printed = slice_from(buffer_slice(&retracer.out), start);
        REQUIRE(!printed.size || slice_ends(printed, "\n"));
        REQUIRE(!retracer.is_for_terminal || !slice_contains(printed, "\033"));
    }
    retracer.pattern = NULL;
    retracer_free(&retracer);
}

void fuzz_one(struct slice input) {
    struct slice text = slice_before(input, "\f"), rest = slice_after(input, "\f");
    struct r8_header header;
    struct unstack_error error;
    struct buffer notes = {0};
    r8_recognize(text, &header);
    fuzz_touch(header.id);
    fuzz_touch(header.hashed);
    struct r8_mapping *mapping = r8_open(text, &error);
    if (!mapping)
        return;
    hold_interview(text, mapping, &notes);
    try_index(mapping, text, slice_after(rest, "\f"), &notes);
    buffer_free(&notes);
    retrace_lines(mapping, slice_before(rest, "\f"));
}
