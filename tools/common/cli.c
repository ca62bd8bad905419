#include "tools/common/cli.h"

#include "base/arena.h"

PRINTF_LIKE(1, 0) static void remark_with(const char *format, va_list arguments) {
    struct arena arena = {0};
    struct buffer line = {0};
    struct unstack_error ignored;
    buffer_add_text(&line, "unstack: ");
    buffer_add_inert(&line, arena_vprintf(&arena, format, arguments));
    buffer_add_byte(&line, '\n');
    struct slice text = arena.failed || line.failed ? slice_of("unstack: out of memory\n") : buffer_slice(&line);
    sink_write(&console_errors, text, &ignored);
    buffer_free(&line);
    arena_free(&arena);
}

void remark(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    remark_with(format, arguments);
    va_end(arguments);
}

static void print_remark(void *context, const char *message) {
    (void)context;
    remark("%s", message);
}

const struct sink console = {STREAM_OUTPUT, "standard output", print_remark, NULL};
const struct sink console_errors = {STREAM_ERRORS, "standard error", print_remark, NULL};

int point_to_help(const char *command) {
    remark("see `unstack %s --help`", command);
    return EXIT_USAGE;
}

int usage_error(const char *command, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    remark_with(format, arguments);
    va_end(arguments);
    return point_to_help(command);
}

int out_of_memory(void) {
    remark("out of memory");
    return EXIT_BAD_INPUT;
}

int print_text(const char *text) {
    struct unstack_error error;
    if (sink_write(&console, slice_of(text), &error))
        return EXIT_DONE;
    remark("%s", error.message);
    return EXIT_BAD_INPUT;
}
