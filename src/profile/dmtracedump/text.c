/* The profile as text. Scripts find its sections by their headings, so those are dmtracedump's. */
#include "profile/dmtracedump/dmtracedump.h"

#include <inttypes.h>
#include <stdio.h>

#define SECTION "\n======================================================================\n"
#define CALLS "%6" PRIu64 "+%-6" PRIu64
#define TIME "%9" PRIu64

struct rank_text {
    char text[24];
};

static struct rank_text rank_of(const struct profile_method *method) {
    struct rank_text rank;
    (void)snprintf(rank.text, sizeof rank.text, "[%zu]", method->rank);
    return rank;
}

static void end_with_name(struct buffer *out, struct method_name full_name) {
    add_method_name(out, full_name);
    buffer_add_byte(out, '\n');
}

static bool add_exclusive(struct trace_view *view, const struct profile *profile) {
    buffer_printf(&view->out,
                  SECTION "Total cycles: %" PRIu64 "\n\n"
                          "Exclusive elapsed times for each method, not including time spent in\n"
                          "children, sorted by exclusive time.\n\n"
                          "    Usecs  self %%  sum %%  Method\n",
                  profile->total);
    uint64_t sum = 0;
    for (size_t i = 0; i < profile->count && profile->by_exclusive[i]->exclusive; i++) {
        const struct profile_method *method = profile->by_exclusive[i];
        sum += method->exclusive;
        buffer_printf(&view->out, TIME "  %6.2f %6.2f  [%zu] ", method->exclusive,
                      percent(method->exclusive, profile->total), percent(sum, profile->total), method->rank);
        end_with_name(&view->out, method->full_name);
    }
    return view_drain(view);
}

/* Recursive calls lie within others, so they have no share of the method's time. */
static void add_links(struct buffer *out, const struct profile_method *method, const link_list *lists) {
    for (size_t kind = 0; kind < RECURSION_KINDS; kind++) {
        if (kind == RECURSIVE && lists[kind].count)
            buffer_printf(out, "%15s+++++++++++++++++++++++++\n", "");
        for (size_t i = 0; i < lists[kind].count; i++) {
            const struct profile_link *link = &lists[kind].items[i];
            const struct profile_method *callee = lists == method->callers ? method : link->other;
            if (kind == OUTERMOST)
                buffer_printf(out, "%20.1f%%", percent(link->time, method->inclusive));
            else
                buffer_printf(out, "%21s", "");
            buffer_printf(out, " %6s %6" PRIu64 "/%-6" PRIu64 " " TIME " ", rank_of(link->other).text, link->calls,
                          all_calls(callee->calls), link->time);
            end_with_name(out, link->other->full_name);
        }
    }
}

static void add_callers_callees(struct buffer *out, const struct profile_method *method, uint64_t total) {
    buffer_add_text(out, "----------------------------------------------------\n");
    add_links(out, method, method->callers);
    buffer_printf(out, "%-6s %5.1f%%%16s" CALLS " " TIME " ", rank_of(method).text, percent(method->inclusive, total),
                  "", method->calls[OUTERMOST], method->calls[RECURSIVE], method->inclusive);
    end_with_name(out, method->full_name);
    buffer_printf(out, "%20.1f%%   excl%15s" TIME "\n", percent(method->outermost_exclusive, method->inclusive), "",
                  method->outermost_exclusive);
    add_links(out, method, method->callees);
}

static bool add_inclusive(struct trace_view *view, const struct profile *profile) {
    buffer_add_text(&view->out, SECTION "\nInclusive elapsed times for each method and its parents and children,\n"
                                        "sorted by inclusive time.\n\n"
                                        "index  %/total %/self  index     calls         usecs name\n");
    for (size_t i = 0; i < profile->count && profile->by_inclusive[i]->inclusive; i++) {
        add_callers_callees(&view->out, profile->by_inclusive[i], profile->total);
        if (!view_drain(view))
            return false;
    }
    return true;
}

static void add_members(struct buffer *out, const struct profile_group *group, enum grouping grouping) {
    uint64_t sum = 0;
    for (size_t i = 0; i < group->count; i++) {
        const struct profile_method *method = group->members[i];
        struct method_name full_name = method->full_name;
        if (grouping == BY_CLASS)
            full_name.class_name = NO_SLICE;
        sum += method->exclusive;
        buffer_printf(out, TIME " " TIME " %7.1f %7.1f " CALLS " [%zu] ", method->exclusive, method->inclusive,
                      percent(method->exclusive, group->exclusive), percent(sum, group->exclusive),
                      method->calls[OUTERMOST], method->calls[RECURSIVE], method->rank);
        end_with_name(out, full_name);
    }
}

static bool add_groups(struct trace_view *view, const struct profile *profile, enum grouping grouping) {
    static const char *const headings[GROUPINGS] = {
        [BY_CLASS] = "class, summed over all the methods\nin the class",
        [BY_NAME] = "method, summed over all the classes\nthat contain a method with the same name",
    };
    buffer_printf(&view->out,
                  SECTION "\nExclusive elapsed time for each %s.\n\n   Cycles %%/total Cumul.%%  Calls+Recur  %s\n",
                  headings[grouping], grouping == BY_CLASS ? "Class" : "Method");
    uint64_t sum = 0;
    for (size_t i = 0; i < profile->groups[grouping].count; i++) {
        const struct profile_group *group = &profile->groups[grouping].items[i];
        sum += group->exclusive;
        buffer_printf(&view->out,
                      "---------------------------------------------\n" TIME " %7.1f %7.1f " CALLS " %.*s\n",
                      group->exclusive, percent(group->exclusive, profile->total), percent(sum, profile->total),
                      group->calls[OUTERMOST], group->calls[RECURSIVE], SLICE_ARG(group->name));
        add_members(&view->out, group, grouping);
        if (!view_drain(view))
            return false;
    }
    return true;
}

bool write_text_profile(struct trace_view *view, const struct profile *profile) {
    return add_exclusive(view, profile) && add_inclusive(view, profile) && add_groups(view, profile, BY_CLASS) &&
           add_groups(view, profile, BY_NAME);
}
