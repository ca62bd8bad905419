/* unstack trace top: where the time went, by method. */
#include "formats/json/writer.h"
#include "profile/callers_callees.h"
#include "profile/views/rows.h"

#include <inttypes.h>

struct top {
    struct trace_view *view;
    struct callers_callees edges; /* only with --method */
    uint64_t whole_time;
};

static void add_text_row(const struct top *top, const struct method_row *row, const char *relation) {
    struct buffer *out = &top->view->out;
    add_milliseconds(out, row->cost.self, TIME_WIDTH);
    buffer_printf(out, " %5.1f%%", top->whole_time ? 100.0 * (double)row->cost.self / (double)top->whole_time : 0.0);
    add_milliseconds(out, row->cost.total, TIME_WIDTH);
    buffer_printf(out, " %9" PRIu64 "  %s", row->cost.calls, relation);
    add_method(out, row->method);
    buffer_add_byte(out, '\n');
}

static void open_json_row(struct buffer *out, const struct method_row *row) {
    json_open(out, NULL, '{');
    rows_add_json_name(out, row);
    rows_add_json_cost(out, row->cost);
}

static bool add_callers_callees(const struct top *top, const struct method_row *row, enum relation relation) {
    struct trace_view *view = top->view;
    const call_edge_list *found = &top->edges.lists[row->index][relation];
    row_list edges = {0};
    bool is_ok = true;
    for (size_t i = 0; is_ok && i < found->count; i++)
        is_ok =
            ARRAY_PUSH(&edges, (struct method_row){.method = &view->input.trace.methods.items[found->items[i].method],
                                                   .cost = found->items[i].cost});
    struct trace_arguments by_total = {.sort = SORT_TOTAL, .limit = view->arguments->limit};
    rows_rank(&edges, &by_total);
    if (view->arguments->is_json) {
        json_open(&view->out, relation == CALLERS ? "callers" : "callees", '[');
        for (size_t i = 0; i < edges.count; i++) {
            open_json_row(&view->out, &edges.items[i]);
            json_close(&view->out, '}');
        }
        json_close(&view->out, ']');
    } else {
        for (size_t i = 0; i < edges.count; i++)
            add_text_row(top, &edges.items[i], relation == CALLERS ? "  called by " : "  calls ");
    }
    free(edges.items);
    return is_ok;
}

static bool add_row(const struct top *top, const struct method_row *row) {
    struct trace_view *view = top->view;
    bool is_chosen = top->edges.lists != NULL;
    if (view->arguments->is_json)
        open_json_row(&view->out, row);
    else
        add_text_row(top, row, "");
    if (is_chosen && !(add_callers_callees(top, row, CALLERS) && add_callers_callees(top, row, CALLEES)))
        return false;
    if (view->arguments->is_json || is_chosen)
        buffer_add_byte(&view->out, view->arguments->is_json ? '}' : '\n');
    return view_drain(view);
}

static bool keep_chosen(struct top *top, row_list *rows) {
    struct trace_view *view = top->view;
    bool *is_chosen = methods_like(&view->input.trace, view->arguments->method);
    size_t kept = 0;
    for (size_t i = 0; is_chosen && i < rows->count; i++)
        if (is_chosen[rows->items[i].index])
            rows->items[kept++] = rows->items[i];
    rows->count = kept;
    bool is_ok = is_chosen && callers_callees_find(&top->edges, &view->input.selection, is_chosen);
    free(is_chosen);
    if (is_ok && !kept)
        sink_remark(&view->sink, "%s: no method that ran matches %.*s", view->input.trace.path,
                    SLICE_ARG(view->arguments->method));
    return is_ok;
}

static void add_heading(const struct top *top) {
    struct buffer *out = &top->view->out;
    const char *clock = clock_name(top->view->input.selection.clock);
    if (top->view->arguments->is_json) {
        json_open(out, NULL, '{');
        json_string(out, "clock", slice_of(clock));
        json_bool(out, "verified", !view_has_unverified_names(top->view));
        json_open(out, "methods", '[');
        return;
    }
    add_milliseconds(out, top->whole_time, 0);
    buffer_printf(out, " ms of %s time in calls, summed over threads%s\n%*s %6s%*s %9s  method\n", clock,
                  view_unverified_mark(top->view), TIME_WIDTH, "self ms", "share", TIME_WIDTH, "total ms", "calls");
}

bool view_top(struct trace_view *view) {
    struct top top = {.view = view};
    row_list rows = {0};
    bool is_ok = rows_add(&rows, &view->input.trace, sum_methods(&view->input.selection));
    for (size_t i = 0; i < rows.count; i++)
        top.whole_time += rows.items[i].cost.self;
    is_ok = is_ok && (!view->arguments->method.size || keep_chosen(&top, &rows));
    size_t all = rows.count;
    rows_rank(&rows, view->arguments);
    add_heading(&top);
    for (size_t i = 0; is_ok && i < rows.count; i++)
        is_ok = add_row(&top, &rows.items[i]);
    if (view->arguments->is_json)
        buffer_add_text(&view->out, "]}\n");
    free(rows.items);
    arena_free(&top.edges.arena);
    return is_ok && rows_remark_on_limit(view, all);
}
