/*
 * Text in, lines out. Where frames do not stand one to a line, the lines pass as they are, and the frames are repeated
 * beneath them: those that run together and those that were wrapped. An event in JSON is followed by its report.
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
    bool is_in_json; /* the text is that of JSON's strings, so its lines have the number in `place` */
    struct json_log_place place;
    const struct log_entry *entry; /* whose message is being cut, or NULL */
    uint64_t line_count;
    enum line_ends ends;
    bool is_inside_long_line;
    struct wrapping wrapping;
    struct indented_event event;
    struct buffer scratch, split, prefixed;
};

enum outlook {
    MORE_COMES,
    MORE_IS_LATE, /* so a whole line does not wait for the next */
    NO_MORE,
};

/* Consumes what can be passed on. The result does not depend on where the text was cut between calls. */
bool cut_lines(struct line_cutter *cutter, struct slice *text, enum outlook outlook, struct unstack_error *error);

/* Passes on the lines of a message whose process and thread are known, each behind the prefix of logcat. */
bool cut_log_entry(struct line_cutter *cutter, const struct log_entry *entry, struct unstack_error *error);

void line_cutter_free(struct line_cutter *cutter);

#endif
