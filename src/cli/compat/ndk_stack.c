/* unstack ndk-stack: the flags and the output of the NDK's tool. */
#include "cli/session.h"

#include <getopt.h>

static const char help[] = "Usage: unstack ndk-stack -sym PATH [-i FILE]\n"
                           "Symbolizes Android crashes, as the NDK's ndk-stack does.\n"
                           "\n"
                           "  -sym, --sym PATH          a folder, searched in depth, or an archive; may be repeated\n"
                           "  -i, -dump, --dump FILE    the log; default: standard input\n"
                           "  -h, --help\n"
                           "      --version\n";

enum { OPTION_VERSION = 256 };

static int run(struct session *session, int argc, char **argv) {
    static const struct option options[] = {
        {"sym", required_argument, NULL, 's'},
        {"dump", required_argument, NULL, 'i'},
        {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, OPTION_VERSION},
        {0},
    };
    const char *log = "-";
    bool has_symbols = false;
    for (int option; (option = getopt_long_only(argc, argv, ":i:h", options, NULL)) != -1;) {
        if (option == 'h' || option == OPTION_VERSION)
            return option == 'h' ? print_text(help) : print_version();
        if (option != 's' && option != 'i')
            return option_error("ndk-stack", option, argv);
        has_symbols |= option == 's';
        if (option == 's')
            session_add_symbols(session, optarg);
        else
            log = optarg;
    }
    if (optind < argc)
        return usage_error("ndk-stack", "unexpected argument %s; the log is given with -i", argv[optind]);
    if (!has_symbols)
        return usage_error("ndk-stack", "-sym is required");
    session->options.format = UNSTACK_NDK_STACK;
    session_decode(session, log);
    return EXIT_DONE;
}

int ndk_stack_main(int argc, char **argv) {
    struct session session;
    if (!session_start(&session))
        return EXIT_BAD_INPUT;
    int usage = run(&session, argc, argv), status = session_end(&session, false);
    return usage == EXIT_DONE ? status : usage;
}
