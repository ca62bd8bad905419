/* A stack whose line ends were lost, to a web page or a log server, so that all its frames share one line. */
#ifndef LOGS_FLATTENED_H
#define LOGS_FLATTENED_H

#include "base/slice.h"

bool line_is_flattened(struct slice line);

/* Consumes what was the next line. The pieces add up to the whole. */
struct slice flattened_next_line(struct slice *rest);

#endif
