/* unstack trace diff: what changed between two traces. Methods are paired by name and signature, since IDs differ. */
#include "formats/json/writer.h"
#include "profile/views/rows.h"

#include <inttypes.h>

static bool add_methods(row_list *rows, const struct trace_input *input) {
    return rows_add(rows, &input->trace, sum_methods(&input->selection));
}

/* Merges the rows of one method, and drops those that did not change. */
static void pair_rows(row_list *rows) {
    ARRAY_SORT(rows, rows_compare_names);
    size_t kept = 0;
    for (size_t i = 0; i < rows->count;) {
        struct row pair = {.method = rows->items[i].method};
        for (; i < rows->count && rows_compare_names(&pair, &rows->items[i]) == 0; i++) {
            pair.cost = cost_sum(pair.cost, rows->items[i].cost);
            pair.old_cost = cost_sum(pair.old_cost, rows->items[i].old_cost);
        }
        if (memcmp(&pair.cost, &pair.old_cost, sizeof pair.cost) != 0)
            rows->items[kept++] = pair;
    }
    rows->count = kept;
}

static double change_in_ms(uint64_t before, uint64_t now) {
    return ((double)microseconds(now) - (double)microseconds(before)) / 1000;
}

static void add_text_row(struct buffer *out, const struct row *row) {
    buffer_printf(out, "%+*.3f", TIME_WIDTH, change_in_ms(row->old_cost.self, row->cost.self));
    add_milliseconds(out, row->cost.self, TIME_WIDTH);
    buffer_printf(out, "%+*.3f", TIME_WIDTH, change_in_ms(row->old_cost.total, row->cost.total));
    add_milliseconds(out, row->cost.total, TIME_WIDTH);
    buffer_printf(out, " %+9" PRId64 " %9" PRIu64 "  ", (int64_t)(row->cost.calls - row->old_cost.calls),
                  row->cost.calls);
    add_method(out, row->method);
    if (!row->cost.calls || !row->old_cost.calls)
        buffer_add_text(out, row->cost.calls ? "  [new]" : "  [gone]");
    buffer_add_byte(out, '\n');
}

static void add_json_row(struct buffer *out, const struct row *row) {
    json_open(out, NULL, '{');
    rows_add_json_name(out, row);
    json_open(out, "old", '{');
    rows_add_json_cost(out, row->old_cost);
    json_close(out, '}');
    json_open(out, "new", '{');
    rows_add_json_cost(out, row->cost);
    buffer_add_text(out, "}}");
}

static bool add_rows(struct trace_job *job, const row_list *rows) {
    const char *clock = clock_name(job->input.selection.clock);
    if (job->arguments->is_json)
        buffer_printf(&job->out, "{\"clock\":\"%s\",\"verified\":%s,\"methods\":[", clock,
                      job_has_unverified_names(job) ? "false" : "true");
    else
        buffer_printf(&job->out, "Changes in %s time, each beside the new figure%s\n%*s%*s%*s%*s %9s %9s  method\n",
                      clock, job_doubt(job), TIME_WIDTH, "change", TIME_WIDTH, "self ms", TIME_WIDTH, "change",
                      TIME_WIDTH, "total ms", "change", "calls");
    for (size_t i = 0; i < rows->count; i++) {
        (job->arguments->is_json ? add_json_row : add_text_row)(&job->out, &rows->items[i]);
        if (!job_drain(job))
            return false;
    }
    if (job->arguments->is_json)
        buffer_add_text(&job->out, "]}\n");
    return true;
}

/* Without --clock, takes one that both traces have. */
static bool agree_on_clock(struct trace_job *job) {
    if (job->input.selection.clock == job->old_input.selection.clock)
        return true;
    job->input.selection.clock = job->old_input.selection.clock = TRACE_CPU;
    return (job->input.trace.has_clock[TRACE_CPU] && job->old_input.trace.has_clock[TRACE_CPU]) ||
           fail(&job->error, UNSTACK_INVALID, "%s and %s have no clock in common", job->old_input.trace.path,
                job->input.trace.path);
}

bool trace_diff(struct trace_job *job) {
    row_list rows = {0};
    bool is_ok = agree_on_clock(job) && add_methods(&rows, &job->old_input);
    for (size_t i = 0; i < rows.count; i++)
        rows.items[i] = (struct row){.method = rows.items[i].method, .old_cost = rows.items[i].cost};
    is_ok = is_ok && add_methods(&rows, &job->input);
    pair_rows(&rows);
    size_t all = rows.count;
    rows_rank(&rows, job->arguments);
    is_ok = is_ok && add_rows(job, &rows) && rows_tell_limit(job, all);
    free(rows.items);
    return is_ok;
}
