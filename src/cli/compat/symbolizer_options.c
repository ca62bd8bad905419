/* The flags of GNU addr2line and of LLVM's two tools. Both drop-ins take them all, as LLVM's do. */
#include "cli/compat/symbolizer.h"

#include "base/scan.h"

#include <getopt.h>

enum {
    OPTION_FUNCTIONS = 256,
    OPTION_DEMANGLE,
    OPTION_INLINES,
    OPTION_NO_DEMANGLE,
    OPTION_NO_INLINES,
    OPTION_STYLE,
    OPTION_ADJUST,
    OPTION_RELATIVE,
    OPTION_DEBUG_FOLDER,
    OPTION_IGNORED,
};

static const struct option long_options[] = {
    {"addresses", no_argument, NULL, 'a'},
    {"print-address", no_argument, NULL, 'a'},
    {"basenames", no_argument, NULL, 's'},
    {"exe", required_argument, NULL, 'e'},
    {"obj", required_argument, NULL, 'e'},
    {"pretty-print", no_argument, NULL, 'p'},
    {"section", required_argument, NULL, 'j'},
    {"help", no_argument, NULL, 'h'},
    {"version", no_argument, NULL, 'v'},
    {"functions", optional_argument, NULL, OPTION_FUNCTIONS},
    {"demangle", optional_argument, NULL, OPTION_DEMANGLE},
    {"no-demangle", no_argument, NULL, OPTION_NO_DEMANGLE},
    {"inlines", optional_argument, NULL, OPTION_INLINES},
    {"inlining", optional_argument, NULL, OPTION_INLINES},
    {"no-inlines", no_argument, NULL, OPTION_NO_INLINES},
    {"output-style", required_argument, NULL, OPTION_STYLE},
    {"adjust-vma", required_argument, NULL, OPTION_ADJUST},
    {"relative-address", no_argument, NULL, OPTION_RELATIVE},
    {"debug-file-directory", required_argument, NULL, OPTION_DEBUG_FOLDER},
    /* These choose what is always so here, or concern other file formats. */
    {"default-arch", required_argument, NULL, OPTION_IGNORED},
    {"dsym-hint", required_argument, NULL, OPTION_IGNORED},
    {"cache-size", required_argument, NULL, OPTION_IGNORED},
    {"target", required_argument, NULL, OPTION_IGNORED},
    {"use-symbol-table", optional_argument, NULL, OPTION_IGNORED},
    {"no-debuginfod", no_argument, NULL, OPTION_IGNORED},
    {"recurse-limit", no_argument, NULL, OPTION_IGNORED},
    {"no-recurse-limit", no_argument, NULL, OPTION_IGNORED},
    {0},
};

bool symbolizer_parse_number(struct slice text, uint64_t *number) {
    if (scan_text(&text, "0x") || scan_text(&text, "0X"))
        return scan_hex(&text, number) && !text.size;
    if (scan_peek(text) != '0')
        return scan_decimal(&text, number) && !text.size;
    for (*number = 0; scan_peek(text) >= '0' && scan_peek(text) <= '7' && *number >> 61 == 0;
         text = slice_from(text, 1))
        *number = *number * 8 + hex_digit_value(text.data[0]);
    return !text.size;
}

/* No value means yes. */
static bool set_switch(bool *setting, struct slice value) {
    static const char *const yes[] = {"", "true", "1", "linkage", "short", "auto", "gnu-v3", "rust", NULL};
    static const char *const no[] = {"false", "0", "none", NULL};
    *setting = slice_any(value, slice_is, yes);
    return *setting || slice_any(value, slice_is, no);
}

static bool set_style(enum output_style *style, struct slice value) {
    *style = slice_is(value, "GNU") ? STYLE_GNU : slice_is(value, "JSON") ? STYLE_JSON : STYLE_LLVM;
    return *style != STYLE_LLVM || slice_is(value, "LLVM");
}

/* False if the value is wrong. */
static bool apply(struct symbolizer_options *options, int option, const char *value) {
    switch (option) {
    case 'a':
        return set_switch(&options->shows_address, NO_SLICE);
    case 'p':
        return set_switch(&options->is_pretty, NO_SLICE);
    case 's':
        return set_switch(&options->shows_base_name, NO_SLICE);
    case OPTION_RELATIVE:
        return set_switch(&options->is_relative, NO_SLICE);
    case 'f':
    case 'F':
    case OPTION_FUNCTIONS:
        return set_switch(&options->shows_function, slice_of(value));
    case 'C':
    case OPTION_DEMANGLE:
        return set_switch(&options->demangles, slice_of(value));
    case 'i':
    case OPTION_INLINES:
        return set_switch(&options->shows_inlines, slice_of(value));
    case OPTION_NO_DEMANGLE:
        return set_switch(&options->demangles, slice_of("false"));
    case OPTION_NO_INLINES:
        return set_switch(&options->shows_inlines, slice_of("false"));
    case OPTION_STYLE:
        return set_style(&options->style, slice_of(value));
    case OPTION_ADJUST:
        return symbolizer_parse_number(slice_of(value), &options->load_address);
    case OPTION_DEBUG_FOLDER:
        return ARRAY_PUSH(&options->debug_folders, value);
    case 'e':
        options->object = value + (value[0] == '='); /* LLVM allows -e=FILE */
        return true;
    case 'j':
        options->section = value;
        return true;
    default:
        return true;
    }
}

/* Older LLVM tools, and the scripts written for them, spell long options with one dash: -inlining=true, -obj=FILE. */
static bool is_long_with_one_dash(const char *argument) {
    struct slice name = slice_of(argument);
    if (!scan_text(&name, "-"))
        return false;
    for (const struct option *option = long_options; option->name; option++)
        if (slice_is(slice_before(name, "="), option->name))
            return true;
    return false;
}

static int next_option(int argc, char **argv) {
    static const char letters[] = ":ab:Ce:fFhHij:prRsvV";
    bool has_one_dash = optind < argc && is_long_with_one_dash(argv[optind]);
    optarg = NULL;
    return (has_one_dash ? getopt_long_only : getopt_long)(argc, argv, letters, long_options, NULL);
}

bool symbolizer_parse_options(const struct dialect *dialect, int argc, char **argv, struct symbolizer_options *options,
                              int *status) {
    for (int option; (option = next_option(argc, argv)) != -1;) {
        if (option == 'h' || option == 'H')
            *status = print_text(dialect->help);
        else if (option == 'v' || option == 'V')
            *status = print_version();
        else if (option == '?' || option == ':')
            *status = option_error(dialect->command, option, argv);
        else if (!apply(options, option, optarg))
            *status = usage_error(dialect->command, "wrong value in %s", argv[optind - 1]);
        else
            continue;
        return false;
    }
    return true;
}
