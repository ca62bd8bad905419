#include "tools/common/cli.h"

#include "base/arena.h"
#include "platform/os.h"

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

int out_of_memory(void) {
    remark("out of memory");
    return EXIT_BAD_INPUT;
}

int print_text(const char *text) {
    struct unstack_error error;
    if (stream_write(STREAM_OUTPUT, "standard output", slice_of(text), &error))
        return EXIT_DONE;
    remark("%s", error.message);
    return EXIT_BAD_INPUT;
}

bool flush_output(struct buffer *out, struct unstack_error *error) {
    struct slice text = buffer_slice(out);
    out->size = 0;
    return out->failed ? fail_no_memory(error) : stream_write(STREAM_OUTPUT, "standard output", text, error);
}
