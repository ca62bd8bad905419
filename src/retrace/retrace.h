/* Rewrites a Java stack as R8's retrace does: splits each line into pieces that name something, and restores them. */
#ifndef RETRACE_RETRACE_H
#define RETRACE_RETRACE_H

#include "base/table.h"
#include "formats/r8/r8.h"
#include "platform/sink.h"

/* The mapping: mapping.c */

struct mapping_file {
    const char *path;
    const struct sink *sink; /* for remarks */
    bool is_pipe;
    struct mapped_file mapped;
    struct buffer copy; /* of a pipe, of UTF-16, or of a file that mmap would lock */
    struct r8_header header;
    struct r8_mapping *mapping;
};

/* The caller closes the file after a failure too. */
bool mapping_file_open(struct mapping_file *file, const char *path, const struct sink *sink,
                       struct unstack_error *error);
void mapping_file_close(struct mapping_file *file);

/* Opens the file again if a build has rewritten it. */
bool mapping_file_refresh(struct mapping_file *file, struct unstack_error *error);

bool mapping_file_verify(const struct mapping_file *file, struct unstack_error *error);

/* Splitting a line: layout.c, and regex.c for the user's own layout */

enum piece_kind {
    PIECE_CLASS,
    PIECE_SLASHED_CLASS,
    PIECE_METHOD,
    PIECE_FIELD,
    PIECE_FILE,
    PIECE_LINE,       /* digits, or nothing */
    PIECE_COLON_LINE, /* the same with its colon, which comes and goes with the number */
    PIECE_TYPES,
};

enum { MAX_PIECES = 16 };

/* In the line's order, and not overlapping. */
struct pieces {
    struct piece {
        enum piece_kind kind;
        struct slice text;
    } items[MAX_PIECES];
    size_t count;
    bool has_overflowed;
};

/* Drops a piece that has no room, that overlaps the last one, or that is a second class. */
void pieces_add(struct pieces *pieces, enum piece_kind kind, struct slice text);
void pieces_add_source(struct pieces *pieces, struct slice file_and_line);
const struct piece *pieces_find(const struct pieces *pieces, enum piece_kind kind, enum piece_kind or_kind);

/* The line without colour codes, and with plain spaces for inner no-break ones. If that differs, it is in `scratch`. */
struct slice layout_plain_line(struct slice line, struct buffer *scratch);

bool layout_split_frame(struct slice line, struct pieces *pieces);
void layout_split_exception(const struct r8_mapping *mapping, struct slice line, struct pieces *pieces);

struct line_pattern;
struct line_pattern *line_pattern_new(const char *regex, struct unstack_error *error);
bool line_pattern_split(struct line_pattern *pattern, struct slice line, struct pieces *pieces,
                        struct unstack_error *error);
void line_pattern_free(struct line_pattern *pattern);

/* Restoring a line: line.c */

struct stack_retracer {
    const struct sink *sink;
    struct mapping_file file;
    struct line_pattern *pattern; /* NULL for the standard layouts */
    bool is_verbose, is_quiet, wants_info, restores_all_classes, is_for_terminal;

    struct buffer out;
    bool has_failed; /* a line could not be restored, and was copied */
    bool has_restored_class, has_restored_frame;
    bool has_compared_id; /* a frame's r8-map-id has confirmed the mapping, or drawn a remark */

    struct buffer thrown; /* the class on the line above */
    struct r8_carry carry;
    struct buffer plain, text; /* the line as it is searched, and as it is rewritten */
    struct table remarks;      /* already made, so that none repeats */
    struct arena remark_texts;
};

/* Appends to `out` the lines that stand for this one. False only when memory runs out. */
bool retrace_line(struct stack_retracer *retracer, struct slice line, struct unstack_error *error);

/* Appends text from the input as it is, unless a terminal would act on it. */
void retrace_copy_text(struct stack_retracer *retracer, struct slice text);

/* Makes the remark, unless it has been made before. */
void retrace_remark(struct stack_retracer *retracer, const char *format, ...) PRINTF_LIKE(2, 3);

/* Remarks if names were restored and nothing ties the mapping to the stack. An ID may follow an exception's line. */
void retrace_remark_if_unverified(struct stack_retracer *retracer, bool is_at_end);

void retracer_free(struct stack_retracer *retracer);

/* Reading the stack: stack.c */

/* Prints the answer to each line as it arrives. "-" is standard input. */
bool retrace_stack(struct stack_retracer *retracer, const char *path, struct unstack_error *error);

#endif
