/* unstack retrace: the flags of R8's and ProGuard's tools, and the output of R8's. */
#include "retrace/retrace.h"

#include "tools/common/options.h"

static const char help[] =
    "Usage: unstack retrace [OPTION]... MAPPING [STACK]\n"
    "Restores a Java or Kotlin stack with an R8 or ProGuard mapping. With no STACK, reads standard input.\n"
    "Each option takes one dash or two.\n"
    "\n"
    "  --verbose                    print return and argument types too\n"
    "  --regex RE                   the layout of a whole line, with the wildcards %c class, %C class/with/slashes,\n"
    "                               %m method, %f field, %t type, %a arguments, %s file, %l line, %S file:line\n"
    "  --allclassnames              outside frames, restore every word that is the name of a class\n"
    "  --info                       report on the mapping, and on lines that it does not cover\n"
    "  --quiet                      do not say that input is awaited, or that the mapping is unverified\n"
    "  --verify-mapping-file-hash   check MAPPING against its pg_map_hash, and read no stack\n"
    "  -h, --help\n"
    "  --version\n";

struct retrace_arguments {
    const char *mapping, *stack, *regex;
    bool verifies_hash;
};

static int read_options(int argc, char **argv, struct retrace_arguments *arguments, struct stack_retracer *retracer) {
    const struct command_option options[] = {
        {"verbose", .flag = &retracer->is_verbose},
        {"regex", .text = &arguments->regex},
        {"allclassnames", .flag = &retracer->restores_all_classes},
        {"info", .flag = &retracer->wants_info},
        {"quiet", .flag = &retracer->is_quiet},
        {"verify-mapping-file-hash", .flag = &arguments->verifies_hash},
        {"partition-map", .is_value_optional = true,
         .refusal = "is not supported; give the mapping.txt that it was made from"},
        {"help", 'h', .prints = help},
        {"version", .prints = VERSION_TEXT},
        {0},
    };
    struct command_line line = {.command = "retrace", .one_dash = ONE_DASH_ANY_NAME};
    int status = read_command_line(&line, options, argc, argv);
    arena_free(&line.arena);
    if (status != GO_ON)
        return status;
    if (line.operand_count == 0)
        return usage_error("retrace", "the mapping file is required");
    if (line.operand_count > 2)
        return usage_error("retrace", "unexpected argument %s", line.operands[2]);
    arguments->mapping = line.operands[0];
    arguments->stack = line.operand_count == 2 ? line.operands[1] : "-";
    return GO_ON;
}

static void describe(const struct mapping_file *file) {
    struct slice compiler = file->header.compiler, id = file->header.id, none = slice_of("none");
    remark("%s: compiler: %.*s; pg_map_id: %.*s", file->path, SLICE_ARG(compiler.size ? compiler : none),
           SLICE_ARG(id.size ? id : none));
}

static bool run(const struct retrace_arguments *arguments, struct stack_retracer *retracer,
                struct unstack_error *error) {
    if (!mapping_file_open(&retracer->file, arguments->mapping, &console, error))
        return false;
    if (retracer->wants_info)
        describe(&retracer->file);
    if (arguments->verifies_hash)
        return mapping_file_verify(&retracer->file, error);
    if (!retracer->is_quiet && strcmp(arguments->stack, "-") == 0 && stream_is_terminal(STREAM_INPUT))
        remark("Waiting for stack-trace input...");
    return retrace_stack(retracer, arguments->stack, error);
}

int retrace_main(int argc, char **argv) {
    struct retrace_arguments arguments = {0};
    struct stack_retracer retracer = {.sink = &console, .is_for_terminal = stream_is_terminal(STREAM_OUTPUT)};
    struct unstack_error error;
    int status = read_options(argc, argv, &arguments, &retracer);
    if (status != GO_ON)
        return status;
    retracer.pattern = arguments.regex ? line_pattern_new(arguments.regex, &error) : NULL;
    if (arguments.regex && !retracer.pattern)
        return error.code == UNSTACK_NO_MEMORY ? out_of_memory() : usage_error("retrace", "--regex: %s", error.message);
    bool is_done = run(&arguments, &retracer, &error);
    if (!is_done)
        remark("%s", error.message);
    retracer_free(&retracer);
    return is_done && !retracer.has_failed ? EXIT_DONE : EXIT_BAD_INPUT;
}
