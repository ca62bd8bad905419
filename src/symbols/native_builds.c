#include "symbols/native_builds.h"

#include "formats/elf/identity.h"
#include "symbols/stored_files.h"

/* Files */

void search_tell_problem(const struct native_search *search, struct listed_file *file) {
    search->findings->damage = listed_file_tell_problem(file, file->problem, search->report);
}

struct binary *search_open_binary(const struct native_search *search, struct listed_file *file) {
    struct unstack_error error;
    struct binary *binary = symbols_open_binary(search->symbols, file, &error);
    if (!binary)
        catalog_note_problem(search->catalog, &file->problem, &error);
    return binary;
}

void search_probe(const struct native_search *search, struct listed_file *file, bool is_expected) {
    char bytes[ELF_HEAD_BYTES];
    struct slice head;
    struct elf_identity identity = {0};
    struct unstack_error error;
    if (file->is_probed && (file->is_binary || file->problem.size || !is_expected))
        return;
    file->is_probed = true;
    if (!listed_file_head(file, bytes, sizeof bytes, &head, &error)) {
        catalog_note_problem(search->catalog, &file->problem, &error);
        return;
    }
    /* Opening a file that should be a library, and is not, gets the reason in full. */
    if (elf_identify(head, &identity) ? !identity.is_loadable : !is_expected)
        return;
    struct binary *binary = identity.build_id.size ? NULL : search_open_binary(search, file);
    if (!identity.build_id.size && !binary)
        return;
    file->abi = identity.abi;
    file->build_id = arena_copy(&search->catalog->arena, binary ? binary_info(binary)->build_id : identity.build_id);
    file->is_binary = ARENA_PUSH(&search->catalog->arena, &search->catalog->binaries, file);
    binary_release(binary);
}

void search_probe_all(const struct native_search *search, enum file_role role) {
    struct catalog *catalog = search->catalog;
    if (catalog->is_probed[role])
        return;
    uint64_t start = clock_ns();
    for (size_t i = 0; i < catalog->by_role[role].count; i++)
        search_probe(search, catalog->by_role[role].items[i], false);
    catalog->is_probed[role] = true;
    catalog->cost_ns += clock_ns() - start;
}

bool search_is_current(struct native_search *search, struct listed_file *file) {
    search->saw_change |= !listed_file_is_current(file);
    return !search->saw_change;
}

/* Builds */

static bool is_complete(const struct build *build) {
    return build->symbols && binary_detail(build->symbols) == DETAIL_LINES && binary_info(build->code)->has_code;
}

static void replace(struct binary **kept, struct binary *better) {
    binary_release(*kept);
    *kept = binary_retain(better);
}

static void add_copy(struct build *build, struct binary *copy) {
    if (!build->symbols || binary_detail(copy) > binary_detail(build->symbols))
        replace(&build->symbols, copy);
    if (!build->code || binary_info(copy)->has_code > binary_info(build->code)->has_code)
        replace(&build->code, copy);
}

static void release_build(struct build *build) {
    binary_release(build->symbols);
    binary_release(build->code);
}

static void keep_build(const struct native_search *search, struct build build) {
    if (build.symbols && !ARENA_PUSH(&search->report->arena, &search->findings->builds, build))
        release_build(&build);
}

static void add_copies(struct native_search *search, const file_list *files, struct build_id id, struct build *build) {
    for (size_t i = 0; i < files->count && !is_complete(build); i++) {
        struct listed_file *file = files->items[i];
        if (!file->is_binary || !build_id_matches(id, file->build_id) || !search_is_current(search, file))
            continue;
        struct binary *copy = search_open_binary(search, file);
        if (!copy)
            search_tell_problem(search, file);
        else if (build_id_matches(id, binary_info(copy)->build_id))
            add_copy(build, copy);
        binary_release(copy);
    }
}

static bool has_lines(const struct build *build) {
    return build->symbols && binary_detail(build->symbols) == DETAIL_LINES;
}

static void add_filed_copies(struct native_search *search, struct build_id id, struct build *build) {
    stores_file_library(search->catalog, id.hex);
    const file_list *filed = catalog_with_stem(search->catalog, id.hex);
    for (size_t i = 0; i < filed->count && search_is_current(search, filed->items[i]); i++) {
        search_probe(search, filed->items[i], true);
        if (filed->items[i]->problem.size)
            search_tell_problem(search, filed->items[i]);
    }
    add_copies(search, filed, id, build);
}

/* The stores' records tell which whole IDs a part may belong to. */
static void add_copies_by_part(struct native_search *search, struct build_id id, struct build *build) {
    file_list files = stores_choose(search->catalog, search->report, (struct stored_query){.id = id}).files;
    for (size_t i = 0; i < files.count && !is_complete(build); i++) {
        search_probe(search, files.items[i], true);
        add_filed_copies(
            search, (struct build_id){arena_hex(&search->report->arena, files.items[i]->build_id), ID_WHOLE}, build);
    }
}

static void add_fetched_copy(struct native_search *search, struct build_id id, struct build *build) {
    struct buffer path = {0};
    struct unstack_error error;
    struct listed_file *file = NULL;
    if (!debuginfod_fetch(&search->symbols->debuginfod, id.hex, &path, &error))
        report_remark(search->report, slice_of(error.message));
    /* One that has been filed before was no use. */
    const file_list *filed = catalog_with_stem(search->catalog, id.hex);
    if (path.size && !(filed->count && slice_equal(filed->items[filed->count - 1]->path, buffer_slice(&path))))
        file = ARENA_NEW(&search->catalog->arena, struct listed_file, 1);
    if (file) {
        file->path = arena_copy(&search->catalog->arena, buffer_slice(&path));
        catalog_file_under(search->catalog, arena_copy(&search->catalog->arena, id.hex), file);
        add_filed_copies(search, id, build);
    }
    buffer_free(&path);
}

void search_add_build_by_id(struct native_search *search, struct build_id id) {
    struct build build = {0};
    add_filed_copies(search, id, &build);
    if (id.part != ID_WHOLE && !build.symbols)
        add_copies_by_part(search, id, &build);
    add_copies(search, &search->catalog->binaries, id, &build);
    /* A tree is filed by whole IDs, so only a part of one needs each of its files read. */
    const enum file_role wider[] = {FILE_LIBRARY, id.part == ID_WHOLE ? FILE_LIBRARY : FILE_BY_ID,
                                    search->module->in_app ? FILE_UNKNOWN : FILE_LIBRARY};
    for (size_t i = 0; i < COUNT_OF(wider); i++) {
        if (search->catalog->is_probed[wider[i]] || has_lines(&build))
            continue;
        search_probe_all(search, wider[i]);
        add_copies(search, &search->catalog->binaries, id, &build);
    }
    if (!has_lines(&build) && id.part == ID_WHOLE && !search->saw_change)
        add_fetched_copy(search, id, &build);
    keep_build(search, build);
}

/* Without build IDs, a stripped copy is known by having the same segments and the same code. */
static bool is_same_build(const struct binary *a, const struct binary *b) {
    const struct binary_info *one = binary_info(a), *other = binary_info(b);
    if (one->build_id.size || one->abi != other->abi || one->segment_count != other->segment_count)
        return false;
    enum { LARGEST_ELF_HEADER = 64 };
    for (size_t i = 0; i < one->segment_count; i++) {
        const struct binary_segment *mine = &one->segments[i], *theirs = &other->segments[i];
        if (mine->address != theirs->address || mine->memory_size != theirs->memory_size)
            return false;
        /* The first segment may start with the ELF header, which stripping changes. */
        uint64_t start = mine->address + (mine->offset ? 0 : LARGEST_ELF_HEADER);
        if (mine->is_code && one->has_code && other->has_code &&
            !slice_equal(binary_code(a, start, SIZE_MAX), binary_code(b, start, SIZE_MAX)))
            return false;
    }
    return true;
}

static void add_build_without_id(struct native_search *search, struct listed_file *file) {
    struct binary *copy = search_open_binary(search, file);
    struct build alone = {0}, *build = &alone;
    if (!copy)
        return;
    for (size_t i = 0; i < search->findings->builds.count; i++)
        if (is_same_build(search->findings->builds.items[i].code, copy))
            build = &search->findings->builds.items[i];
    add_copy(build, copy);
    keep_build(search, alone);
    binary_release(copy);
}

void search_add_build_of(struct native_search *search, struct listed_file *file) {
    if (file->build_id.size == 0) {
        add_build_without_id(search, file);
        return;
    }
    for (size_t i = 0; i < search->findings->builds.count; i++)
        if (slice_equal(binary_info(search->findings->builds.items[i].symbols)->build_id, file->build_id))
            return;
    search_add_build_by_id(search, (struct build_id){arena_hex(&search->report->arena, file->build_id), ID_WHOLE});
}

void findings_release(struct findings *findings) {
    for (size_t i = 0; i < findings->builds.count; i++)
        release_build(&findings->builds.items[i]);
    *findings = (struct findings){0};
}
