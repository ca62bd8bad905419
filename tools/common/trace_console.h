/* Runs a view of a trace on the console, with a progress line that gives way to remarks and output. */
#ifndef TOOLS_COMMON_TRACE_CONSOLE_H
#define TOOLS_COMMON_TRACE_CONSOLE_H

#include "profile/views/view.h"

/* Returns the exit status. `run` opens the traces and writes the view. */
int show_trace_view(const struct trace_arguments *arguments, bool (*run)(struct trace_view *view, const void *context),
                    const void *context);

#endif
