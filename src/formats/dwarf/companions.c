/* DWARF that lives in other files: dwz's supplement, and split units in .dwo and .dwp files. */
#include "formats/dwarf/unit.h"

#include <inttypes.h>

static struct dwarf_file *new_file(struct dwarf *dwarf, struct elf *elf, const char *path, bool is_split,
                                   struct unstack_error *error) {
    struct dwarf_file *file = LAZY_NEW(&dwarf->pool, struct dwarf_file, error);
    if (file)
        *file = (struct dwarf_file){.dwarf = dwarf, .elf = elf, .path = path, .is_split = is_split};
    return file;
}

/* Supplements */

struct supplement_link {
    struct slice path, id;
};

/* Both files have a .debug_sup, with the same checksum. */
static bool read_debug_sup(struct elf *elf, struct supplement_link *link, struct unstack_error *error) {
    struct slice bytes;
    if (!elf_contents(elf, elf_section(elf, ".debug_sup"), &bytes, error))
        return false;
    struct cursor cursor = cursor_at(bytes, 2 + 1); /* past the version and is_supplementary */
    link->path = cursor_string(&cursor);
    link->id = cursor_bytes(&cursor, cursor_uleb(&cursor));
    return cursor_check(&cursor, ".debug_sup", error);
}

static bool read_supplement_link(struct elf *elf, struct supplement_link *link, struct unstack_error *error) {
    struct slice bytes;
    if (elf_section(elf, ".debug_sup"))
        return read_debug_sup(elf, link, error);
    if (!elf_contents(elf, elf_section(elf, ".gnu_debugaltlink"), &bytes, error))
        return false;
    struct cursor cursor = cursor_over(bytes);
    link->path = cursor_string(&cursor);
    link->id = cursor_bytes(&cursor, cursor_left(&cursor));
    return cursor_check(&cursor, ".gnu_debugaltlink", error);
}

struct supplement_search {
    struct dwarf *dwarf;
    struct supplement_link link;
    struct dwarf_file *found;
};

static bool accept_supplement(void *asker, struct elf *elf, const char *path, struct unstack_error *error) {
    struct supplement_search *search = asker;
    struct supplement_link own = {.id = elf->build_id};
    if (elf_section(elf, ".debug_sup") && !read_debug_sup(elf, &own, error))
        return false;
    if (!slice_equal(own.id, search->link.id))
        return fail(error, UNSTACK_DAMAGED, "it is from another build: its ID differs");
    search->found = new_file(search->dwarf, elf, path, false, error);
    return search->found;
}

static void *find_supplement(void *context, struct unstack_error *error) {
    struct dwarf *dwarf = context;
    struct supplement_search search = {.dwarf = dwarf};
    if (!read_supplement_link(dwarf->main.elf, &search.link, error))
        return NULL;
    struct companion_request request = {.kind = COMPANION_SUPPLEMENT,
                                        .path = search.link.path,
                                        .build_id = search.link.id,
                                        .accept = accept_supplement,
                                        .asker = &search};
    return dwarf->companions.find(dwarf->companions.context, &request, error) ? search.found : NULL;
}

struct dwarf_file *dwarf_supplement(struct dwarf *dwarf, struct unstack_error *error) {
    return lazy_get_nested(&dwarf->pool, &dwarf->supplement, find_supplement, dwarf, error);
}

/* Split units */

struct split_search {
    struct unit *skeleton;
    struct unit *found;
};

static bool fail_other_build(const struct split_search *search, struct unstack_error *error) {
    return fail(error, UNSTACK_DAMAGED, "it is from another build: no unit in it has the ID %016" PRIx64,
                search->skeleton->dwo_id);
}

static bool pick_unit(struct split_search *search, struct dwarf_file *file, struct unstack_error *error) {
    const struct unit_list *units = file_units(file, error);
    if (!units)
        return false;
    for (size_t i = 0; i < units->count; i++) {
        if (units->items[i].dwo_id == search->skeleton->dwo_id) {
            search->found = &units->items[i];
            search->found->skeleton = search->skeleton;
            return true;
        }
    }
    return lazy_check(units->damage, error) && fail_other_build(search, error);
}

/* A .dwo may have a .debug_info.dwo for each of its type units, besides the one that is wanted. */
static bool pick_from_object(struct split_search *search, struct elf *elf, const char *path,
                             struct unstack_error *error) {
    struct dwarf *dwarf = search->skeleton->file->dwarf;
    error_set(error, UNSTACK_UNSUPPORTED, "it holds no split DWARF");
    for (struct elf_section *info = NULL; (info = elf_next_section(elf, ".debug_info.dwo", info));) {
        struct dwarf_file *file = new_file(dwarf, elf, path, true, error);
        if (!file || !elf_contents(elf, info, &file->sections[DEBUG_INFO], error))
            return false;
        file->is_loaded[DEBUG_INFO] = true;
        dwarf_earn(dwarf, file->sections[DEBUG_INFO]);
        if (pick_unit(search, file, error))
            return true;
        if (error->code == UNSTACK_NO_MEMORY)
            break;
    }
    return false;
}

/* .debug_cu_index: a hash table from unit IDs to rows, which give each unit's share of every section. */
struct package_index {
    uint32_t version, column_count, row_count, slot_count;
    struct slice ids, rows;
    struct cursor columns, offsets, sizes;
};

static bool read_package_index(struct elf *elf, struct package_index *index, struct unstack_error *error) {
    enum { MOST_COLUMNS = 64 };
    struct slice bytes;
    if (!elf_contents(elf, elf_section(elf, ".debug_cu_index"), &bytes, error))
        return false;
    struct cursor cursor = cursor_over(bytes);
    index->version = cursor_u32(&cursor);
    index->column_count = cursor_u32(&cursor);
    index->row_count = cursor_u32(&cursor);
    index->slot_count = cursor_u32(&cursor);
    if ((index->version != 2 && index->version != 5) || index->column_count > MOST_COLUMNS)
        cursor_fail(&cursor);
    uint64_t row_size = (uint64_t)index->column_count * 4;
    index->ids = cursor_bytes(&cursor, (uint64_t)index->slot_count * 8);
    index->rows = cursor_bytes(&cursor, (uint64_t)index->slot_count * 4);
    index->columns = cursor_split(&cursor, row_size);
    index->offsets = cursor_split(&cursor, row_size * index->row_count);
    index->sizes = cursor_split(&cursor, row_size * index->row_count);
    return cursor_check(&cursor, ".debug_cu_index", error);
}

/* Rows count from 1; 0 is none. */
static uint32_t find_row(const struct package_index *index, uint64_t id) {
    uint64_t mask = index->slot_count - 1, slot = id & mask, stride = (id >> 32 & mask) | 1;
    for (uint32_t tries = 0; tries < index->slot_count; tries++, slot = (slot + stride) & mask) {
        struct cursor ids = cursor_at(index->ids, slot * 8), rows = cursor_at(index->rows, slot * 4);
        uint32_t row = cursor_u32(&rows);
        if (!row || cursor_u64(&ids) == id)
            return row;
    }
    return 0;
}

static enum section section_of_column(uint32_t column, uint32_t version) {
    switch (column) {
    case DW_SECT_INFO:
        return DEBUG_INFO;
    case DW_SECT_ABBREV:
        return DEBUG_ABBREV;
    case DW_SECT_STR_OFFSETS:
        return DEBUG_STR_OFFSETS;
    default:
        return column == DW_SECT_RNGLISTS && version == 5 ? DEBUG_RNGLISTS : SECTION_COUNT;
    }
}

static bool narrow_to_row(struct dwarf_file *file, struct package_index *index, uint32_t row,
                          struct unstack_error *error) {
    cursor_skip(&index->offsets, (uint64_t)(row - 1) * index->column_count * 4);
    cursor_skip(&index->sizes, (uint64_t)(row - 1) * index->column_count * 4);
    while (cursor_left(&index->columns)) {
        enum section section = section_of_column(cursor_u32(&index->columns), index->version);
        uint32_t offset = cursor_u32(&index->offsets), size = cursor_u32(&index->sizes);
        struct slice whole;
        if (section == SECTION_COUNT)
            continue;
        if (!file_section(file, section, &whole, error))
            return false;
        struct cursor cursor = cursor_at(whole, offset);
        file->sections[section] = cursor_bytes(&cursor, size);
        if (!file_check(file, section, &cursor, error))
            return false;
    }
    return cursor_check(&index->sizes, ".debug_cu_index", error);
}

static bool pick_from_package(struct split_search *search, struct elf *elf, const char *path,
                              struct unstack_error *error) {
    struct dwarf *dwarf = search->skeleton->file->dwarf;
    struct package_index index;
    if (!read_package_index(elf, &index, error))
        return false;
    uint32_t row = find_row(&index, search->skeleton->dwo_id);
    if (!row)
        return fail_other_build(search, error);
    struct dwarf_file *file = new_file(dwarf, elf, path, true, error);
    if (!file || !narrow_to_row(file, &index, row, error) || !pick_unit(search, file, error))
        return false;
    dwarf->package = elf;
    dwarf->package_path = path;
    return true;
}

static bool accept_split(void *asker, struct elf *elf, const char *path, struct unstack_error *error) {
    return (elf_section(elf, ".debug_cu_index") ? pick_from_package : pick_from_object)(asker, elf, path, error);
}

void *unit_find_split(void *skeleton, struct unstack_error *error) {
    struct unit *unit = skeleton;
    struct dwarf *dwarf = unit->file->dwarf;
    struct split_search search = {.skeleton = unit};
    struct companion_request request = {.kind = COMPANION_SPLIT, .accept = accept_split, .asker = &search};
    if (dwarf->package &&
        (pick_from_package(&search, dwarf->package, dwarf->package_path, error) || error->code == UNSTACK_NO_MEMORY))
        return search.found;
    bool found = value_string(unit, unit->root.dwo_name, &request.path, error) &&
                 value_string(unit, unit->root.comp_dir, &request.folder, error) &&
                 dwarf->companions.find(dwarf->companions.context, &request, error);
    return found ? search.found : NULL;
}

bool dwarf_seek_companions(struct dwarf *dwarf, struct unstack_error *error) {
    const struct elf *elf = dwarf->main.elf;
    struct unstack_error later_error;
    lock_acquire(&dwarf->pool.lock);
    bool has_supplement = elf_section(elf, ".debug_sup") || elf_section(elf, ".gnu_debugaltlink");
    bool ok = !has_supplement || dwarf_supplement(dwarf, error);
    const struct unit_list *units = file_units(&dwarf->main, ok ? error : &later_error);
    ok = ok && units;
    for (size_t i = 0; units && i < units->count; i++) {
        struct unit *unit = &units->items[i];
        if (unit->root.dwo_name.form)
            ok = lazy_get_nested(&dwarf->pool, &unit->split, unit_find_split, unit, ok ? error : &later_error) && ok;
    }
    lock_release(&dwarf->pool.lock);
    return ok;
}
