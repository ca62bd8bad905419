/*
 * The search widens only as far as it must: files of the library's name, then every file that looks like a library,
 * then, for the app's own code, every file that could be anything.
 */
#include "symbols/native_search.h"

#include "formats/elf/identity.h"
#include "symbols/stored_files.h"
#include "symbols/symbols.h"

struct search {
    struct unstack_symbols *symbols;
    struct catalog *catalog;
    struct report *report;
    const struct module *module;
    struct findings *findings;
    bool saw_change; /* a file is no longer what the catalog says */
};

static struct slice keep(const struct search *search, struct slice text) {
    return arena_copy(&search->report->arena, text);
}

static void tell_problem(const struct search *search, struct listed_file *file) {
    search->findings->damage = listed_file_tell_problem(file, search->report);
}

static struct binary *open_binary(const struct search *search, struct listed_file *file) {
    struct unstack_error error;
    struct binary *binary = symbols_open_binary(search->symbols, file, &error);
    if (!binary)
        catalog_note_problem(search->catalog, file, &error);
    return binary;
}

static void probe(const struct search *search, struct listed_file *file, bool is_expected) {
    char bytes[ELF_HEAD_BYTES];
    struct slice head;
    struct elf_identity identity = {0};
    struct unstack_error error;
    if (file->is_probed && (file->is_binary || file->problem.size || !is_expected))
        return;
    file->is_probed = true;
    if (!listed_file_head(file, bytes, sizeof bytes, &head, &error)) {
        catalog_note_problem(search->catalog, file, &error);
        return;
    }
    /* Opening a file that should be a library, and is not, gets the reason in full. */
    if (elf_identify(head, &identity) ? !identity.is_loadable : !is_expected)
        return;
    struct binary *binary = identity.build_id.size ? NULL : open_binary(search, file);
    if (!identity.build_id.size && !binary)
        return;
    file->abi = identity.abi;
    file->build_id = arena_copy(&search->catalog->arena, binary ? binary_info(binary)->build_id : identity.build_id);
    file->is_binary = ARENA_PUSH(&search->catalog->arena, &search->catalog->binaries, file);
    binary_release(binary);
}

static void probe_all(const struct search *search, enum file_role role) {
    struct catalog *catalog = search->catalog;
    if (catalog->is_probed[role])
        return;
    uint64_t start = clock_ns();
    for (size_t i = 0; i < catalog->by_role[role].count; i++)
        probe(search, catalog->by_role[role].items[i], false);
    catalog->is_probed[role] = true;
    catalog->cost_ns += clock_ns() - start;
}

static bool is_current(struct search *search, struct listed_file *file) {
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

static void keep_build(const struct search *search, struct build build) {
    if (build.symbols && !ARENA_PUSH(&search->report->arena, &search->findings->builds, build))
        release_build(&build);
}

static void add_copies(struct search *search, const file_list *files, struct build_id id, struct build *build) {
    for (size_t i = 0; i < files->count && !is_complete(build); i++) {
        struct listed_file *file = files->items[i];
        if (!file->is_binary || !build_id_matches(id, file->build_id) || !is_current(search, file))
            continue;
        struct binary *copy = open_binary(search, file);
        if (!copy)
            tell_problem(search, file);
        else if (build_id_matches(id, binary_info(copy)->build_id))
            add_copy(build, copy);
        binary_release(copy);
    }
}

static bool has_lines(const struct build *build) {
    return build->symbols && binary_detail(build->symbols) == DETAIL_LINES;
}

static void add_filed_copies(struct search *search, struct build_id id, struct build *build) {
    stores_file_library(search->catalog, id.hex);
    const file_list *filed = catalog_with_stem(search->catalog, id.hex);
    for (size_t i = 0; i < filed->count && is_current(search, filed->items[i]); i++) {
        probe(search, filed->items[i], true);
        if (filed->items[i]->problem.size)
            tell_problem(search, filed->items[i]);
    }
    add_copies(search, filed, id, build);
}

/* The stores' records tell which whole IDs a part may belong to. */
static void add_copies_by_part(struct search *search, struct build_id id, struct build *build) {
    file_list files = stores_choose(search->catalog, search->report, (struct stored_query){.id = id}).files;
    for (size_t i = 0; i < files.count && !is_complete(build); i++) {
        probe(search, files.items[i], true);
        add_filed_copies(
            search, (struct build_id){arena_hex(&search->report->arena, files.items[i]->build_id), ID_WHOLE}, build);
    }
}

static void add_fetched_copy(struct search *search, struct build_id id, struct build *build) {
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

static void find_by_id(struct search *search, struct build_id id) {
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
        probe_all(search, wider[i]);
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
    for (size_t i = 0; i < one->segment_count; i++) {
        const struct binary_segment *mine = &one->segments[i], *theirs = &other->segments[i];
        if (mine->address != theirs->address || mine->memory_size != theirs->memory_size)
            return false;
        /* The first segment may start with the ELF header, which stripping changes. */
        uint64_t start = mine->address + (mine->offset ? 0 : 64);
        if (mine->is_code && one->has_code && other->has_code &&
            !slice_equal(binary_code(a, start, SIZE_MAX), binary_code(b, start, SIZE_MAX)))
            return false;
    }
    return true;
}

static void add_build_without_id(struct search *search, struct listed_file *file) {
    struct binary *copy = open_binary(search, file);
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

static void add_build_of(struct search *search, struct listed_file *file) {
    if (file->build_id.size == 0) {
        add_build_without_id(search, file);
        return;
    }
    for (size_t i = 0; i < search->findings->builds.count; i++)
        if (slice_equal(binary_info(search->findings->builds.items[i].symbols)->build_id, file->build_id))
            return;
    find_by_id(search, (struct build_id){arena_hex(&search->report->arena, file->build_id), ID_WHOLE});
}

/* Candidates */

static bool has_right_abi(const struct search *search, enum abi abi) {
    enum abi wanted = search->module->file.abi ? search->module->file.abi : search->report->abi;
    unsigned bits = search->report->pointer_bits;
    return wanted ? abi == wanted : !bits || abi_is_32_bit(abi) == (bits == 32);
}

static void add_look_alike(const struct search *search, const struct listed_file *file) {
    struct look_alike alike = {keep(search, file->path), arena_hex(&search->report->arena, file->build_id), file->abi};
    ARENA_PUSH(&search->report->arena, &search->findings->look_alikes, alike);
}

static void consider(struct search *search, struct listed_file *file) {
    struct build_id id = search->module->file.id;
    if (!is_current(search, file))
        return;
    probe(search, file, true);
    if (file->problem.size)
        tell_problem(search, file);
    if (!file->is_binary || build_id_matches(id, file->build_id))
        return;
    /* Bugly makes up an ID for a library that has none. */
    bool may_be_it = id.hex.size == 0 || (id.part == ID_END && file->build_id.size == 0);
    if (may_be_it && has_right_abi(search, file->abi))
        add_build_of(search, file);
    else
        add_look_alike(search, file);
}

static bool has_soname(struct search *search, struct listed_file *file, struct slice stem) {
    struct binary *binary = file->is_binary ? open_binary(search, file) : NULL;
    bool has = binary && slice_equal(library_stem(binary_info(binary)->soname), stem);
    binary_release(binary);
    return has;
}

static struct stored_choice choose_stored(struct search *search, struct stored_query query) {
    struct stored_choice choice = stores_choose(search->catalog, search->report, query);
    search->findings->passed_over = choice.passed_over;
    return choice;
}

/* Whether the user's choice of release has settled it. */
static bool consider_stored(struct search *search) {
    struct stored_query query = {.stem = library_stem(search->module->name)};
    struct stored_choice stored = query.stem.size ? choose_stored(search, query) : (struct stored_choice){0};
    for (size_t i = 0; i < stored.files.count; i++)
        consider(search, stored.files.items[i]);
    return stored.is_users_choice;
}

static void consider_by_name(struct search *search) {
    struct slice stem = library_stem(search->module->name);
    bool is_settled = !search->module->file.id.hex.size && consider_stored(search);
    const file_list *files = catalog_with_stem(search->catalog, stem);
    for (size_t i = 0; i < files->count; i++)
        if (!is_settled || listed_file_on_disk(files->items[i])->was_named)
            consider(search, files->items[i]);
    for (size_t i = 0; i < search->catalog->named.count && is_current(search, search->catalog->named.items[i]); i++) {
        struct listed_file *file = search->catalog->named.items[i];
        probe(search, file, false);
        if (stem.size && !slice_equal(library_stem(file->path), stem) && has_soname(search, file, stem))
            consider(search, file);
    }
}

/* A mapping starts at the page of a segment, and pages have 4 or 16 KiB. */
static bool starts_mapping(const struct binary_info *info, uint64_t offset) {
    for (size_t i = 0; i < info->segment_count; i++)
        if (offset == (info->segments[i].offset & ~(uint64_t)0xfff) ||
            offset == (info->segments[i].offset & ~(uint64_t)0x3fff))
            return true;
    return false;
}

/* In any APK but the installed one, the offset falls somewhere within whichever library is largest. */
static bool lies_at(const struct search *search, struct listed_file *file, uint64_t apk_offset) {
    uint64_t offset = apk_offset - file->entry.offset;
    if (!file->archive || !slice_ends(file->archive->path, ".apk") || file->entry.method != ZIP_STORED ||
        offset >= file->entry.size)
        return false;
    struct binary *binary = offset ? open_binary(search, file) : NULL;
    bool is_mapped_there = offset == 0 || (binary && starts_mapping(binary_info(binary), offset));
    binary_release(binary);
    return is_mapped_there;
}

/* Dart's stacks never name their library. One of the Play Console's that names none at all may be of a single one. */
static bool may_have_any_name(const struct search *search) {
    const struct module *module = search->module;
    bool is_nameless = module->name.size == 0 && search->report->modules.count == 1;
    return !module->file.id.hex.size && module->frames.items[0]->printed.kind != ADDRESS_ABSOLUTE &&
           (is_nameless || slice_is(module->file.path, "libapp.so"));
}

static void consider_any_of(struct search *search, const file_list *files) {
    search->findings->is_any_library = true;
    for (size_t i = 0; i < files->count; i++)
        if (files->items[i]->is_binary && has_right_abi(search, files->items[i]->abi) &&
            is_current(search, files->items[i]))
            add_build_of(search, files->items[i]);
}

static void consider_at_offset(struct search *search, const file_list *files) {
    for (size_t i = 0; i < files->count; i++)
        if (lies_at(search, files->items[i], search->module->file.map_offset))
            consider(search, files->items[i]);
}

static void consider_any_stored(struct search *search) {
    file_list files = choose_stored(search, (struct stored_query){0}).files;
    for (size_t i = 0; i < files.count; i++)
        probe(search, files.items[i], true);
    consider_any_of(search, &files);
}

/* To choose a release is to name its files. */
static void consider_any_named(struct search *search) {
    consider_any_of(search, &search->catalog->named);
    if (search->report->chosen_release.size)
        consider_any_stored(search);
}

static void consider_by_apk_offset(struct search *search) {
    const file_list *files = &search->catalog->by_role[FILE_LIBRARY];
    bool has_id = search->module->file.id.hex.size > 0;
    struct stored_choice apps = {0};
    if (!has_id)
        apps = choose_stored(search, (struct stored_query){.kind = DOCUMENT_DEX});
    file_list in_apps = stores_libraries_in(search->catalog, search->report, &apps.files);
    consider_at_offset(search, &in_apps);
    if (!apps.is_users_choice)
        consider_at_offset(search, files);
    if (search->findings->builds.count || has_id || !search->module->in_app)
        return;
    if (!apps.is_users_choice) {
        probe_all(search, FILE_LIBRARY);
        consider_any_of(search, files);
    }
    consider_any_stored(search);
}

static void search_once(struct search *search) {
    search->catalog = search->symbols->catalog;
    search->saw_change = false;
    findings_release(search->findings);
    catalog_tell_problems(search->catalog, search->report);
    if (search->module->is_unnamed_in_apk)
        consider_by_apk_offset(search);
    else
        consider_by_name(search);
    if (search->findings->builds.count == 0 && may_have_any_name(search))
        consider_any_named(search);
    if (!search->module->file.id.hex.size || search->findings->builds.count)
        return;
    find_by_id(search, search->module->file.id);
    /* Only now are the stores' records worth reading: for the builds that it is not, or one without an ID. */
    if (search->findings->builds.count == 0 && search->module->in_app)
        consider_stored(search);
}

/* Only a build ID proves that nothing better can have been built since. */
static bool could_be_bettered(const struct search *search) {
    const struct findings *findings = search->findings;
    return search->module->in_app && (!search->module->file.id.hex.size || findings->builds.count == 0 ||
                                      binary_detail(findings->builds.items[0].symbols) != DETAIL_LINES);
}

static bool search_locked(struct search *search, struct unstack_error *error) {
    struct unstack_symbols *symbols = search->symbols;
    bool may_be_stale = symbols->catalog && symbols_may_be_stale(symbols);
    if (!symbols->catalog && !symbols_relist(symbols, error))
        return false;
    search_once(search);
    for (int i = 0; i < MOST_LISTINGS && (search->saw_change || (may_be_stale && could_be_bettered(search))); i++) {
        if (!symbols_relist(symbols, error))
            return false;
        may_be_stale = false;
        search_once(search);
    }
    return !(search->catalog->arena.failed || search->report->arena.failed) || fail_no_memory(error);
}

bool symbols_find_native(struct unstack_symbols *symbols, struct report *report, const struct module *module,
                         struct findings *findings, struct unstack_error *error) {
    struct search search = {.symbols = symbols, .report = report, .module = module, .findings = findings};
    *findings = (struct findings){0};
    lock_acquire(&symbols->lock);
    bool done = search_locked(&search, error);
    lock_release(&symbols->lock);
    return done;
}

void findings_release(struct findings *findings) {
    for (size_t i = 0; i < findings->builds.count; i++)
        release_build(&findings->builds.items[i]);
    *findings = (struct findings){0};
}
