/* What the commands share. */
#ifndef TOOLS_COMMON_CLI_H
#define TOOLS_COMMON_CLI_H

#include "base/buffer.h"
#include "base/error.h"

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

/* Prints "unstack: ..." on standard error, with control characters made harmless. */
void remark(const char *format, ...) PRINTF_LIKE(1, 2);

/* Remarks, points to `unstack COMMAND --help`, and returns EXIT_USAGE. */
int usage_error(const char *command, const char *format, ...) PRINTF_LIKE(2, 3);

/* Remarks on it, and returns EXIT_BAD_INPUT. */
int out_of_memory(void);

/* Prints to standard output, and returns the exit status. */
int print_text(const char *text);

/* Writes to standard output and empties the buffer. */
bool flush_output(struct buffer *out, struct unstack_error *error);

#endif
