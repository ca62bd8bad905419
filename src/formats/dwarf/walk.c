#include "formats/dwarf/walk.h"

#include "formats/dwarf/unit.h"

static int by_unit(const void *a, const void *b) {
    const struct range *one = a, *other = b;
    return one->owner != other->owner ? COMPARE(one->owner, other->owner) : COMPARE(one->low, other->low);
}

static bool group_by_unit(const struct range_map *map, struct walk_plan *plan) {
    range_list *ranges = &plan->ranges;
    for (size_t i = 0; i < map->count; i++)
        if (!ARRAY_PUSH(ranges, map->ranges[i]))
            return false;
    ARRAY_SORT(ranges, by_unit);
    for (size_t i = 0; i < ranges->count; i++)
        if ((i == 0 || ranges->items[i].owner != ranges->items[i - 1].owner) && !ARRAY_PUSH(&plan->starts, i))
            return false;
    plan->unit_count = plan->starts.count;
    return ARRAY_PUSH(&plan->starts, ranges->count);
}

bool walk_plan_make(struct dwarf *dwarf, struct walk_plan *plan, struct unstack_error *error) {
    const struct unit_map *map = dwarf_unit_map(dwarf, error);
    *plan = (struct walk_plan){.fails_elsewhere = !map || map->damage};
    if (!map)
        return error->code != UNSTACK_NO_MEMORY;
    return group_by_unit(&map->map, plan) || fail_no_memory(error);
}

void walk_plan_free(struct walk_plan *plan) {
    free(plan->ranges.items);
    free(plan->starts.items);
}

struct dwarf_walk {
    struct dwarf_unit *unit;
    struct walk_visitor visitor;
    bool is_past_limit; /* then each further look-up in the unit could cost as much again */
    struct inline_chain chain;
};

static bool walk_range(struct dwarf_walk *walk, struct range range, struct unstack_error *error) {
    for (struct probe probe = {.address = range.low}; probe.address < range.high; probe.address = probe.until) {
        probe.until = range.high;
        bool is_known = !walk->is_past_limit && unit_lookup(walk->unit, &probe, &walk->chain, error);
        if (!is_known && !walk->is_past_limit) {
            if (error->code == UNSTACK_NO_MEMORY)
                return false;
            walk->is_past_limit = error->code == UNSTACK_LIMIT;
        }
        if (!walk->visitor.visit(walk->visitor.context, probe.address, probe.until, is_known ? &walk->chain : NULL,
                                 error))
            return false;
    }
    return true;
}

static void leave_unit(struct dwarf_unit *unit, struct walk_visitor visitor) {
    struct cursor entries = unit->entries;
    unit->lines = unit->outer_functions = unit->all_functions = (struct lazy){0};
    visitor.leave(visitor.context, cursor_bytes(&entries, cursor_left(&entries)));
}

bool dwarf_walk_unit(struct dwarf *dwarf, const struct walk_plan *plan, size_t number, struct walk_visitor visitor,
                     struct unstack_error *error) {
    const struct range *range = &plan->ranges.items[plan->starts.items[number]];
    const struct range *end = &plan->ranges.items[plan->starts.items[number + 1]];
    const struct unit_list *units = file_units(&dwarf->main, error);
    if (!units)
        return false;
    if (range->owner >= units->count)
        return fail(error, UNSTACK_DAMAGED, "its DWARF changed while it was read");
    struct dwarf_walk walk = {.unit = &units->items[range->owner], .visitor = visitor};
    struct lazy_pool tables;
    lazy_pool_init(&tables);
    dwarf->unit_tables = &tables;
    while (range < end && walk_range(&walk, *range, error))
        range++;
    struct dwarf_unit *split = atomic_load(&walk.unit->split.value);
    if (split)
        leave_unit(split, visitor);
    leave_unit(walk.unit, visitor);
    dwarf->unit_tables = &dwarf->pool;
    lazy_pool_free(&tables);
    return range == end;
}
