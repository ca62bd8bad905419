#include "cli/cli.h"

#include "base/arena.h"
#include "base/os.h"

#include <getopt.h>

PRINTF_LIKE(1, 0) static void remark_with(const char *format, va_list arguments) {
    struct arena arena = {0};
    struct buffer line = {0};
    struct unstack_error nowhere_to_report;
    buffer_add_text(&line, "unstack: ");
    buffer_add_inert(&line, arena_vprintf(&arena, format, arguments));
    buffer_add_byte(&line, '\n');
    struct slice text = arena.failed || line.failed ? slice_of("unstack: out of memory\n") : buffer_slice(&line);
    stream_write(STREAM_REMARKS, "standard error", text, &nowhere_to_report);
    buffer_free(&line);
    arena_free(&arena);
}

void remark(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    remark_with(format, arguments);
    va_end(arguments);
}

int usage_error(const char *command, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    remark_with(format, arguments);
    va_end(arguments);
    remark("see `unstack %s --help`", command);
    return EXIT_USAGE;
}

int option_error(const char *command, int result, char **argv) {
    if (result == ':')
        return usage_error(command, "%s needs a value", argv[optind - 1]);
    if (optopt > ' ' && optopt <= '~' && !slice_starts(slice_of(argv[optind - 1]), "--"))
        return usage_error(command, "unknown option -%c", optopt);
    return usage_error(command, "unknown option %s", argv[optind - 1]);
}

int print_text(const char *text) {
    struct unstack_error error;
    if (stream_write(STREAM_OUTPUT, "standard output", slice_of(text), &error))
        return EXIT_DONE;
    remark("%s", error.message);
    return EXIT_BAD_INPUT;
}

int print_version(void) {
    return print_text("unstack " UNSTACK_VERSION "\n");
}

bool flush_output(struct buffer *out, struct unstack_error *error) {
    struct slice text = buffer_slice(out);
    out->size = 0;
    return out->failed ? fail_no_memory(error) : stream_write(STREAM_OUTPUT, "standard output", text, error);
}
