#include "tools/common/trace_console.h"

#include "tools/common/cli.h"
#include "tools/common/progress.h"

#include <inttypes.h>

struct event_progress {
    struct progress line;
    uint64_t events;
};

static void on_progress(void *context, size_t events) {
    struct event_progress *progress = context;
    progress->events += events;
    progress_show(&progress->line, "went through %" PRIu64 " events", progress->events);
}

static void on_remark(void *context, const char *message) {
    struct event_progress *progress = context;
    progress_hide(&progress->line);
    remark("%s", message);
}

/* Output on the terminal is progress enough. */
static void before_write(void *context, int stream) {
    struct event_progress *progress = context;
    if (progress->line.may_show && stream_is_terminal(stream)) {
        progress_hide(&progress->line);
        progress->line.may_show = false;
    }
}

int show_trace_view(const struct trace_arguments *arguments, bool (*run)(struct trace_view *view, const void *context),
                    const void *context) {
    struct event_progress progress = {.line = progress_start()};
    struct trace_view view = {.arguments = arguments,
                              .sink = {console.stream, console.stream_name, on_remark, &progress},
                              .on_progress = on_progress,
                              .before_write = before_write};
    bool is_ok = view_end(&view, run(&view, context));
    progress_hide(&progress.line);
    return is_ok ? EXIT_DONE : EXIT_BAD_INPUT;
}
