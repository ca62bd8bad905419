/* The figures that the text, the HTML and the graph share, and their orders. */
#include "profile/dmtracedump/dmtracedump.h"
#include "profile/tree.h"

/* The profile's methods are these, then the trace's. Those that the trace does not name all count as UNKNOWN. */
enum { TOPLEVEL, UNKNOWN, FIRST_NAMED };

struct profile_builder {
    struct profile *profile;
    const struct trace *trace;
    struct call_tree tree;
    uint32_t *open;                                                             /* by method: its calls on the path */
    struct id_map caller_links[RECURSION_KINDS], callee_links[RECURSION_KINDS]; /* a pair's place in its list, plus 1 */
};

static struct slice inert(struct arena *arena, struct buffer *scratch, struct slice text) {
    scratch->size = 0;
    buffer_add_inert(scratch, text);
    arena->failed |= scratch->failed;
    return arena_copy(arena, buffer_slice(scratch));
}

static void name_methods(struct profile *profile, const struct trace *trace) {
    struct buffer scratch = {0};
    profile->methods[TOPLEVEL] = (struct profile_method){.full_name.class_name = slice_of("(toplevel)")};
    profile->methods[UNKNOWN] = (struct profile_method){.full_name.class_name = slice_of("(unknown)")};
    for (size_t i = 0; i < trace->methods.count; i++) {
        struct method_name raw = method_name_of(&trace->methods.items[i]);
        profile->methods[FIRST_NAMED + i] = (struct profile_method){
            .id = trace->methods.items[i].id,
            .full_name.class_name = inert(&profile->arena, &scratch, raw.class_name),
            .full_name.name = inert(&profile->arena, &scratch, raw.name),
            .full_name.signature = inert(&profile->arena, &scratch, raw.signature),
        };
    }
    buffer_free(&scratch);
}

/* Sums, in nanoseconds */

static uint32_t method_at(const struct profile_builder *builder, const struct tree_node *node) {
    if ((size_t)(node - builder->tree.nodes.items) < builder->tree.thread_count)
        return TOPLEVEL;
    return builder->trace->methods.items[node->method].fields.size ? FIRST_NAMED + node->method : UNKNOWN;
}

static bool link_to(struct profile *profile, link_list *links, struct id_map *places, uint32_t from, uint32_t to,
                    const struct cost *cost) {
    uint64_t pair = id_pair(from, to);
    size_t place = id_map_get(places, pair);
    if (!place) {
        place = links->count + 1;
        if (!ARENA_PUSH(&profile->arena, links, (struct profile_link){.other = &profile->methods[to]}) ||
            !id_map_put(places, pair, (uint32_t)place))
            return false;
    }
    links->items[place - 1].calls += cost->calls;
    links->items[place - 1].time += cost->total;
    return true;
}

static void charge(struct profile_method *method, enum recursion kind, const struct cost *cost) {
    method->calls[kind] += cost->calls;
    method->exclusive += cost->self;
    if (kind == OUTERMOST) {
        method->inclusive += cost->total;
        method->outermost_exclusive += cost->self;
    }
}

static bool visit(void *context, const struct tree_node *node, bool is_leaving) {
    struct profile_builder *builder = context;
    struct profile *profile = builder->profile;
    uint32_t callee = method_at(builder, node), caller = method_at(builder, &builder->tree.nodes.items[node->parent]);
    if (is_leaving) {
        builder->open[callee]--;
        return true;
    }
    enum recursion outer = builder->open[caller] > 1 ? RECURSIVE : OUTERMOST;
    enum recursion inner = builder->open[callee]++ ? RECURSIVE : OUTERMOST;
    charge(&profile->methods[callee], inner, &node->cost);
    return link_to(profile, &profile->methods[caller].callees[outer], &builder->callee_links[outer], caller, callee,
                   &node->cost) &&
           link_to(profile, &profile->methods[callee].callers[inner], &builder->caller_links[inner], callee, caller,
                   &node->cost);
}

static bool sum_threads(struct profile_builder *builder, enum trace_clock clock) {
    for (size_t i = 0; i < builder->tree.thread_count; i++) {
        const struct trace_thread *thread = &builder->trace->threads.items[i];
        uint64_t span = thread->last[clock] - thread->first[clock];
        struct cost cost = {.total = span, .self = span - builder->tree.nodes.items[i].cost.total};
        charge(&builder->profile->methods[TOPLEVEL], OUTERMOST, &cost);
        if (!tree_walk(&builder->tree, i, visit, builder))
            return false;
    }
    return true;
}

static bool sum_calls(struct profile *profile, const struct selection *selection, size_t count) {
    struct profile_builder builder = {
        .profile = profile, .trace = selection->trace, .open = calloc(count, sizeof(uint32_t))};
    bool is_ok = builder.open && tree_build(&builder.tree, selection) && sum_threads(&builder, selection->clock);
    for (size_t kind = 0; kind < RECURSION_KINDS; kind++) {
        id_map_free(&builder.caller_links[kind]);
        id_map_free(&builder.callee_links[kind]);
    }
    tree_free(&builder.tree);
    free(builder.open);
    return is_ok;
}

/* Orders */

static int compare_names(const struct profile_method *a, const struct profile_method *b) {
    int order = compare_method_names(a->full_name, b->full_name);
    return order ? order : COMPARE(a->id, b->id);
}

static int by_time(const void *left, const void *right) {
    const struct profile_link *a = left, *b = right;
    return a->time != b->time ? COMPARE(b->time, a->time) : compare_names(a->other, b->other);
}

static int by_inclusive(const void *left, const void *right) {
    const struct profile_method *a = *(struct profile_method *const *)left, *b = *(struct profile_method *const *)right;
    return a->inclusive != b->inclusive ? COMPARE(b->inclusive, a->inclusive) : compare_names(a, b);
}

static int by_exclusive(const void *left, const void *right) {
    const struct profile_method *a = *(struct profile_method *const *)left, *b = *(struct profile_method *const *)right;
    return a->exclusive != b->exclusive ? COMPARE(b->exclusive, a->exclusive) : compare_names(a, b);
}

static struct slice group_name(const struct profile_method *method, enum grouping grouping) {
    return grouping == BY_CLASS ? method->full_name.class_name : method->full_name.name;
}

static int compare_members(const void *left, const void *right, enum grouping grouping) {
    int order = slice_compare(group_name(*(struct profile_method *const *)left, grouping),
                              group_name(*(struct profile_method *const *)right, grouping));
    return order ? order : by_exclusive(left, right);
}

static int by_class(const void *left, const void *right) {
    return compare_members(left, right, BY_CLASS);
}

static int by_name(const void *left, const void *right) {
    return compare_members(left, right, BY_NAME);
}

/* Ties go by the class of the first member, even between groups of one name, as in dmtracedump. */
static int by_group_time(const void *left, const void *right) {
    const struct profile_group *a = left, *b = right;
    int order = COMPARE(b->exclusive, a->exclusive);
    order = order ? order : slice_compare(a->members[0]->full_name.class_name, b->members[0]->full_name.class_name);
    return order ? order : COMPARE(a->members[0]->id, b->members[0]->id);
}

static void finish_links(link_list *links) {
    for (size_t i = 0; i < links->count; i++)
        links->items[i].time = microseconds(links->items[i].time);
    ARRAY_SORT(links, by_time);
}

static void finish_method(struct profile_method *method) {
    method->inclusive = microseconds(method->inclusive);
    method->exclusive = microseconds(method->exclusive);
    method->outermost_exclusive = microseconds(method->outermost_exclusive);
    for (size_t kind = 0; kind < RECURSION_KINDS; kind++) {
        finish_links(&method->callers[kind]);
        finish_links(&method->callees[kind]);
    }
}

/* The `profile->count` methods that have a name, of the `all` there are. NULL when out of memory. */
static struct profile_method **sorted(struct profile *profile, size_t all, int (*compare)(const void *, const void *)) {
    struct profile_method **list = arena_alloc(&profile->arena, all, sizeof(struct profile_method *));
    if (!list)
        return NULL;
    profile->count = 0;
    for (size_t i = 0; i < all; i++)
        if (profile->methods[i].full_name.class_name.size)
            list[profile->count++] = &profile->methods[i];
    qsort(list, profile->count, sizeof(struct profile_method *), compare);
    return list;
}

static struct profile_group group_at(struct profile_method **members, size_t most, enum grouping grouping) {
    struct profile_group group = {.name = group_name(members[0], grouping), .members = members};
    for (; group.count < most && slice_equal(group.name, group_name(members[group.count], grouping)); group.count++) {
        group.exclusive += members[group.count]->exclusive;
        for (size_t kind = 0; kind < RECURSION_KINDS; kind++)
            group.calls[kind] += members[group.count]->calls[kind];
    }
    return group;
}

static void make_groups(struct profile *profile, size_t all, enum grouping grouping) {
    struct profile_method **list = sorted(profile, all, grouping == BY_CLASS ? by_class : by_name);
    for (size_t at = 0; list && at < profile->count;) {
        struct profile_group group = group_at(list + at, profile->count - at, grouping);
        if (group.exclusive && list[at]->full_name.name.size)
            (void)ARENA_PUSH(&profile->arena, &profile->groups[grouping], group);
        at += group.count;
    }
    ARRAY_SORT(&profile->groups[grouping], by_group_time);
}

bool profile_build(struct profile *profile, const struct selection *selection) {
    const size_t all = FIRST_NAMED + selection->trace->methods.count;
    *profile = (struct profile){.path = selection->trace->path};
    profile->methods = arena_alloc(&profile->arena, all, sizeof *profile->methods);
    if (!profile->methods)
        return false;
    name_methods(profile, selection->trace);
    if (!sum_calls(profile, selection, all))
        return false;
    for (size_t i = 0; i < all; i++)
        finish_method(&profile->methods[i]);
    profile->total = profile->methods[TOPLEVEL].inclusive;
    profile->by_exclusive = sorted(profile, all, by_exclusive);
    profile->by_inclusive = sorted(profile, all, by_inclusive);
    for (size_t i = 0; profile->by_inclusive && i < profile->count; i++)
        profile->by_inclusive[i]->rank = i;
    make_groups(profile, all, BY_CLASS);
    make_groups(profile, all, BY_NAME);
    return !profile->arena.failed;
}
