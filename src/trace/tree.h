/* Calls merged by their path from the thread, and the sums that come from that. */
#ifndef TRACE_TREE_H
#define TRACE_TREE_H

#include "trace/sums.h"

struct tree_node {
    uint32_t method;
    uint32_t parent, first_child, next_sibling; /* 0 for none, which is no node's child or sibling */
    struct cost cost;
};

/* The first nodes stand for the trace's threads, by index, and have no method. */
struct call_tree {
    ARRAY_OF(struct tree_node) nodes;
    size_t thread_count;
};

/* False when out of memory. Free the tree either way. */
bool tree_build(struct call_tree *tree, const struct selection *selection);
void tree_free(struct call_tree *tree);

/* Visits the nodes beneath a thread's, each on the way down and on the way up. False if the visitor stops it. */
typedef bool node_visitor(void *context, const struct tree_node *node, bool is_leaving);
bool tree_walk(const struct call_tree *tree, size_t thread, node_visitor *visit, void *context);

enum tally_kind { TALLY_METHODS, TALLY_CALLERS, TALLY_CALLEES };

/*
 * Costs by method, for the caller to free(), or NULL. For callers and callees, these are the costs of the calls to or
 * from the method `chosen`. Under recursion a moment counts once towards each total.
 */
struct cost *tree_tally(const struct call_tree *tree, size_t method_count, enum tally_kind kind, uint32_t chosen);

#endif
