/* From an offset in a DEX file to the methods whose code lies there. */
#include "formats/dex/classes.h"
#include "formats/dex/code.h"

struct code_ranges {
    const struct dex_code_range *items;
    size_t count;
};

struct code_range_builder {
    const struct dex *dex;
    ARRAY_OF(struct dex_code_range) ranges;
    uint64_t member_bytes;
};

static bool collect_method(struct code_range_builder *collection, uint32_t class_index, struct dex_member method,
                           struct unstack_error *error) {
    struct dex_code code;
    if (!dex_code(collection->dex, method.code_offset, &code, error))
        return false;
    struct dex_code_range range = {code.offset, code.offset + (uint32_t)code.instructions.size, class_index, method};
    return range.start == range.end || ARRAY_PUSH(&collection->ranges, range) || fail_no_memory(error);
}

static bool collect_class(struct code_range_builder *collection, uint32_t index, struct unstack_error *error) {
    struct dex_class definition;
    if (!dex_class(collection->dex, index, &definition, error))
        return false;
    struct dex_members members = dex_members_of(collection->dex, &definition);
    while (dex_next_method(&members))
        if (!collect_method(collection, index, members.current, error))
            return false;
    if (!dex_members_check(&members, error))
        return false;
    /* Classes that all pointed at one long list would make this quadratic. A member's entry is 15 bytes at most. */
    collection->member_bytes += cursor_position(&members.cursor) - definition.members_offset;
    return collection->member_bytes <= 2 * dex_member_table_bytes(collection->dex) ||
           fail(error, UNSTACK_DAMAGED, "the classes' lists of members overlap");
}

static int compare_ranges(const void *first, const void *second) {
    const struct dex_code_range *a = first, *b = second;
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->method.index, b->method.index);
}

static void *build_ranges(void *context, struct unstack_error *error) {
    struct dex *dex = context;
    struct code_range_builder collection = {.dex = dex};
    struct code_ranges *table = LAZY_NEW(&dex->pool, struct code_ranges, error);
    bool ok = table;
    for (uint32_t i = 0; ok && i < dex->tables[DEX_CLASSES].count; i++)
        ok = collect_class(&collection, i, error);
    if (ok) {
        ARRAY_SORT(&collection.ranges, compare_ranges);
        table->count = collection.ranges.count;
        table->items = LAZY_TAKE(&dex->pool, &collection.ranges, error);
    }
    free(collection.ranges.items);
    return ok && table->items ? table : NULL;
}

static size_t count_started(const struct code_ranges *table, uint64_t offset) {
    size_t started = 0;
    for (size_t end = table->count; started < end;) {
        size_t middle = started + (end - started) / 2;
        if (table->items[middle].start <= offset)
            started = middle + 1;
        else
            end = middle;
    }
    return started;
}

bool dex_code_ranges_at(struct dex *dex, uint64_t offset, const struct dex_code_range **ranges, size_t *count,
                        struct unstack_error *error) {
    const struct code_ranges *table = lazy_get(&dex->pool, &dex->code_ranges, build_ranges, dex, error);
    if (!table)
        return false;
    size_t end = count_started(table, offset), first = end;
    if (end > 0 && offset < table->items[end - 1].end)
        first = count_started(table, table->items[end - 1].start - 1);
    *ranges = table->items + first;
    *count = end - first;
    return true;
}
