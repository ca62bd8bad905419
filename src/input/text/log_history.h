/* The latest lines of a logcat. A report in it takes from here what its process logged just before the event. */
#ifndef INPUT_TEXT_LOG_HISTORY_H
#define INPUT_TEXT_LOG_HISTORY_H

#include "input/text/layout.h"

enum {
    MAX_HISTORY_LINES = 512,       /* of all processes */
    MAX_HISTORY_LINE_BYTES = 240,  /* the rest of a line is cut off */
    MAX_HISTORY_REPORT_LINES = 32, /* that one report takes */
};

/* A ring. Zero it before use. */
struct log_history {
    struct history_line *lines;
    uint64_t count; /* of all lines ever added */
};

/* Adds a line that has a prefix. False when memory ran out. */
bool log_history_add(struct log_history *history, uint64_t pid, struct slice line);

/* Adds the lines of the report's process to its log, out of the first `count` lines that were added. */
void log_history_copy(const struct log_history *history, uint64_t count, struct report_builder *builder);

void log_history_free(struct log_history *history);

#endif
