/* The queue of lines that wait for a report to close. */
#ifndef INPUT_TEXT_HELD_LINES_H
#define INPUT_TEXT_HELD_LINES_H

#include "base/buffer.h"
#include "input/report_builder.h"
#include "input/text/reader.h"

struct held_line {
    struct log_line line; /* its text has the right size, and lies in `text` after that of the lines before */
    struct draft *begins, *ends;
};

/* A zeroed one is empty. It owns a draft from the line that the draft `ends` on. */
struct held_lines {
    ARRAY_OF(struct held_line) lines;
    struct buffer text;
    size_t draft_count;
    size_t draft_bytes; /* the sum of their `counted_bytes` */
    uint64_t released;  /* how many lines came before lines.items[0] */
};

bool held_lines_add(struct held_lines *held, struct held_line line);

/* The position in the input of the next line to be added. */
static inline uint64_t held_lines_next(const struct held_lines *held) {
    return held->released + held->lines.count;
}

/* Even the smallest report takes the first blocks of an arena. */
static inline size_t held_lines_bytes(const struct held_lines *held) {
    enum { SMALL_REPORT_BYTES = 8192 };
    return held->text.size + held->lines.count * sizeof(struct held_line) + held->draft_count * SMALL_REPORT_BYTES;
}

/* Call it after each change to a draft that is open. */
static inline void held_lines_count_draft(struct held_lines *held, struct draft *draft) {
    size_t bytes = sizeof *draft + 2 * draft->report.arena.bytes; /* resolving takes about as much again */
    held->draft_bytes += bytes - draft->counted_bytes;
    draft->counted_bytes = bytes;
}

/* The memory that the lines and their reports will take by the time they are passed on. */
static inline size_t held_lines_memory(const struct held_lines *held) {
    return held->text.size + held->lines.count * sizeof(struct held_line) + held->draft_bytes;
}

/* Passes lines to the sink, up to the first that begins a draft which is not closed. */
bool held_lines_release(struct held_lines *held, const struct report_sink *sink, struct unstack_error *error);

void held_lines_free(struct held_lines *held);

#endif
