/* The command line that the addr2line and llvm-symbolizer drop-ins share. */
#ifndef TOOLS_COMPAT_SYMBOLIZER_OPTIONS_H
#define TOOLS_COMPAT_SYMBOLIZER_OPTIONS_H

#include "symbolizer/symbolizer.h"
#include "tools/common/options.h"

struct symbolizer_command {
    const char *name, *help;
    struct symbolizer_options defaults;
    struct symbolizer_dialect dialect;
};

int symbolizer_main(const struct symbolizer_command *command, int argc, char **argv);

/* Decimal, or hexadecimal after 0x, or octal after 0, as LLVM reads it. */
bool symbolizer_parse_number(struct slice text, uint64_t *number);

#endif
