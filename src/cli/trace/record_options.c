/* unstack trace record: its options. */
#include "base/scan.h"
#include "cli/trace/record.h"

#include <getopt.h>
#include <stdlib.h>

static const char help[] =
    "Usage: unstack trace record PACKAGE [OPTION]...\n"
    "   or: unstack trace record --list\n"
    "Records a method trace of a debuggable or profileable app through adb, until Enter or Ctrl-C.\n"
    "PACKAGE:NAME attaches to one of the app's other processes.\n"
    "\n"
    "  -o, --output FILE      default: PACKAGE.trace, with a number if that is taken\n"
    "      --force            replace FILE if it exists\n"
    "      --duration TIME    stop by itself, as in 5s or 500ms; a plain number is seconds\n"
    "      --launch           restart the app, and record from its start\n"
    "      --activity NAME    the same, with this activity in place of the launcher's\n"
    "      --sampling US      sample every US microseconds; default: record every call\n"
    "      --clock wall|cpu|dual\n"
    "                         where the device has the choice; wall slows the app least\n"
    "      --buffer-mb N      the buffer of a device that cannot stream (before Android 8); default: 8\n"
    "      --patience TIME    how long to wait for a launch, or for a file that does not grow; default: 15s\n"
    "      --serial SERIAL    the device; default: $ANDROID_SERIAL, or the only one\n"
    "      --list             show the running processes that can be traced\n"
    "  -h, --help\n"
    "\n"
    "Examples:\n"
    "  unstack trace record com.example -o tap.trace\n"
    "  unstack trace record com.example --launch --sampling 1000 --duration 5s\n";

#define COMMAND "trace record"
#define SECOND_NS UINT64_C(1000000000)

/* ART takes the buffer's size in bytes as an int. */
enum { GO_ON = -1, MOST_BUFFER_MB = 2047, DEFAULT_PATIENCE_S = 15 };

static const struct option long_options[] = {
    {"output", required_argument, NULL, 'o'},
    {"force", no_argument, NULL, 'F'},
    {"duration", required_argument, NULL, 'D'},
    {"launch", no_argument, NULL, 'L'},
    {"activity", required_argument, NULL, 'A'},
    {"sampling", required_argument, NULL, 'S'},
    {"clock", required_argument, NULL, 'C'},
    {"buffer-mb", required_argument, NULL, 'B'},
    {"patience", required_argument, NULL, 'P'},
    {"serial", required_argument, NULL, 'N'},
    {"list", no_argument, NULL, 'I'},
    {"help", no_argument, NULL, 'h'},
    {0},
};

static bool is_count(struct slice text, uint64_t most) {
    uint64_t count;
    return scan_peek(text) != '0' && scan_decimal(&text, &count) && !text.size && count <= most;
}

static const char *take_duration(struct slice text, uint64_t *ns) {
    return parse_time(text, "s", ns) && *ns ? NULL : "a time such as 5s or 500ms";
}

/* Returns what the value should have been, or NULL if it is good. */
static const char *take_value(struct record_options *options, int option, const char *value) {
    static const char *const clocks[] = {"wall", "thread-cpu", "dual", NULL};
    struct slice text = slice_of(value);
    switch (option) {
    case 'o':
        options->output = value;
        return text.size && !slice_ends(text, "/") ? NULL : "a file's path";
    case 'N':
        options->serial = value;
        return text.size ? NULL : "a serial number";
    case 'A':
        options->activity = value;
        return text.size ? NULL : "a class, such as .MainActivity";
    case 'S':
        options->sampling_us = value;
        return is_count(text, INT32_MAX) ? NULL : "microseconds, such as 1000";
    case 'B':
        options->buffer_mb = value;
        return is_count(text, MOST_BUFFER_MB) ? NULL : "1 to 2047";
    case 'C':
        options->clock = slice_is(text, "cpu") ? "thread-cpu" : value;
        return slice_any(slice_of(options->clock), slice_is, clocks) ? NULL : "wall|cpu|dual";
    case 'D':
        return take_duration(text, &options->duration_ns);
    case 'P':
        return take_duration(text, &options->patience_ns);
    default:
        return NULL;
    }
}

static bool is_name_byte(char byte) {
    return is_letter(byte) || is_digit(byte) || byte == '_' || byte == '.' || byte == ':';
}

static int take_operands(struct record_options *options, int count, char **operands) {
    if (count != (options->should_list ? 0 : 1))
        return usage_error(COMMAND, "expected: unstack trace record PACKAGE, or unstack trace record --list");
    if (options->should_list)
        return GO_ON;
    options->process = operands[0];
    struct slice name = slice_of(options->process);
    if (!is_letter(scan_peek(name)) || !slice_all(name, is_name_byte))
        return usage_error(COMMAND, "%s: expected a package's name, such as com.example", options->process);
    if (options->should_launch && slice_contains(name, ":"))
        return usage_error(COMMAND, "a launch takes a package, not one of its processes");
    return GO_ON;
}

static int parse(struct record_options *options, int argc, char **argv) {
    /* `place` is not set for -o, which is why that option comes first. */
    for (int option, place = 0; (option = getopt_long(argc, argv, ":o:h", long_options, &place)) != -1; place = 0) {
        if (option == 'h' || option == '?' || option == ':')
            return option == 'h' ? print_text(help) : option_error(COMMAND, option, argv);
        const char *expected = take_value(options, option, optarg);
        if (expected)
            return usage_error(COMMAND, "--%s %s: expected %s", long_options[place].name, optarg, expected);
        options->may_overwrite |= option == 'F';
        options->should_launch |= option == 'L' || option == 'A';
        options->should_list |= option == 'I';
    }
    return take_operands(options, argc - optind, argv + optind);
}

int trace_record_main(int argc, char **argv) {
    const char *serial = getenv("ANDROID_SERIAL");
    struct record_options options = {.serial = serial && *serial ? serial : NULL,
                                     .patience_ns = DEFAULT_PATIENCE_S * SECOND_NS};
    int status = parse(&options, argc, argv);
    return status == GO_ON ? record_run(&options) : status;
}
