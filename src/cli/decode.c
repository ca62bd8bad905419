/* unstack [decode] */
#include "base/array.h"
#include "base/os.h"
#include "base/os_paths.h"
#include "base/scan.h"
#include "cli/session.h"

#include <getopt.h>

static const char help[] =
    "Usage: unstack [decode] [LOG...] [-s PATH]... [OPTION]...\n"
    "Decodes the stacks in Android and HarmonyOS crash logs to source lines. With no LOG, reads standard input.\n"
    "\n"
    "  -s, --symbols PATH       a project's folder, a library, a mapping, a source map, an archive or a store; may be\n"
    "                           repeated. Default: the current folder, if it is a project's root, and your store\n"
    "      --release VERSION    the stored release that crashed, where the log does not tell; or its ID\n"
    "      --json               one JSON object for each report\n"
    "      --jsonl              read records {\"id\": ..., \"log\" or \"log_base64\": ...}, one to a line; write JSON\n"
    "      --strict             exit with 3 if a frame of the app stays unresolved\n"
    "      --app PATTERN        the app's frames are those whose file matches; may be repeated\n"
    "      --base LIB=ADDRESS   where LIB was loaded, for logs with absolute addresses; may be repeated\n"
    "  -h, --help\n"
    "      --version\n"
    "\n"
    "Examples:\n"
    "  unstack crash.log -s ~/shop\n"
    "  adb logcat | unstack -s .\n"
    "\n"
    "To sort many crashes:      unstack group --help\n"
    "To serve a page and API:   unstack serve --help\n"
    "To keep a build's symbols: unstack store --help\n"
    "To read an app's bytecode: unstack dex --help\n"
    "To read a method trace:    unstack trace --help\n"
    "To make a phone traceable: unstack bootimg --help\n"
    "\n"
    "Drop-ins, each with its own --help:\n"
    "  unstack addr2line | llvm-symbolizer | ndk-stack | retrace | hstack | dmtracedump\n";

enum { OPTION_JSON = FIRST_OWN_OPTION, OPTION_JSONL, OPTION_STRICT, OPTION_BASE, OPTION_VERSION };
enum { GO_ON = -1 };

struct request {
    struct arena arena;
    struct symbol_choice symbols;
    ARRAY_OF(struct unstack_base) bases;
    bool is_json, has_records, is_strict;
};

/* As in the logs that need it, an address is decimal unless it shows that it is not. */
static bool add_base(struct request *request, struct slice text) {
    struct slice number = slice_after_last(text, "=");
    struct unstack_base base = {.library = arena_copy(&request->arena, slice_before_last(text, "=")).data};
    bool is_number =
        (slice_all(number, is_digit) ? scan_decimal : scan_hex)(&number, &base.address) && number.size == 0;
    ARENA_PUSH(&request->arena, &request->bases, base);
    return is_number && !slice_starts(text, "=");
}

static int take_option(struct request *request, int option, char **argv) {
    if (symbol_choice_take(&request->symbols, &request->arena, option, optarg))
        return GO_ON;
    switch (option) {
    case OPTION_BASE:
        return add_base(request, slice_of(optarg))
                   ? GO_ON
                   : usage_error("decode", "--base %s: expected LIB=ADDRESS, such as libshop.so=0xb5a90000", optarg);
    case OPTION_JSONL:
    case OPTION_JSON:
        request->is_json = true;
        request->has_records |= option == OPTION_JSONL;
        return GO_ON;
    case OPTION_STRICT:
        request->is_strict = true;
        return GO_ON;
    case OPTION_VERSION:
        return print_version();
    case 'h':
        return print_text(help);
    default:
        return option_error("decode", option, argv);
    }
}

static int parse_options(struct request *request, int argc, char **argv) {
    static const struct option options[] = {
        {"symbols", required_argument, NULL, 's'},
        {"json", no_argument, NULL, OPTION_JSON},
        {"jsonl", no_argument, NULL, OPTION_JSONL},
        {"strict", no_argument, NULL, OPTION_STRICT},
        {"app", required_argument, NULL, OPTION_APP},
        {"base", required_argument, NULL, OPTION_BASE},
        {"release", required_argument, NULL, OPTION_RELEASE},
        {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, OPTION_VERSION},
        {0},
    };
    int status = GO_ON;
    for (int option; status == GO_ON && (option = getopt_long(argc, argv, ":s:h", options, NULL)) != -1;)
        status = take_option(request, option, argv);
    if (status == GO_ON && argc == 1 && stream_is_terminal(STREAM_INPUT))
        return usage_error("decode", "give a log's name, or pipe one in");
    if (status == GO_ON && request->arena.failed) {
        remark("out of memory");
        return EXIT_BAD_INPUT;
    }
    return status;
}

static int run(const struct request *request, int log_count, char **logs) {
    struct session session;
    if (!session_start(&session))
        return EXIT_BAD_INPUT;
    session.options.format = request->is_json ? UNSTACK_JSON : UNSTACK_TEXT;
    session.options.source_lines = !request->is_json;
    session.options.bases = request->bases.items;
    session.options.base_count = request->bases.count;
    session_choose_symbols(&session, &request->symbols);
    for (int i = 0; (i == 0 || i < log_count) && !session.cannot_go_on; i++) {
        if (request->has_records)
            session_decode_records(&session, log_count ? logs[i] : "-");
        else
            session_decode(&session, log_count ? logs[i] : "-");
    }
    return session_end(&session, request->is_strict);
}

int decode_main(int argc, char **argv) {
    struct request request = {0};
    int status = parse_options(&request, argc, argv);
    arguments_expand_wildcards(&argc, &argv, optind);
    if (status == GO_ON)
        status = run(&request, argc - optind, argv + optind);
    arena_free(&request.arena);
    return status;
}
