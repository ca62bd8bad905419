#include "input/text/rule_index.h"

#include "base/scan.h"

enum { SET_BITS = 64 };

/* A rule whose text is shorter than `place` matches any byte there. */
static void add_to_sets(uint64_t sets[256], struct slice text, size_t place, uint64_t bit) {
    if (place < text.size) {
        sets[(uint8_t)text.data[place]] |= bit;
        return;
    }
    for (size_t byte = 0; byte < 256; byte++)
        sets[byte] |= bit;
}

static bool add_rule(struct rule_index *index, const struct line_rule *rule) {
    uint64_t bit = UINT64_C(1) << index->rules.count % SET_BITS;
    if (!rule->is_anywhere)
        add_to_sets(index->at_start, slice_of(rule->text), 0, bit);
    for (size_t place = 0; rule->is_anywhere && place < INDEXED_BYTES; place++)
        add_to_sets(index->anywhere[place], slice_of(rule->text), place, bit);
    return ARRAY_PUSH(&index->rules, rule);
}

bool rule_index_build(struct rule_index *index) {
    for (const struct layout_family *const *family = layout_families; *family; family++)
        for (const struct line_rule *rule = (*family)->rules; rule && rule->text; rule++)
            if (!add_rule(index, rule))
                return false;
    return true;
}

/* A text shorter than INDEXED_BYTES is missed at the very end of a message, where it would have no value. */
static uint64_t candidates_of(const struct rule_index *index, struct slice message) {
    const uint8_t *bytes = (const uint8_t *)message.data;
    uint64_t found = index->at_start[(uint8_t)scan_peek(message)];
    for (size_t i = 0; i + INDEXED_BYTES <= message.size; i++)
        found |= index->anywhere[0][bytes[i]] & index->anywhere[1][bytes[i + 1]] & index->anywhere[2][bytes[i + 2]] &
                 index->anywhere[3][bytes[i + 3]];
    return found;
}

static bool rule_fits(const struct line_rule *rule, struct slice message, struct slice *value) {
    if (!rule->is_anywhere && rule->text[0] && rule->text[0] != scan_peek(message))
        return false;
    *value = slice_from(message, rule->is_anywhere ? slice_find(message, rule->text) : 0);
    if (!scan_text(value, rule->text))
        return false;
    scan_blanks(value);
    return !rule->applies || rule->applies(*value);
}

const struct line_rule *rule_index_find(const struct rule_index *index, struct slice message, struct slice *value) {
    uint64_t candidates = candidates_of(index, message);
    for (size_t first = 0; first < index->rules.count; first += SET_BITS) {
        for (uint64_t left = candidates; left; left &= left - 1) {
            size_t at = first + (size_t)__builtin_ctzll(left);
            if (at < index->rules.count && rule_fits(index->rules.items[at], message, value))
                return index->rules.items[at];
        }
    }
    return NULL;
}

void rule_index_free(struct rule_index *index) {
    free((void *)index->rules.items);
}
