#include "profile/views/rows.h"

#include "formats/json/writer.h"

bool rows_add(row_list *rows, const struct trace *trace, struct cost *costs) {
    bool is_ok = costs != NULL;
    for (uint32_t i = 0; is_ok && i < trace->methods.count; i++)
        is_ok = !costs[i].calls ||
                ARRAY_PUSH(rows, (struct method_row){.method = &trace->methods.items[i], .index = i, .cost = costs[i]});
    free(costs);
    return is_ok;
}

int rows_compare_names(const void *a, const void *b) {
    const struct trace_method *left = ((const struct method_row *)a)->method;
    const struct trace_method *right = ((const struct method_row *)b)->method;
    int order = slice_compare(left->name, right->name);
    return order ? order : slice_compare(left->signature, right->signature);
}

static int compare_weights(const void *a, const void *b) {
    int order = COMPARE(((const struct method_row *)b)->weight, ((const struct method_row *)a)->weight);
    return order ? order : rows_compare_names(a, b);
}

static uint64_t figure_of(struct cost cost, enum sort_key key) {
    const uint64_t figures[] = {[SORT_SELF] = cost.self, [SORT_TOTAL] = cost.total, [SORT_CALLS] = cost.calls};
    return figures[key];
}

static int compare_descending(const void *a, const void *b) {
    return COMPARE(*(const uint64_t *)b, *(const uint64_t *)a);
}

/* A row that would miss the ranking of a sample misses the whole one too, and need not be sorted. */
static void drop_light_rows(row_list *rows, size_t limit) {
    enum { SAMPLE = 1024 };
    uint64_t weights[SAMPLE];
    if (rows->count <= SAMPLE || limit > SAMPLE)
        return;
    for (size_t i = 0; i < SAMPLE; i++)
        weights[i] = rows->items[i].weight;
    qsort(weights, SAMPLE, sizeof *weights, compare_descending);
    size_t kept = 0;
    for (size_t i = 0; i < rows->count; i++)
        if (rows->items[i].weight >= weights[limit - 1])
            rows->items[kept++] = rows->items[i];
    rows->count = kept;
}

void rows_rank(row_list *rows, const struct trace_arguments *arguments) {
    for (size_t i = 0; i < rows->count; i++) {
        uint64_t now = figure_of(rows->items[i].cost, arguments->sort);
        uint64_t before = figure_of(rows->items[i].old_cost, arguments->sort);
        rows->items[i].weight = now > before ? now - before : before - now;
    }
    if (arguments->limit)
        drop_light_rows(rows, (size_t)arguments->limit);
    ARRAY_SORT(rows, compare_weights);
    if (arguments->limit && rows->count > arguments->limit)
        rows->count = (size_t)arguments->limit;
}

bool rows_remark_on_limit(struct trace_view *view, size_t all) {
    uint64_t limit = view->arguments->limit;
    if (!view_flush(view))
        return false;
    if (limit && all > limit)
        sink_remark(&view->sink, "these are %zu of %zu methods; --limit 0 lists all", (size_t)limit, all);
    return true;
}

void rows_add_json_name(struct buffer *out, const struct method_row *row) {
    json_string(out, "name", row->method->name);
    json_string(out, "signature", row->method->signature);
}

void rows_add_json_cost(struct buffer *out, struct cost cost) {
    json_number(out, "calls", cost.calls);
    json_number(out, "self_us", microseconds(cost.self));
    json_number(out, "total_us", microseconds(cost.total));
}
