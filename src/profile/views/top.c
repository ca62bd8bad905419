/* unstack trace top: where the time went, by method. */
#include "formats/json/writer.h"
#include "profile/callers_callees.h"
#include "profile/views/rows.h"

#include <inttypes.h>

struct top {
    struct trace_job *job;
    struct callers_callees relatives; /* only with --method */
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

static bool add_relatives(const struct top *top, const struct row *row, enum relation relation) {
    struct trace_job *job = top->job;
    const relative_list *found = &top->relatives.lists[row->index][relation];
    row_list relatives = {0};
    bool is_ok = true;
    for (size_t i = 0; is_ok && i < found->count; i++)
        is_ok = ARRAY_PUSH(&relatives, (struct row){.method = &job->input.trace.methods.items[found->items[i].method],
                                                    .cost = found->items[i].cost});
    struct trace_arguments by_total = {.sort = SORT_TOTAL, .limit = job->arguments->limit};
    rows_rank(&relatives, &by_total);
    if (job->arguments->is_json) {
        json_open(&job->out, relation == CALLERS ? "callers" : "callees", '[');
        for (size_t i = 0; i < relatives.count; i++) {
            open_json_row(&job->out, &relatives.items[i]);
            json_close(&job->out, '}');
        }
        json_close(&job->out, ']');
    } else {
        for (size_t i = 0; i < relatives.count; i++)
            add_text_row(top, &relatives.items[i], relation == CALLERS ? "  called by " : "  calls ");
    }
    free(relatives.items);
    return is_ok;
}

static bool add_row(const struct top *top, const struct row *row) {
    struct trace_job *job = top->job;
    bool is_chosen = top->relatives.lists != NULL;
    if (job->arguments->is_json)
        open_json_row(&job->out, row);
    else
        add_text_row(top, row, "");
    if (is_chosen && !(add_relatives(top, row, CALLERS) && add_relatives(top, row, CALLEES)))
        return false;
    if (job->arguments->is_json || is_chosen)
        buffer_add_byte(&job->out, job->arguments->is_json ? '}' : '\n');
    return job_drain(job);
}

static bool keep_chosen(struct top *top, row_list *rows) {
    struct trace_job *job = top->job;
    bool *is_chosen = methods_like(&job->input.trace, job->arguments->method);
    size_t kept = 0;
    for (size_t i = 0; is_chosen && i < rows->count; i++)
        if (is_chosen[rows->items[i].index])
            rows->items[kept++] = rows->items[i];
    rows->count = kept;
    bool is_ok = is_chosen && callers_callees_find(&top->relatives, &job->input.selection, is_chosen);
    free(is_chosen);
    if (is_ok && !kept)
        sink_remark(&job->sink, "%s: no method that ran matches %.*s", job->input.trace.path,
                    SLICE_ARG(job->arguments->method));
    return is_ok;
}

static void add_heading(const struct top *top) {
    struct buffer *out = &top->job->out;
    const char *clock = clock_name(top->job->input.selection.clock);
    if (top->job->arguments->is_json) {
        json_open(out, NULL, '{');
        json_string(out, "clock", slice_of(clock));
        json_bool(out, "verified", !job_has_unverified_names(top->job));
        json_open(out, "methods", '[');
        return;
    }
    add_milliseconds(out, top->whole_time, 0);
    buffer_printf(out, " ms of %s time in calls, summed over threads%s\n%*s %6s%*s %9s  method\n", clock,
                  job_doubt(top->job), TIME_WIDTH, "self ms", "share", TIME_WIDTH, "total ms", "calls");
}

bool trace_top(struct trace_job *job) {
    struct top top = {.job = job};
    row_list rows = {0};
    bool is_ok = rows_add(&rows, &job->input.trace, sum_methods(&job->input.selection));
    for (size_t i = 0; i < rows.count; i++)
        top.whole_time += rows.items[i].cost.self;
    is_ok = is_ok && (!job->arguments->method.size || keep_chosen(&top, &rows));
    size_t all = rows.count;
    rows_rank(&rows, job->arguments);
    add_heading(&top);
    for (size_t i = 0; is_ok && i < rows.count; i++)
        is_ok = add_row(&top, &rows.items[i]);
    if (job->arguments->is_json)
        buffer_add_text(&job->out, "]}\n");
    free(rows.items);
    arena_free(&top.relatives.arena);
    return is_ok && rows_tell_limit(job, all);
}
