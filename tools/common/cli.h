/* What every command uses: exit statuses, remarks and the console. */
#ifndef TOOLS_COMMON_CLI_H
#define TOOLS_COMMON_CLI_H

#include "platform/sink.h"

enum exit_status { EXIT_DONE, EXIT_BAD_INPUT, EXIT_USAGE, EXIT_UNRESOLVED };

/* Each gets the arguments from its own name on, and returns an exit_status. */
int decode_main(int argc, char **argv);
int dex_main(int argc, char **argv);
int group_main(int argc, char **argv);
int store_main(int argc, char **argv);
int trace_main(int argc, char **argv);
int trace_record_main(int argc, char **argv);
int addr2line_main(int argc, char **argv);
int llvm_symbolizer_main(int argc, char **argv);
int dmtracedump_main(int argc, char **argv);
int hstack_main(int argc, char **argv);
int ndk_stack_main(int argc, char **argv);
int retrace_main(int argc, char **argv);

/* Standard output and standard error, for library code. Both print remarks as remark() does. */
extern const struct sink console, console_errors;

/* Prints "unstack: ..." on standard error, with control characters made harmless. */
void remark(const char *format, ...) PRINTF_LIKE(1, 2);

/* Both point to `unstack COMMAND --help` and return EXIT_USAGE. The second prints a remark first. */
int point_to_help(const char *command);
int usage_error(const char *command, const char *format, ...) PRINTF_LIKE(2, 3);

/* Prints "out of memory", and returns EXIT_BAD_INPUT. */
int out_of_memory(void);

/* Prints to standard output, and returns the exit status. */
int print_text(const char *text);

/* Writes to standard output and empties the buffer. */
static inline bool flush_output(struct buffer *out, struct unstack_error *error) {
    return sink_flush(&console, out, error);
}

#endif
