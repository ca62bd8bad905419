/* -h: the profile as one page, in which each method's name leads to its callers and callees. */
#include "profile/dmtracedump/dmtracedump.h"

#include <inttypes.h>

static void add_share(struct buffer *out, uint64_t part, uint64_t whole) {
    buffer_printf(out, "<td>%.1f</td>", percent(part, whole));
}

static void end_with_method(struct buffer *out, const struct profile_method *method) {
    buffer_printf(out, "<td class=\"name\"><a href=\"#m%zu\">[%zu]</a> ", method->rank, method->rank);
    html_add_method_name(out, method->full_name);
    buffer_add_text(out, "</td></tr>\n");
}

static bool is_in_profile(const struct profile_method *method) {
    return method->inclusive || all_calls(method->calls) || method->callees[OUTERMOST].count;
}

static void add_methods(struct buffer *out, struct profile_method *const *methods, size_t count, uint64_t total,
                        const char *id) {
    static const char *const columns[] = {"Exclusive µs", "%",         "Sum %",  "Inclusive µs",
                                          "Calls",        "Recursive", "Method", NULL};
    html_start_table(out, columns, id);
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i++) {
        if (!is_in_profile(methods[i]))
            continue;
        sum += methods[i]->exclusive;
        buffer_add_text(out, "<tr>");
        html_add_number(out, methods[i]->exclusive);
        add_share(out, methods[i]->exclusive, total);
        add_share(out, sum, total);
        html_add_number(out, methods[i]->inclusive);
        html_add_number(out, methods[i]->calls[OUTERMOST]);
        html_add_number(out, methods[i]->calls[RECURSIVE]);
        end_with_method(out, methods[i]);
    }
    buffer_add_text(out, "</table>\n");
}

static void add_links(struct buffer *out, const struct profile_method *method, const link_list *lists) {
    const bool are_callers = lists == method->callers;
    for (size_t kind = 0; kind < RECURSION_KINDS; kind++)
        for (size_t i = 0; i < lists[kind].count; i++) {
            const struct profile_link *link = &lists[kind].items[i];
            buffer_printf(out, "<tr><td>%s%s</td>", are_callers ? "caller" : "callee",
                          kind == RECURSIVE ? " in recursion" : "");
            html_add_number(out, link->time);
            if (kind == OUTERMOST)
                add_share(out, link->time, method->inclusive);
            else
                buffer_add_text(out, "<td></td>");
            buffer_printf(out, "<td>%" PRIu64 "/%" PRIu64 "</td>", link->calls,
                          all_calls((are_callers ? method : link->other)->calls));
            end_with_method(out, link->other);
        }
}

static void add_callers_callees(struct buffer *out, const struct profile_method *method, uint64_t total) {
    static const char *const columns[] = {"", "µs", "%", "Calls", "Method", NULL};
    buffer_printf(out, "<h3 id=\"m%zu\">[%zu] ", method->rank, method->rank);
    html_add_method_name(out, method->full_name);
    buffer_printf(out, "</h3>\n<p>%" PRIu64 " µs, %.1f%% of all; %" PRIu64 "+%" PRIu64 " calls</p>\n",
                  method->inclusive, percent(method->inclusive, total), method->calls[OUTERMOST],
                  method->calls[RECURSIVE]);
    html_start_table(out, columns, NULL);
    add_links(out, method, method->callers);
    buffer_add_text(out, "<tr><td>itself</td>");
    html_add_number(out, method->outermost_exclusive);
    add_share(out, method->outermost_exclusive, method->inclusive);
    buffer_add_text(out, "<td></td><td></td></tr>\n");
    add_links(out, method, method->callees);
    buffer_add_text(out, "</table>\n");
}

static bool add_inclusive(struct trace_view *view, const struct profile *profile) {
    buffer_add_text(&view->out, "<h2 id=\"inclusive\">Inclusive time, with callers and callees</h2>\n");
    for (size_t i = 0; i < profile->count; i++) {
        if (is_in_profile(profile->by_inclusive[i]))
            add_callers_callees(&view->out, profile->by_inclusive[i], profile->total);
        if (!view_drain(view))
            return false;
    }
    return true;
}

static bool add_groups(struct trace_view *view, const struct profile *profile, enum grouping grouping) {
    buffer_add_text(&view->out, grouping == BY_CLASS ? "<h2 id=\"class\">Exclusive time by class</h2>\n"
                                                     : "<h2 id=\"method\">Exclusive time by method name</h2>\n");
    for (size_t i = 0; i < profile->groups[grouping].count; i++) {
        const struct profile_group *group = &profile->groups[grouping].items[i];
        buffer_printf(&view->out, "<details><summary>%" PRIu64 " µs, %.1f%%: ", group->exclusive,
                      percent(group->exclusive, profile->total));
        html_text(&view->out, group->name);
        buffer_add_text(&view->out, "</summary>\n");
        add_methods(&view->out, group->members, group->count, group->exclusive, NULL);
        buffer_add_text(&view->out, "</details>\n");
        if (!view_drain(view))
            return false;
    }
    return true;
}

bool write_html_profile(struct trace_view *view, const struct profile *profile, const char *script_prefix) {
    struct buffer *out = &view->out;
    html_start_page(out, "Method profile", script_prefix);
    buffer_add_text(out, "<p>");
    html_text(out, slice_of(profile->path));
    buffer_printf(out, ": %" PRIu64 " µs of %s time</p>\n", profile->total, clock_name(view->input.selection.clock));
    buffer_add_text(out,
                    "<p id=\"contents\"><a href=\"#exclusive\">Exclusive</a> | <a href=\"#inclusive\">Inclusive</a> | "
                    "<a href=\"#class\">By class</a> | <a href=\"#method\">By method name</a></p>\n"
                    "<h2 id=\"exclusive\">Exclusive time</h2>\n");
    add_methods(out, profile->by_exclusive, profile->count, profile->total, "exclusive");
    if (!add_inclusive(view, profile) || !add_groups(view, profile, BY_CLASS) || !add_groups(view, profile, BY_NAME))
        return false;
    buffer_add_text(out, "</body>\n</html>\n");
    return true;
}
