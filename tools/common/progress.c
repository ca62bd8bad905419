#include "tools/common/progress.h"

#include "tools/common/cli.h"

#include <stdarg.h>
#include <stdio.h>

enum { FIRST_NS = 1000000000, NEXT_NS = 200000000 };

static void show_on_terminal(const char *text) {
    struct unstack_error ignored;
    sink_write(&console_errors, slice_of(text), &ignored);
}

struct progress progress_start(void) {
    return (struct progress){.may_show = stream_is_terminal(STREAM_ERRORS), .next_ns = clock_ns() + FIRST_NS};
}

void progress_show(struct progress *progress, const char *format, ...) {
    if (!progress->may_show || clock_ns() < progress->next_ns)
        return;
    char line[96] = "\runstack: ";
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(line + strlen(line), sizeof line - strlen(line), format, arguments);
    va_end(arguments);
    show_on_terminal(line);
    progress->is_shown = true;
    progress->next_ns = clock_ns() + NEXT_NS;
}

void progress_hide(struct progress *progress) {
    if (progress->is_shown)
        show_on_terminal("\r\x1b[K");
    progress->is_shown = false;
}
