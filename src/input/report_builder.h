/* A report while its lines still arrive. */
#ifndef INPUT_REPORT_BUILDER_H
#define INPUT_REPORT_BUILDER_H

#include "model/report.h"

/* A frame as one line tells it. Its text is borrowed from that line. */
struct parsed_frame {
    struct frame frame;
    bool has_own_unwinder; /* as in the report */
    bool has_index;
    uint64_t index;     /* read as hexadecimal, which keeps the order of decimal ones too */
    struct slice span;  /* the part of a managed frame that is rewritten */
    struct slice title; /* set if the line is a stack of its own, as a sanitizer's SUMMARY is */
};

/* A row of a memory map, or a line that only gives a file's build ID, whose range is then empty. */
struct mapping {
    uint64_t start, end;
    struct device_file file;
};

/* Where a thread's latest stack has got to. */
struct stack_tail {
    struct stack *stack;
    uint64_t tid;
    bool has_index, has_gap;
    uint64_t index;
};

/* What several lines tell of the cause, to be weighed once all are there. */
struct cause_evidence {
    struct slice signal, code, explanation;
    struct slice finding_type, finding; /* a sanitizer's */
    struct slice other_type;            /* an ANR, a freeze */
    bool is_dump;                       /* the signal only asked for the stacks, and the process lived on */
    bool has_fault_address, has_stack_pointer;
    uint64_t fault_address, stack_pointer;
};

/* That a line is an exception, in rising order. An unlikely one counts only right above a frame. */
enum likelihood { UNLIKELY, LIKELY_TAGGED, LIKELY_REPACKAGED, LIKELY_OBFUSCATED, LIKELY_BY_NAME };

enum { TRACKED_THREADS = 8 };

/* One line's path and build ID may be repeated for every frame of a report. */
enum { MAX_DEVICE_PATH_LENGTH = 1024, MAX_BUILD_ID_LENGTH = 256 };

/* A part of a message as the log has it, before entities, links and odd characters were undone. */
struct printed_text {
    struct slice *mended;
    struct slice text;
};

struct report_builder {
    struct report report;
    size_t counted_bytes; /* of memory, as struct held_lines last counted it */
    struct cause_evidence cause;
    ARRAY_OF(struct mapping) mappings;
    size_t frame_count;
    size_t dropbox_packages;
    ARRAY_OF(struct printed_text) printed;
    bool is_pasted; /* a frame had to be mended, so the like marks in messages are not their own either */

    bool has_heading; /* the next frame starts a stack, with this title */
    struct slice heading;
    bool heading_crashed;
    struct mention *exception; /* that the next managed frame would confirm */
    enum likelihood exception_likelihood;
    const struct mention *frameless_exception; /* the first, if a cause came before any frame */
    size_t suppressed_indent;                  /* of the suppressed exception being read, or 0 */
    bool awaits_cause;                         /* "Caused by:" stood alone on its line */
    enum position_origin origin;
    struct stack_tail tails[TRACKED_THREADS]; /* the latest first */

    bool quotes_log;  /* a tombstone or a cppcrash has come to its copy of the device's log */
    bool is_complete; /* its last line has said that it is */
    bool is_survived; /* the process lives on, so what it prints next is no part of the report */
    bool is_closed;
};

/* Copies text into the report. */
static inline struct slice builder_keep(struct report_builder *builder, struct slice text) {
    return arena_copy(&builder->report.arena, slice_trim(text));
}

/* Copies the path's end and the ID's start, in lower case. */
struct device_file device_file_copy(struct arena *arena, struct device_file file);

/* Sets a fact that the log may repeat, such as the package; the first value stands. */
static inline void builder_keep_first(struct report_builder *builder, struct slice *fact, struct slice text) {
    if (fact->size == 0)
        *fact = builder_keep(builder, text);
}

/* `text` takes the place of `*mended` when the messages are settled, unless the report turns out to be pasted. */
void builder_keep_printed(struct report_builder *builder, struct slice *mended, struct slice text);
void builder_settle_messages(struct report_builder *builder);

/* The next frame starts a new stack. */
void builder_heading(struct report_builder *builder, struct slice title, bool crashed);

/* Returns the frame as kept, or NULL when memory ran out. */
struct frame *builder_add_frame(struct report_builder *builder, const struct parsed_frame *parsed, struct slice line,
                                uint64_t tid);

/* Keeps a mention, whose class and rest make up `span`, a part of `line`. */
struct mention *builder_add_mention(struct report_builder *builder, struct mention mention, struct slice line,
                                    struct slice span);

/* Notes that the thread printed a line that is no frame. */
void builder_add_gap(struct report_builder *builder, uint64_t tid);

void builder_add_mapping(struct report_builder *builder, struct mapping mapping);

/* The signal's names must already live in the report. In signals.c. */
void builder_take_signal_info(struct report_builder *builder, struct signal_info signal);

/* Weighs the evidence, now that all of it is there. These two are in cause.c and modules.c. */
void builder_settle_cause(struct report_builder *builder);
void builder_settle_modules(struct report_builder *builder);

void builder_free(struct report_builder *builder); /* NULL is allowed */

#endif
