/* -d: two profiles side by side, as HTML. */
#include "cli/compat/dmtracedump.h"

#include <inttypes.h>

enum measure { EXCLUSIVE, INCLUSIVE, MEASURES };
enum { RUNS = 2 };

/* A method in both runs. IDs differ between runs, so it is known by its name. */
struct pairing {
    struct spelling spelling;
    uint64_t calls[RUNS], times[MEASURES][RUNS];
    uint64_t weight; /* in the table being written; 0 leaves it out */
};

typedef ARRAY_OF(struct pairing) pairing_list;

static int by_name(const void *left, const void *right) {
    const struct spelling *a = &((const struct pairing *)left)->spelling,
                          *b = &((const struct pairing *)right)->spelling;
    int order = slice_compare(a->class_name, b->class_name);
    order = order ? order : slice_compare(a->name, b->name);
    return order ? order : slice_compare(a->signature, b->signature);
}

static int by_weight(const void *left, const void *right) {
    int order = larger_first(((const struct pairing *)left)->weight, ((const struct pairing *)right)->weight);
    return order ? order : by_name(left, right);
}

/* The source file is left out: R8 puts an ID of the build there. */
static bool list_run(pairing_list *list, const struct profile *profile, size_t run) {
    for (size_t i = 0; i < profile->count; i++) {
        const struct profile_method *method = profile->by_inclusive[i];
        struct pairing pairing = {.spelling = method->spelling};
        pairing.spelling.signature = slice_before(method->spelling.signature, "\t");
        pairing.calls[run] = all_calls(method->calls);
        pairing.times[EXCLUSIVE][run] = method->exclusive;
        pairing.times[INCLUSIVE][run] = method->inclusive;
        if (pairing.calls[run] && !ARRAY_PUSH(list, pairing))
            return false;
    }
    return true;
}

static void absorb(struct pairing *into, const struct pairing *from) {
    for (size_t run = 0; run < RUNS; run++) {
        into->calls[run] += from->calls[run];
        for (size_t measure = 0; measure < MEASURES; measure++)
            into->times[measure][run] += from->times[measure][run];
    }
}

static void merge_namesakes(pairing_list *list) {
    size_t kept = 0;
    ARRAY_SORT(list, by_name);
    for (size_t i = 0; i < list->count; i++) {
        if (kept && by_name(&list->items[kept - 1], &list->items[i]) == 0)
            absorb(&list->items[kept - 1], &list->items[i]);
        else
            list->items[kept++] = list->items[i];
    }
    list->count = kept;
}

static void end_with_method(struct buffer *out, const struct pairing *pairing) {
    buffer_add_text(out, "<td>");
    html_add_spelling(out, pairing->spelling);
    buffer_add_text(out, "</td></tr>\n");
}

static uint64_t distance(const uint64_t times[RUNS]) {
    return times[0] > times[1] ? times[0] - times[1] : times[1] - times[0];
}

static void add_change(struct buffer *out, const struct pairing *pairing, enum measure measure) {
    const uint64_t *times = pairing->times[measure];
    char sign = times[1] < times[0] ? '-' : '+';
    buffer_add_text(out, "<tr>");
    html_add_number(out, times[0]);
    html_add_number(out, times[1]);
    buffer_printf(out, "<td>%c%" PRIu64 "</td><td>", sign, distance(times));
    if (times[0])
        buffer_printf(out, "%c%.1f", sign, percent(distance(times), times[0]));
    buffer_add_text(out, "</td>");
    html_add_number(out, pairing->calls[0]);
    html_add_number(out, pairing->calls[1]);
    end_with_method(out, pairing);
}

static void add_changes(struct buffer *out, pairing_list *list, enum measure measure) {
    static const char *const columns[] = {"Run 1 µs",    "Run 2 µs",    "Change µs", "Change %",
                                          "Run 1 calls", "Run 2 calls", "Method",    NULL};
    const char *id = measure == EXCLUSIVE ? "exclusive" : "inclusive";
    for (size_t i = 0; i < list->count; i++) {
        struct pairing *pairing = &list->items[i];
        pairing->weight = pairing->calls[0] && pairing->calls[1] ? 1 + distance(pairing->times[measure]) : 0;
    }
    ARRAY_SORT(list, by_weight);
    buffer_printf(out, "<h2 id=\"%s\">Change in %s time</h2>\n", id, id);
    html_start_table(out, columns, id);
    for (size_t i = 0; i < list->count && list->items[i].weight; i++)
        add_change(out, &list->items[i], measure);
    buffer_add_text(out, "</table>\n");
}

static void add_unpaired(struct buffer *out, pairing_list *list, size_t run) {
    static const char *const columns[] = {"Exclusive µs", "Inclusive µs", "Calls", "Method", NULL};
    const char *id = run ? "only-2" : "only-1";
    for (size_t i = 0; i < list->count; i++)
        list->items[i].weight = list->items[i].calls[1 - run] ? 0 : 1 + list->items[i].times[INCLUSIVE][run];
    ARRAY_SORT(list, by_weight);
    buffer_printf(out, "<h2 id=\"%s\">Only in run %zu</h2>\n", id, run + 1);
    html_start_table(out, columns, id);
    for (size_t i = 0; i < list->count && list->items[i].weight; i++) {
        buffer_add_text(out, "<tr>");
        html_add_number(out, list->items[i].times[EXCLUSIVE][run]);
        html_add_number(out, list->items[i].times[INCLUSIVE][run]);
        html_add_number(out, list->items[i].calls[run]);
        end_with_method(out, &list->items[i]);
    }
    buffer_add_text(out, "</table>\n");
}

static void add_run(struct buffer *out, const struct profile *profile, size_t run) {
    buffer_printf(out, "<p>Run %zu: ", run + 1);
    html_add_text(out, slice_of(profile->path));
    buffer_printf(out, ", %" PRIu64 " µs</p>\n", profile->total);
}

bool write_html_difference(struct trace_job *job, const struct profile *first, const struct profile *second,
                           const char *scripts) {
    pairing_list list = {0};
    bool is_listed = list_run(&list, first, 0) && list_run(&list, second, 1);
    if (is_listed) {
        merge_namesakes(&list);
        html_start_page(&job->out, "Two method profiles compared", scripts);
        add_run(&job->out, first, 0);
        add_run(&job->out, second, 1);
        add_changes(&job->out, &list, EXCLUSIVE);
        add_changes(&job->out, &list, INCLUSIVE);
        add_unpaired(&job->out, &list, 0);
        add_unpaired(&job->out, &list, 1);
        buffer_add_text(&job->out, "</body>\n</html>\n");
    }
    free(list.items);
    return is_listed;
}
