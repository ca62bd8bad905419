/* unstack dex: its options, and the choice of subcommand. */
#include "disassembly/inspector.h"
#include "tools/common/options.h"

static const char help[] =
    "Usage: unstack dex list FILE [PATTERN]\n"
    "       unstack dex show FILE Class.method[(DESCRIPTOR)][+N] [--line N]\n"
    "       unstack dex run FILE Class.method [ARG...]\n"
    "Reads or runs an app's bytecode. FILE is a DEX file, an APK, an AAB or a JAR.\n"
    "\n"
    "  list       classes and their methods. PATTERN is part of a name, or a whole name with * and ?\n"
    "  show       the bytecode of each overload, with its source lines\n"
    "  run        run one method, with no phone: see `unstack dex run --help`\n"
    "  +N         mark the instruction N bytes into the method, as a tombstone gives it\n"
    "  --line N   mark the instructions of that line\n"
    "  -h, --help\n"
    "\n"
    "Examples:\n"
    "  unstack dex list app.apk 'com.example.*.decode'\n"
    "  unstack dex show app.apk com.example.Codec.decode+24\n"
    "  unstack dex show app.apk 'com.example.Codec.decode(I)' --line 57\n";

static const struct dex_subcommand {
    const char *name, *operands;
    int least, most; /* after FILE */
    int (*run)(const struct dex_arguments *arguments);
} subcommands[] = {
    {"list", "FILE [PATTERN]", 0, 1, dex_list},
    {"show", "FILE Class.method", 1, 1, dex_show},
};

static int dispatch(struct dex_arguments *arguments, int count, char **words) {
    if (count && strcmp(words[0], "run") == 0)
        return usage_error("dex", "put the options after `run`");
    if (count == 0)
        return usage_error("dex", "say what to do: list, show or run");
    for (const struct dex_subcommand *command = subcommands; command < subcommands + COUNT_OF(subcommands); command++) {
        if (strcmp(words[0], command->name) != 0)
            continue;
        arguments->operand_count = count - 2;
        if (arguments->operand_count < command->least || arguments->operand_count > command->most)
            return usage_error("dex", "expected: unstack dex %s %s", command->name, command->operands);
        arguments->path = words[1];
        arguments->operands = words + 2;
        return command->run(arguments);
    }
    return usage_error("dex", "unknown subcommand %s: expected list, show or run", words[0]);
}

/* The interpreter is a program of its own, so that the other commands start without it. */
static int become_runner(char **argv) {
    struct unstack_error error;
    os_become_sibling("unstack-run", argv, &error);
    remark("cannot run `unstack dex run`: %s", error.message);
    return EXIT_BAD_INPUT;
}

int dex_main(int argc, char **argv) {
    if (argc > 1 && strcmp(argv[1], "run") == 0)
        return become_runner(argv + 1);
    struct dex_arguments arguments = {0};
    const struct command_option options[] = {
        {"line", .text = &arguments.line},
        {"help", 'h', .prints = help},
        {0},
    };
    struct command_line line = {.command = "dex"};
    int status = read_command_line(&line, options, argc, argv);
    if (status == GO_ON)
        status = dispatch(&arguments, line.operand_count, line.operands);
    arena_free(&line.arena);
    return status;
}
