/* The table of costs by method that `top` and `diff` print. */
#ifndef PROFILE_VIEWS_ROWS_H
#define PROFILE_VIEWS_ROWS_H

#include "profile/sums.h"
#include "profile/views/view.h"

enum { TIME_WIDTH = 13 };

struct method_row {
    const struct trace_method *method;
    uint32_t index;
    struct cost cost, old_cost; /* the second is zero outside `diff` */
    uint64_t weight;
};

typedef ARRAY_OF(struct method_row) row_list;

/* Appends a row for each method that was called, and frees `costs`. False when out of memory, or if `costs` is NULL. */
bool rows_add(row_list *rows, const struct trace *trace, struct cost *costs);

/* Sorts by how far the figure that --sort names has moved from the old cost, and cuts to --limit. */
void rows_rank(row_list *rows, const struct trace_arguments *arguments);

int rows_compare_names(const void *a, const void *b);

/* Ends the output, with a remark if --limit left out some of `all` rows. */
bool rows_remark_on_limit(struct trace_view *view, size_t all);

/* These add members to an open JSON object. */
void rows_add_json_name(struct buffer *out, const struct method_row *row);
void rows_add_json_cost(struct buffer *out, struct cost cost);

#endif
