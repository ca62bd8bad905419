/* unstack trace top: where the time went, by method. */
#include "base/json_out.h"
#include "cli/trace/rows.h"

#include <inttypes.h>

enum { TIME_WIDTH = 13 };

struct top {
    struct trace_job *job;
    struct call_tree tree; /* only for the callers and callees of a chosen method */
    uint64_t whole_time;
};

static void add_text_row(const struct top *top, const struct row *row, const char *relation) {
    struct buffer *out = &top->job->out;
    add_milliseconds(out, row->cost.self, TIME_WIDTH);
    buffer_printf(out, " %5.1f%%", top->whole_time ? 100.0 * (double)row->cost.self / (double)top->whole_time : 0.0);
    add_milliseconds(out, row->cost.total, TIME_WIDTH);
    buffer_printf(out, " %9" PRIu64 "  %s", row->cost.calls, relation);
    add_method(out, row->method);
    buffer_add_byte(out, '\n');
}

static void open_json_row(struct buffer *out, const struct row *row) {
    json_open(out, NULL, '{');
    rows_add_json_name(out, row);
    rows_add_json_cost(out, row->cost);
}

static bool add_relatives(const struct top *top, const struct row *row, enum tally_kind kind) {
    struct trace_job *job = top->job;
    const struct trace *trace = &job->input.trace;
    row_list relatives = {0};
    bool is_ok = rows_add(&relatives, trace, tree_tally(&top->tree, trace->methods.count, kind, row->index));
    struct trace_arguments by_total = {.sort = SORT_TOTAL, .limit = job->arguments->limit};
    rows_rank(&relatives, &by_total);
    if (job->arguments->is_json) {
        json_open(&job->out, kind == TALLY_CALLERS ? "callers" : "callees", '[');
        for (size_t i = 0; i < relatives.count; i++) {
            open_json_row(&job->out, &relatives.items[i]);
            json_close(&job->out, '}');
        }
        json_close(&job->out, ']');
    } else {
        for (size_t i = 0; i < relatives.count; i++)
            add_text_row(top, &relatives.items[i], kind == TALLY_CALLERS ? "  called by " : "  calls ");
    }
    free(relatives.items);
    return is_ok;
}

static bool add_row(const struct top *top, const struct row *row) {
    struct trace_job *job = top->job;
    bool is_chosen = job->arguments->method.size > 0;
    if (job->arguments->is_json)
        open_json_row(&job->out, row);
    else
        add_text_row(top, row, "");
    if (is_chosen && !(add_relatives(top, row, TALLY_CALLERS) && add_relatives(top, row, TALLY_CALLEES)))
        return false;
    if (job->arguments->is_json || is_chosen)
        buffer_add_byte(&job->out, job->arguments->is_json ? '}' : '\n');
    return job_drain(job);
}

static bool keep_chosen(struct trace_job *job, row_list *rows) {
    struct buffer scratch = {0};
    size_t kept = 0;
    for (size_t i = 0; i < rows->count; i++)
        if (name_is_like(rows->items[i].method->name, job->arguments->method, &scratch))
            rows->items[kept++] = rows->items[i];
    rows->count = kept;
    bool is_ok = !scratch.failed;
    buffer_free(&scratch);
    if (is_ok && !kept)
        job_remark(job, "%s: no method that ran matches %.*s", job->input.trace.path,
                   SLICE_ARG(job->arguments->method));
    return is_ok;
}

static void add_heading(const struct top *top) {
    struct buffer *out = &top->job->out;
    const char *clock = clock_name(top->job->input.selection.clock);
    if (top->job->arguments->is_json) {
        json_open(out, NULL, '{');
        json_string(out, "clock", slice_of(clock));
        json_open(out, "methods", '[');
        return;
    }
    add_milliseconds(out, top->whole_time, 0);
    buffer_printf(out, " ms of %s time in calls, summed over threads\n%*s %6s%*s %9s  method\n", clock, TIME_WIDTH,
                  "self ms", "share", TIME_WIDTH, "total ms", "calls");
}

bool trace_top(struct trace_job *job) {
    struct top top = {.job = job};
    row_list rows = {0};
    bool is_ok = rows_add(&rows, &job->input.trace, sum_methods(&job->input.selection));
    for (size_t i = 0; i < rows.count; i++)
        top.whole_time += rows.items[i].cost.self;
    is_ok = is_ok &&
            (!job->arguments->method.size || (keep_chosen(job, &rows) && tree_build(&top.tree, &job->input.selection)));
    size_t all = rows.count;
    rows_rank(&rows, job->arguments);
    add_heading(&top);
    for (size_t i = 0; is_ok && i < rows.count; i++)
        is_ok = add_row(&top, &rows.items[i]);
    if (job->arguments->is_json)
        buffer_add_text(&job->out, "]}\n");
    free(rows.items);
    tree_free(&top.tree);
    return is_ok && rows_tell_limit(job, all);
}
