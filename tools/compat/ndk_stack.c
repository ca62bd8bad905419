/* unstack ndk-stack: the flags and the output of the NDK's tool. */
#include "tools/common/session.h"

static const char help[] = "Usage: unstack ndk-stack -sym PATH [-i FILE]\n"
                           "Symbolizes Android crashes, as the NDK's ndk-stack does.\n"
                           "\n"
                           "  -sym, --sym PATH          a folder, searched in depth, or an archive; may be repeated\n"
                           "  -i, -dump, --dump FILE    the log; default: standard input\n"
                           "  -h, --help\n"
                           "      --version\n";

static int run(const word_list *symbols, const char *log) {
    struct session session;
    if (!session_start(&session))
        return EXIT_BAD_INPUT;
    for (size_t i = 0; i < symbols->count; i++)
        session_add_symbols(&session, symbols->items[i]);
    session.options.format = UNSTACK_NDK_STACK;
    session_decode(&session, log);
    return session_end(&session, false);
}

int ndk_stack_main(int argc, char **argv) {
    word_list symbols = {0};
    const char *log = "-";
    const struct command_option options[] = {
        {"sym", 's', .list = &symbols},
        {"dump", 'i', .text = &log},
        {"help", 'h', .prints = help},
        {"version", .prints = VERSION_TEXT},
        {0},
    };
    struct command_line line = {.command = "ndk-stack", .one_dash = ONE_DASH_ANY_NAME};
    int status = read_command_line(&line, options, argc, argv);
    if (status == GO_ON && line.operand_count)
        status = usage_error("ndk-stack", "unexpected argument %s; the log is given with -i", line.operands[0]);
    if (status == GO_ON)
        status = symbols.count ? run(&symbols, log) : usage_error("ndk-stack", "-sym is required");
    arena_free(&line.arena);
    return status;
}
