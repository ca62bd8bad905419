/* unstack trace record: its options. */
#include "base/scan.h"
#include "profile/record/record.h"
#include "tools/common/options.h"

#include <inttypes.h>
#include <stdlib.h>

static const char help[] =
    "Usage: unstack trace record PACKAGE [OPTION]...\n"
    "   or: unstack trace record --list\n"
    "Records a method trace of a debuggable or profileable app through adb, until Enter or Ctrl-C.\n"
    "PACKAGE:NAME names one of the app's other processes.\n"
    "\n"
    "  -o, --output FILE      default: PACKAGE.trace, with a number if that is taken\n"
    "      --force            replace FILE if it exists\n"
    "      --duration TIME    stop by itself, as in 5s or 500ms; a plain number is seconds\n"
    "      --launch           restart the app, and record from its start\n"
    "      --activity NAME    the same, with this activity in place of the launcher's\n"
    "      --sampling US      sample every US microseconds; default: record every call\n"
    "      --clock wall|cpu|dual\n"
    "                         where the device has the choice; wall slows the app least\n"
    "      --buffer-mb N      the buffer on Android 7 (later ones stream, earlier ones keep to 8); default: 8\n"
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
enum { MAX_BUFFER_MB = 2047, DEFAULT_PATIENCE_S = 15 };

static const char *take_duration(struct option_value value) {
    uint64_t *ns = value.place;
    return parse_time(value.text, "s", ns) && *ns ? NULL : "a time such as 5s or 500ms";
}

static const char *take_name(struct option_value value) {
    *(const char **)value.place = value.text.data;
    return value.text.size ? NULL : "a name";
}

static const char *take_output(struct option_value value) {
    return take_name(value) || slice_ends(value.text, "/") ? "a file's path" : NULL;
}

static const char *take_clock(struct option_value value) {
    static const char *const clocks[] = {"wall", "thread-cpu", "dual", NULL};
    const char **clock = value.place;
    *clock = slice_is(value.text, "cpu") ? "thread-cpu" : value.text.data;
    return slice_any(slice_of(*clock), slice_is, clocks) ? NULL : "wall|cpu|dual";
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
    return GO_ON;
}

static int parse(struct record_options *chosen, struct command_line *line, int argc, char **argv) {
    uint64_t sampling_us = 0, buffer_mb = 0;
    const struct command_option options[] = {
        {"output", 'o', .take = take_output, .place = &chosen->output},
        {"force", .flag = &chosen->may_overwrite},
        {"duration", .take = take_duration, .place = &chosen->duration_ns},
        {"launch", .flag = &chosen->should_launch},
        {"activity", .flag = &chosen->should_launch, .take = take_name, .place = &chosen->activity},
        {"sampling", .number = &sampling_us, .least = 1, .most = INT32_MAX},
        {"clock", .take = take_clock, .place = &chosen->clock},
        {"buffer-mb", .number = &buffer_mb, .least = 1, .most = MAX_BUFFER_MB},
        {"patience", .take = take_duration, .place = &chosen->patience_ns},
        {"serial", .take = take_name, .place = &chosen->serial},
        {"list", .flag = &chosen->should_list},
        {"help", 'h', .prints = help},
        {0},
    };
    int status = read_command_line(line, options, argc, argv);
    if (status != GO_ON)
        return status;
    chosen->sampling_us = sampling_us ? arena_printf(&line->arena, "%" PRIu64, sampling_us).data : NULL;
    chosen->buffer_mb = buffer_mb ? arena_printf(&line->arena, "%" PRIu64, buffer_mb).data : NULL;
    return line->arena.failed ? out_of_memory() : take_operands(chosen, line->operand_count, line->operands);
}

int trace_record_main(int argc, char **argv) {
    const char *serial = getenv("ANDROID_SERIAL");
    struct record_options options = {.serial = serial && *serial ? serial : NULL,
                                     .patience_ns = DEFAULT_PATIENCE_S * SECOND_NS};
    struct command_line line = {.command = COMMAND};
    int status = parse(&options, &line, argc, argv);
    if (status == GO_ON)
        status = record_run(&options);
    arena_free(&line.arena);
    return status;
}
