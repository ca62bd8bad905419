/*
 * Finds a line's rule. Nearly every line of a logcat has none, so one pass over the line first picks the few rules
 * whose first bytes occur in it, and only those are tried.
 */
#ifndef INPUT_TEXT_RULE_INDEX_H
#define INPUT_TEXT_RULE_INDEX_H

#include "input/text/layout.h"

enum { INDEXED_BYTES = 4 };

/* Rule n has bit n % 64 in each set. Rules that share a bit are all tried, which costs time but no match. */
struct rule_index {
    ARRAY_OF(const struct line_rule *) rules;
    uint64_t at_start[256];                /* the rules that a message with this first byte may start with */
    uint64_t anywhere[INDEXED_BYTES][256]; /* the `is_anywhere` rules that have this byte at this place */
};

/* Fills a zeroed index. False when memory ran out. */
bool rule_index_build(struct rule_index *index);

/* The rule for a message that is no frame, or NULL. */
const struct line_rule *rule_index_find(const struct rule_index *index, struct slice message, struct slice *value);

void rule_index_free(struct rule_index *index);

#endif
