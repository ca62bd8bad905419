/* One line on the terminal that shows how far a command has got, once it has taken a second. */
#ifndef TOOLS_COMMON_PROGRESS_H
#define TOOLS_COMMON_PROGRESS_H

#include "base/compiler.h"

#include <stdbool.h>
#include <stdint.h>

struct progress {
    bool may_show, is_shown;
    uint64_t next_ns;
};

struct progress progress_start(void);

/* Cheap enough to call often. The text is the program's own. */
void progress_show(struct progress *progress, const char *format, ...) PRINTF_LIKE(2, 3);

/* Before anything else goes to the terminal. */
void progress_hide(struct progress *progress);

#endif
