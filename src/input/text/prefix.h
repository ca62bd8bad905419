/*
 * What logcat, hilog, IDEs and mail put before a line. Frames are searched for anywhere in a line, so a prefix that
 * is not understood loses none; understanding it keeps interleaved processes apart.
 */
#ifndef INPUT_TEXT_PREFIX_H
#define INPUT_TEXT_PREFIX_H

#include "input/text/unpaste.h"

enum { MAX_LOG_TAG_LENGTH = 128 };

struct prefix {
    uint64_t pid, tid;             /* 0 if not told */
    bool is_for_next;              /* `logcat -v long` gives the prefix a line of its own */
    struct slice message;          /* trimmed */
    struct slice opening, closing; /* the code fences that were taken off the line */
};

struct prefix prefix_parse(struct slice line);

#endif
