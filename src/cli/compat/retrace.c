/* unstack retrace: the flags of R8's and ProGuard's tools, and the output of R8's. */
#include "cli/compat/retrace.h"

#include "base/bounds.h"
#include "base/scan.h"
#include "base/text.h"
#include "cli/session.h"

static const char help[] =
    "Usage: unstack retrace [OPTION]... MAPPING [STACK]\n"
    "Restores a Java or Kotlin stack with an R8 or ProGuard mapping. With no STACK, reads standard input.\n"
    "Each option takes one dash or two.\n"
    "\n"
    "  --verbose                    print return and argument types too\n"
    "  --regex RE                   the layout of a whole line, with the wildcards %c class, %C class/with/slashes,\n"
    "                               %m method, %f field, %t type, %a arguments, %s file, %l line, %S file:line\n"
    "  --allclassnames              outside frames, restore every word that is the name of a class\n"
    "  --info                       remark on the mapping, and on lines that it does not cover\n"
    "  --quiet                      do not say that input is awaited\n"
    "  --verify-mapping-file-hash   check MAPPING against its pg_map_hash, and read no stack\n"
    "  -h, --help\n"
    "  --version\n";

enum { FLUSH_BYTES = 256 * 1024 };

struct request {
    const char *mapping, *stack, *regex;
    bool is_quiet, verifies_hash;
};

/* Bytes to lines */

struct stack_reader {
    struct retracer *retracer;
    const char *name;
    struct buffer undecoded; /* the first bytes, and for UTF-16 its BOM and any half character */
    struct buffer decoded, line;
    bool is_utf8, is_past_first_line, is_in_long_line;
};

/* As in Java, a carriage return alone ends a line too. */
static bool retrace_lines(struct retracer *retracer, struct slice text, struct unstack_error *error) {
    do {
        if (!retrace_line(retracer, slice_before(text, "\r"), error) ||
            (retracer->out.size >= FLUSH_BYTES && !flush_output(&retracer->out, error)))
            return false;
        text = slice_after(text, "\r");
    } while (text.size);
    return true;
}

static bool end_line(struct stack_reader *reader, struct unstack_error *error) {
    struct retracer *retracer = reader->retracer;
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
    retrace_pass_on(retracer, line);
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
        if (reader->line.size > LIMIT_LINE_BYTES) {
            retrace_pass_on(reader->retracer, buffer_slice(&reader->line));
            reader->line.size = 0;
            reader->is_in_long_line = true;
        }
        if (part.size < size && !end_line(reader, error))
            return false;
    }
    return true;
}

static bool take_utf16(struct stack_reader *reader, struct unstack_error *error) {
    struct slice rest = buffer_slice(&reader->undecoded);
    reader->decoded.size = 0;
    if (!text_take_utf16(&rest, &reader->decoded, error))
        return fail_within(error, "%s", reader->name);
    rest = slice_first(rest, reader->undecoded.size - UTF16_BOM_BYTES);
    memmove(reader->undecoded.data + UTF16_BOM_BYTES, rest.data, rest.size);
    reader->undecoded.size = UTF16_BOM_BYTES + rest.size;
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
    return mapping_file_refresh(&reader->retracer->file, error) && decode(reader, bytes, error) &&
           flush_output(&reader->retracer->out, error);
}

static bool retrace_stack(struct retracer *retracer, const char *path, struct unstack_error *error) {
    struct stack_reader reader = {.retracer = retracer, .name = input_name(path)};
    bool is_done = read_stream(path, (struct stream_reader){.take = take, .context = &reader}, error) &&
                   decode(&reader, NO_SLICE, error) &&
                   ((reader.line.size == 0 && !reader.is_in_long_line) || end_line(&reader, error)) &&
                   flush_output(&retracer->out, error);
    buffer_free(&reader.undecoded);
    buffer_free(&reader.decoded);
    buffer_free(&reader.line);
    return is_done;
}

/* The command */

static int read_options(int argc, char **argv, struct request *request, struct retracer *retracer) {
    const struct command_option options[] = {
        {"verbose", .flag = &retracer->is_verbose},
        {"regex", .text = &request->regex},
        {"allclassnames", .flag = &retracer->restores_all_classes},
        {"info", .flag = &retracer->wants_info},
        {"quiet", .flag = &request->is_quiet},
        {"verify-mapping-file-hash", .flag = &request->verifies_hash},
        {"partition-map", .is_value_optional = true,
         .refusal = "is not supported; give the mapping.txt that it was made from"},
        {"help", 'h', .prints = help},
        {"version", .prints = VERSION_TEXT},
        {0},
    };
    struct command_line line = {.command = "retrace", .takes_one_dash = true};
    int status = read_command_line(&line, options, argc, argv);
    arena_free(&line.arena);
    if (status != GO_ON)
        return status;
    if (line.operand_count == 0)
        return usage_error("retrace", "the mapping file is required");
    if (line.operand_count > 2)
        return usage_error("retrace", "unexpected argument %s", line.operands[2]);
    request->mapping = line.operands[0];
    request->stack = line.operand_count == 2 ? line.operands[1] : "-";
    return GO_ON;
}

static void describe(const struct mapping_file *file) {
    struct slice compiler = file->header.compiler, id = file->header.id, none = slice_of("none");
    remark("%s: compiler: %.*s; pg_map_id: %.*s", file->path, SLICE_ARG(compiler.size ? compiler : none),
           SLICE_ARG(id.size ? id : none));
}

static bool run(const struct request *request, struct retracer *retracer, struct unstack_error *error) {
    if (!mapping_file_open(&retracer->file, request->mapping, error))
        return false;
    if (retracer->wants_info)
        describe(&retracer->file);
    if (request->verifies_hash)
        return mapping_file_verify(&retracer->file, error);
    if (!request->is_quiet && strcmp(request->stack, "-") == 0 && stream_is_terminal(STREAM_INPUT))
        remark("Waiting for stack-trace input...");
    return retrace_stack(retracer, request->stack, error);
}

int retrace_main(int argc, char **argv) {
    struct request request = {0};
    struct retracer retracer = {.is_for_terminal = stream_is_terminal(STREAM_OUTPUT)};
    struct unstack_error error;
    int status = read_options(argc, argv, &request, &retracer);
    if (status != GO_ON)
        return status;
    retracer.pattern = request.regex ? line_pattern_new(request.regex, &error) : NULL;
    if (request.regex && !retracer.pattern)
        return usage_error("retrace", "--regex: %s", error.message);
    bool is_done = run(&request, &retracer, &error);
    if (!is_done)
        remark("%s", error.message);
    retracer_free(&retracer);
    return is_done && !retracer.has_failed ? EXIT_DONE : EXIT_BAD_INPUT;
}
