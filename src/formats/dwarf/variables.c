/* Where global variables are declared, which sanitizers ask their symbolizer. */
#include "formats/dwarf/line.h"

struct variable_table {
    const struct die_place *places;
    struct range_map map; /* of each one's first byte */
};

struct variable_scan {
    ARRAY_OF(struct die_place) places;
    range_list ranges;
};

/* The operand of a location that starts with a fixed address, or no value. */
static struct value fixed_address(const struct dwarf_unit *unit, struct value location) {
    struct cursor section = cursor_at(unit->file->sections[DEBUG_INFO], location.number);
    struct cursor expression = cursor_split(&section, location.form == DW_FORM_block ? location.extra : 0);
    uint8_t operation = cursor_u8(&expression);
    if (operation != DW_OP_addr && operation != DW_OP_addrx && operation != DW_OP_GNU_addr_index)
        return (struct value){0};
    return form_read(&expression, operation == DW_OP_addr ? DW_FORM_addr : DW_FORM_addrx, unit->encoding);
}

static bool add_variable(struct variable_scan *scan, struct die_place place, struct value operand,
                         struct unstack_error *error) {
    uint64_t address;
    return value_address(place.unit, operand, &address, error) &&
           ((ARRAY_PUSH(&scan->places, place) &&
             ARRAY_PUSH(&scan->ranges, (struct range){address, address + 1, scan->places.count - 1})) ||
            fail_no_memory(error));
}

static bool scan_unit(struct variable_scan *scan, struct dwarf_unit *unit, struct unstack_error *error) {
    struct cursor cursor;
    struct die die;
    if (unit->root.dwo_name.form)
        unit = lazy_get_nested(unit_pool(unit), &unit->split, unit_find_split, unit, error);
    if (!unit || !unit_entries_at(unit, cursor_position(&unit->entries), &cursor, error))
        return false;
    while (cursor_left(&cursor)) {
        struct die_place place = {unit, cursor_position(&cursor)};
        const struct abbrev *abbrev = die_begin(unit, &cursor);
        if (!abbrev)
            continue;
        die_read(unit, &cursor, abbrev, &die);
        struct value operand = fixed_address(unit, die_value(&die, FIELD_LOCATION));
        if (operand.form && !add_variable(scan, place, operand, error))
            return false;
    }
    return true;
}

/* A damaged unit only leaves its variables without a place. */
static void *build_variables(void *context, struct unstack_error *error) {
    struct dwarf *dwarf = context;
    struct variable_scan scan = {0};
    const struct unit_list *units = file_units(&dwarf->main, error);
    struct variable_table *table = units ? LAZY_NEW(&dwarf->pool, struct variable_table, error) : NULL;
    bool ok = table;
    for (size_t i = 0; ok && i < units->count; i++)
        ok = scan_unit(&scan, &units->items[i], error) || error->code != UNSTACK_NO_MEMORY;
    if (ok && range_map_build(&table->map, &scan.ranges, LOWEST_OWNER_WINS, &dwarf->pool, error))
        table->places = LAZY_TAKE(&dwarf->pool, &scan.places, error);
    free(scan.places.items);
    free(scan.ranges.items);
    return ok && table->places ? table : NULL;
}

bool dwarf_find_variable(struct dwarf *dwarf, uint64_t address, struct inline_frame *place,
                         struct unstack_error *error) {
    const struct variable_table *table = lazy_get(&dwarf->pool, &dwarf->variables, build_variables, dwarf, error);
    size_t index = table ? range_map_find(&table->map, address) : NOT_FOUND;
    if (index == NOT_FOUND)
        return table;
    struct declaration found;
    bool ok = die_declaration(table->places[index], &found, error);
    place->file = found.file;
    place->line = found.file.size ? found.line : 0;
    return ok;
}
