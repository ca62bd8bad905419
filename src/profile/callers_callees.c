#include "profile/callers_callees.h"

struct callers_callees_search {
    struct callers_callees *edges;
    const bool *is_chosen;
    struct call_tree tree;
    struct id_map places[RELATIONS]; /* in a chosen method's list, plus 1, by the pair of methods */
};

/* NULL when out of memory. */
static struct call_edge *edge_of(struct callers_callees_search *search, enum relation relation, uint32_t chosen,
                                 uint32_t other) {
    call_edge_list *list = &search->edges->lists[chosen][relation];
    uint64_t pair = id_pair(chosen, other);
    size_t place = id_map_get(&search->places[relation], pair);
    if (place)
        return &list->items[place - 1];
    bool is_added = ARENA_PUSH(&search->edges->arena, list, (struct call_edge){.method = other}) &&
                    id_map_put(&search->places[relation], pair, (uint32_t)list->count);
    return is_added ? &list->items[list->count - 1] : NULL;
}

static bool charge(struct call_edge *edge, struct cost cost, bool is_leaving) {
    if (edge && is_leaving) {
        edge->open--;
    } else if (edge) {
        cost.total = edge->open++ ? 0 : cost.total;
        edge->cost = cost_sum(edge->cost, cost);
    }
    return edge != NULL;
}

static bool visit(void *context, const struct tree_node *node, bool is_leaving) {
    struct callers_callees_search *search = context;
    if (node->parent < search->tree.thread_count)
        return true;
    uint32_t caller = search->tree.nodes.items[node->parent].method, callee = node->method;
    return (!search->is_chosen[callee] || charge(edge_of(search, CALLERS, callee, caller), node->cost, is_leaving)) &&
           (!search->is_chosen[caller] || charge(edge_of(search, CALLEES, caller, callee), node->cost, is_leaving));
}

bool callers_callees_find(struct callers_callees *edges, const struct selection *selection, const bool *is_chosen) {
    *edges = (struct callers_callees){0};
    edges->lists = arena_alloc(&edges->arena, selection->trace->methods.count + 1, sizeof *edges->lists);
    struct callers_callees_search search = {.edges = edges, .is_chosen = is_chosen};
    bool is_ok = edges->lists && tree_build(&search.tree, selection);
    for (size_t i = 0; is_ok && i < search.tree.thread_count; i++)
        is_ok = tree_walk(&search.tree, i, visit, &search);
    for (size_t i = 0; i < RELATIONS; i++)
        id_map_free(&search.places[i]);
    tree_free(&search.tree);
    return is_ok;
}
