/*
 * Text in, lines out. Where frames do not stand one to a line, the lines pass as they are, and the frames are repeated
 * beneath them: those that run together, those that were wrapped, and those of an event in JSON.
 */
#ifndef INPUT_TEXT_LINES_H
#define INPUT_TEXT_LINES_H

#include "input/structured/json_log.h"
#include "input/text/reader.h"
#include "input/text/wrapped.h"

/* The first line's end tells whether a carriage return ends a line by itself. */
enum line_ends { ENDS_UNTOLD, ENDS_IN_FEEDS, ENDS_IN_RETURNS_TOO };

/* A zeroed one with a reader is ready. */
struct line_cutter {
    struct reader *reader;
    bool is_unnumbered; /* the text stands for an input that has no lines */
    uint64_t line_count;
    enum line_ends ends;
    bool is_inside_long_line;
    struct wrapping wrapping;
    struct indented_event event;
    struct buffer scratch;
};

enum outlook {
    MORE_COMES,
    MORE_IS_LATE, /* so a whole line does not wait for the next */
    NO_MORE,
};

/* Consumes what can be passed on. The result does not depend on where the text was cut between calls. */
bool cut_lines(struct line_cutter *cutter, struct slice *text, enum outlook outlook, struct unstack_error *error);

void line_cutter_free(struct line_cutter *cutter);

#endif
