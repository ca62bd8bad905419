/* -d: what changed from one profile, run 1, to another, run 2. */
#include "profile/dmtracedump/dmtracedump.h"

#include <inttypes.h>

enum measure { EXCLUSIVE, INCLUSIVE };
enum { BEFORE, AFTER, RUNS };

/* A method and its namesake in the other run. One of the two may be NULL. */
struct method_pair {
    const struct profile_method *methods[RUNS];
};

typedef ARRAY_OF(struct method_pair) method_pair_list;

struct difference {
    struct buffer *out;
    bool is_html;
    method_pair_list pairs, unpaired[RUNS];
    struct arena arena;
};

/* Pairing. IDs differ between runs, so a method is known by its name. */

/* The source file is left out: R8 puts an ID of the build there. */
static struct method_name name_without_file(const struct profile_method *method) {
    struct method_name full_name = method->full_name;
    full_name.signature = slice_before(full_name.signature, "\t");
    return full_name;
}

static int compare_methods(const struct profile_method *a, const struct profile_method *b) {
    return compare_method_names(name_without_file(a), name_without_file(b));
}

/* A class that was loaded twice has namesakes within a run. They pair up in the order of their times. */
static int by_name(const void *left, const void *right) {
    const struct profile_method *a = *(struct profile_method *const *)left, *b = *(struct profile_method *const *)right;
    int order = compare_methods(a, b);
    return order ? order : COMPARE(a->rank, b->rank);
}

/* The list ends in NULL. */
static struct profile_method **sorted_by_name(struct arena *arena, const struct profile *profile) {
    struct profile_method **list = arena_alloc(arena, profile->count + 1, sizeof(struct profile_method *));
    if (list) {
        memcpy(list, profile->by_inclusive, profile->count * sizeof(struct profile_method *));
        qsort(list, profile->count, sizeof(struct profile_method *), by_name);
    }
    return list;
}

static bool pair_methods(struct difference *difference, const struct profile *before, const struct profile *after) {
    struct profile_method **earlier = sorted_by_name(&difference->arena, before);
    struct profile_method **later = sorted_by_name(&difference->arena, after);
    while (earlier && later && (*earlier || *later)) {
        int order = !*earlier ? 1 : !*later ? -1 : compare_methods(*earlier, *later);
        struct method_pair pair = {0};
        if (order <= 0)
            pair.methods[BEFORE] = *earlier++;
        if (order >= 0)
            pair.methods[AFTER] = *later++;
        method_pair_list *list = order ? &difference->unpaired[order < 0 ? BEFORE : AFTER] : &difference->pairs;
        (void)ARENA_PUSH(&difference->arena, list, pair);
    }
    return !difference->arena.failed;
}

/* Orders */

static const struct profile_method *first_method(const struct method_pair *pair) {
    return pair->methods[pair->methods[BEFORE] ? BEFORE : AFTER];
}

static uint64_t time_of(const struct profile_method *method, enum measure measure) {
    return measure == EXCLUSIVE ? method->exclusive : method->inclusive;
}

static int64_t growth(const struct method_pair *pair, enum measure measure) {
    return (int64_t)(time_of(pair->methods[AFTER], measure) - time_of(pair->methods[BEFORE], measure));
}

static int by_rank(const void *left, const void *right) {
    return COMPARE(first_method(left)->rank, first_method(right)->rank);
}

static int by_exclusive_growth(const void *left, const void *right) {
    int order = COMPARE(growth(right, EXCLUSIVE), growth(left, EXCLUSIVE));
    return order ? order : by_rank(left, right);
}

static int by_inclusive_growth(const void *left, const void *right) {
    int order = COMPARE(growth(right, INCLUSIVE), growth(left, INCLUSIVE));
    return order ? order : by_exclusive_growth(left, right);
}

/* Rows. As text they are dmtracedump's, which has no headings and puts a pair's calls on lines of their own. */

static void start_row(const struct difference *difference, const struct profile_method *method) {
    if (!difference->is_html) {
        add_qualified_name(difference->out, method->full_name);
        return;
    }
    buffer_add_text(difference->out, "<tr><td class=\"name\">");
    html_add_method_name(difference->out, name_without_file(method));
    buffer_add_text(difference->out, "</td>");
}

/* `separator` goes before it in text. */
static void add_cell(const struct difference *difference, char separator, uint64_t number) {
    if (difference->is_html)
        html_add_number(difference->out, number);
    else
        buffer_printf(difference->out, "%c%" PRIu64, separator, number);
}

static void end_row(const struct difference *difference) {
    buffer_add_text(difference->out, difference->is_html ? "</tr>\n" : "\n");
}

static void add_pair(const struct difference *difference, const struct method_pair *pair, enum measure measure) {
    const struct profile_method *before = pair->methods[BEFORE], *after = pair->methods[AFTER];
    start_row(difference, before);
    add_cell(difference, ' ', time_of(before, measure));
    add_cell(difference, ' ', time_of(after, measure));
    buffer_printf(difference->out, difference->is_html ? "<td>%" PRId64 "</td><td>%.2f</td>" : " %" PRId64 " %.2f",
                  growth(pair, measure), percent(time_of(after, measure), time_of(before, measure)));
    add_cell(difference, '\n', before->calls[OUTERMOST]);
    add_cell(difference, '\n', after->calls[OUTERMOST]);
    end_row(difference);
}

static void add_single(const struct difference *difference, const struct profile_method *method) {
    start_row(difference, method);
    add_cell(difference, ' ', method->exclusive);
    add_cell(difference, ' ', method->inclusive);
    add_cell(difference, ' ', method->calls[OUTERMOST]);
    end_row(difference);
}

/* Tables */

static void start_table(const struct difference *difference, const char *id, const char *title,
                        const char *const *columns) {
    if (!difference->is_html)
        return;
    buffer_printf(difference->out, "<h2 id=\"%s\">%s</h2>\n", id, title);
    html_start_table(difference->out, columns, id);
}

static void add_markup(const struct difference *difference, const char *markup) {
    if (difference->is_html)
        buffer_add_text(difference->out, markup);
}

static void add_pairs(struct difference *difference, enum measure measure) {
    static const char *const columns[] = {"Method",     "Run 1 µs",    "Run 2 µs",    "Change µs",
                                          "% of run 1", "Run 1 calls", "Run 2 calls", NULL};
    ARRAY_SORT(&difference->pairs, measure == EXCLUSIVE ? by_exclusive_growth : by_inclusive_growth);
    start_table(difference, measure == EXCLUSIVE ? "exclusive" : "inclusive",
                measure == EXCLUSIVE ? "Exclusive time" : "Inclusive time", columns);
    for (size_t i = 0; i < difference->pairs.count; i++)
        add_pair(difference, &difference->pairs.items[i], measure);
    add_markup(difference, "</table>\n");
}

static void add_unpaired(struct difference *difference, size_t run) {
    static const char *const columns[] = {"Method", "Exclusive µs", "Inclusive µs", "Calls", NULL};
    method_pair_list *list = &difference->unpaired[run];
    ARRAY_SORT(list, by_rank);
    start_table(difference, run == BEFORE ? "only-1" : "only-2", run == BEFORE ? "Only in run 1" : "Only in run 2",
                columns);
    for (size_t i = 0; i < list->count; i++)
        add_single(difference, list->items[i].methods[run]);
    add_markup(difference, "</table>\n");
}

static void add_run(struct buffer *out, const struct profile *profile, size_t run) {
    buffer_printf(out, "<p>Run %zu: ", run + 1);
    html_text(out, slice_of(profile->path));
    buffer_printf(out, ", %" PRIu64 " µs</p>\n", profile->total);
}

bool write_difference(struct trace_view *view, const struct profile *before, const struct profile *after,
                      const struct page_options *page) {
    struct difference difference = {.out = &view->out, .is_html = page->is_html};
    bool is_paired = pair_methods(&difference, before, after);
    if (is_paired && page->is_html) {
        html_start_page(&view->out, "Two method profiles compared", page->script_prefix);
        add_run(&view->out, before, BEFORE);
        add_run(&view->out, after, AFTER);
    }
    if (is_paired) {
        add_pairs(&difference, EXCLUSIVE);
        add_pairs(&difference, INCLUSIVE);
        add_unpaired(&difference, BEFORE);
        add_unpaired(&difference, AFTER);
        add_markup(&difference, "</body>\n</html>\n");
    }
    arena_free(&difference.arena);
    return is_paired;
}
