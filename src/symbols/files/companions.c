/* Where the files that complete a binary are sought, and how a debug file proves that it belongs. */
#include "symbols/files/debug_file_search.h"

#include "formats/paths.h"
#include "platform/file_name.h"
#include "symbols/files/same_code.h"

#include <libdeflate.h>

static const char debug_root[] = "/usr/lib/debug";

static void try_path(struct debug_file_search *finder, struct slice root, struct slice folder, struct slice name) {
    finder->path.size = 0;
    path_append(&finder->path, root);
    path_append(&finder->path, folder);
    path_append(&finder->path, name);
    if (name.size)
        debug_file_search_offer(finder, buffer_text(&finder->path));
}

/* For a place that the binary's own text leads to, or that lies outside its folder. */
static void try_trusting(struct debug_file_search *finder, struct slice root, struct slice folder, struct slice name) {
    if (!finder->files->search.is_confined)
        try_path(finder, root, folder, name);
}

static void try_search(struct debug_file_search *finder, struct slice name) {
    const struct companion_search *search = &finder->files->search;
    if (search->find && name.size && !debug_file_search_is_over(finder))
        search->find(search->context, name, debug_file_search_offer, finder);
}

/* With its last separator, so that the root is not empty. */
static struct slice folder_of(const struct elf_file *file) {
    struct slice path = slice_of(file->path);
    return slice_first(path, path.size - path_name(path).size);
}

/* Leaves the file's path within a tree in `finder->name`. */
static void try_build_id_trees(struct debug_file_search *finder) {
    struct slice id = finder->request->build_id;
    finder->name.size = 0;
    if (id.size < 2)
        return;
    buffer_add_text(&finder->name, ".build-id/");
    buffer_add_hex_bytes(&finder->name, slice_first(id, 1));
    buffer_add_byte(&finder->name, '/');
    buffer_add_hex_bytes(&finder->name, slice_from(id, 1));
    buffer_add_text(&finder->name, ".debug");
    try_path(finder, NO_SLICE, folder_of(finder->files->main), buffer_slice(&finder->name));
    try_trusting(finder, NO_SLICE, slice_of(debug_root), buffer_slice(&finder->name));
    struct slice tree = path_folder(path_folder(slice_of(finder->files->main->path)));
    if (finder->request->kind == COMPANION_SUPPLEMENT && slice_is(path_name(tree), ".build-id"))
        try_path(finder, NO_SLICE, tree, slice_after(buffer_slice(&finder->name), "/"));
}

void companion_part_path(struct buffer *path, const char *library, struct slice name, size_t number) {
    path->size = 0;
    buffer_printf(path, "%s" PARTS_SUFFIX "/", library);
    if (number > 1)
        buffer_printf(path, "%zu/", number);
    buffer_add(path, name);
}

static void try_stored_parts(struct debug_file_search *finder) {
    finder->name.size = 0;
    buffer_add_file_name(&finder->name, path_name(finder->request->path));
    struct slice name = buffer_slice(&finder->name);
    for (size_t number = 1; name.size && !debug_file_search_is_over(finder); number++) {
        companion_part_path(&finder->path, finder->files->main->path, name, number);
        if (!file_exists(buffer_text(&finder->path)))
            break;
        debug_file_search_offer(finder, buffer_text(&finder->path));
    }
}

static void try_fetching(struct debug_file_search *finder) {
    const struct companion_search *search = &finder->files->search;
    if (!search->fetch || finder->request->kind != COMPANION_SUPPLEMENT || debug_file_search_is_over(finder))
        return;
    finder->name.size = finder->path.size = 0;
    buffer_add_hex_bytes(&finder->name, finder->request->build_id);
    search->fetch(search->context, buffer_slice(&finder->name), &finder->path);
    debug_file_search_offer(finder, buffer_text(&finder->path));
}

static void try_linked_file(struct debug_file_search *finder, const struct elf_file *referrer) {
    struct slice path = finder->request->path, folder = folder_of(referrer), name = path_name(path);
    if (finder->request->kind == COMPANION_SUPPLEMENT && !path_is_remote(path))
        try_trusting(finder, NO_SLICE, path_is_absolute(path) ? NO_SLICE : folder, path);
    try_trusting(finder, NO_SLICE, folder, name);
    try_trusting(finder, folder, slice_of(".debug"), name);
    try_build_id_trees(finder);
    if (scan_peek(folder) == '/')
        try_trusting(finder, slice_of(debug_root), slice_from(folder, 1), name);
    try_search(finder, name);
    try_search(finder, path_name(buffer_slice(&finder->name)));
    /* A debug file in an archive is matched by its build ID, without inflating every library of that name. */
    if (finder->request->kind == COMPANION_SUPPLEMENT) {
        debug_file_search_offer_entries(finder, name, NO_SLICE);
        debug_file_search_offer_entries(finder, path_name(buffer_slice(&finder->name)), NO_SLICE);
    }
    try_fetching(finder);
}

/* libx.so.debug and libx.so.dbg share the package of libx.so. */
static struct slice package_name(struct debug_file_search *finder, const struct elf_file *file) {
    static const char *const debug_suffixes[] = {".debug", ".dbg", NULL};
    struct slice name = path_name(slice_of(file->path));
    finder->name.size = 0;
    buffer_add(&finder->name, slice_any(name, slice_ends, debug_suffixes) ? slice_before_last(name, ".") : name);
    buffer_add_text(&finder->name, ".dwp");
    return buffer_slice(&finder->name);
}

/* Only the one beside the library: each ABI has a large package of that name. */
static void try_package_entry(struct debug_file_search *finder, const struct elf_file *file) {
    struct slice name = package_name(finder, file);
    finder->path.size = 0;
    buffer_add(&finder->path, folder_of(file));
    buffer_add(&finder->path, name);
    debug_file_search_offer_entries(finder, slice_contains(name, "!") ? slice_after_last(name, "!") : name,
                                    buffer_slice(&finder->path));
}

/* Where the compiler wrote the .dwo, and so where the next build writes its own. */
static const char *recorded_path(struct debug_file_search *finder) {
    struct slice path = finder->request->path, folder = path_is_absolute(path) ? NO_SLICE : finder->request->folder;
    finder->path.size = 0;
    if (path.size && !finder->files->search.is_confined && !path_is_remote(path_is_absolute(path) ? path : folder)) {
        path_append(&finder->path, folder);
        path_append(&finder->path, path);
    }
    return buffer_text(&finder->path);
}

static void try_split_places(struct debug_file_search *finder, const struct elf_file *referrer) {
    const struct elf_file *main_file = finder->files->main;
    struct slice path = finder->request->path;
    finder->path.size = 0;
    buffer_printf(&finder->path, "%s.dwp", main_file->path);
    debug_file_search_offer(finder, buffer_text(&finder->path));
    try_path(finder, NO_SLICE, folder_of(main_file), package_name(finder, main_file));
    if (referrer != main_file)
        try_path(finder, NO_SLICE, folder_of(referrer), package_name(finder, referrer));
    debug_file_search_offer(finder, recorded_path(finder));
    if (!path_is_absolute(path))
        try_trusting(finder, NO_SLICE, folder_of(referrer), path);
    try_trusting(finder, NO_SLICE, folder_of(referrer), path_name(path));
    try_search(finder, package_name(finder, main_file));
    try_search(finder, path_name(path));
    if (!main_file->is_on_disk)
        try_package_entry(finder, main_file);
    debug_file_search_offer_entries(finder, path_name(path), NO_SLICE);
}

static void try_split_file(struct debug_file_search *finder, const struct elf_file *referrer) {
    debug_file_search_take_times(finder, referrer, recorded_path(finder));
    try_split_places(finder, referrer);
    finder->is_second_round = true;
    if (finder->has_put_off && !debug_file_search_is_over(finder))
        try_split_places(finder, referrer);
}

/* A store of the first format has no checksums. */
static bool is_stored(const struct elf_file *file) {
    return file->elf.checksums.table.size || slice_contains(slice_of(file->path), ".build-id/");
}

struct elf_file *companion_find(struct file_set *files, const struct elf_file *referrer,
                                const struct companion_request *request, struct unstack_error *error) {
    static const char *const roles[] = {
        [COMPANION_DEBUG] = "debug file", [COMPANION_SUPPLEMENT] = "dwz file", [COMPANION_SPLIT] = "split DWARF file"};
    struct debug_file_search finder = {
        .files = files, .request = request, .refusal = error, .is_stored = is_stored(files->main)};
    error->code = UNSTACK_OK;
    try_stored_parts(&finder);
    (request->kind == COMPANION_SPLIT ? try_split_file : try_linked_file)(&finder, referrer);
    if (finder.path.failed || finder.name.failed)
        fail_no_memory(error);
    else if (error->code != UNSTACK_OK)
        error_prefix(error, "its %s was refused", roles[request->kind]);
    else if (!finder.found)
        error_set(error, UNSTACK_SYSTEM, "its %s %.*s was not found", roles[request->kind], SLICE_ARG(request->path));
    buffer_free(&finder.path);
    buffer_free(&finder.name);
    return finder.found;
}

struct debug_link {
    const struct elf *stripped;
    uint32_t crc;
};

static bool fail_other_id(struct slice found, struct slice wanted, struct unstack_error *error) {
    struct buffer ids = {0};
    buffer_add_hex_bytes(&ids, found);
    buffer_add_text(&ids, ", not ");
    buffer_add_hex_bytes(&ids, wanted);
    error_set(error, UNSTACK_MISMATCH, "it is from another build: its build ID is %s", buffer_text(&ids));
    buffer_free(&ids);
    return false;
}

/* IDs where both have one: the CRC reads the whole file, and no longer holds once that is recompressed. */
static bool accept_debug_file(void *asker, struct companion *offered, struct unstack_error *error) {
    const struct debug_link *link = asker;
    struct elf *elf = offered->elf;
    struct slice wanted = link->stripped->build_id;
    bool adds_names = elf_section_of_type(elf, SHT_SYMTAB) && !elf_section_of_type(link->stripped, SHT_SYMTAB);
    if (!dwarf_is_in(elf) && !adds_names) /* such as the stripped file itself, where the link has the same name */
        return fail(error, UNSTACK_SYSTEM, "it holds no debug data");
    if (wanted.size && elf->build_id.size && !slice_equal(elf->build_id, wanted))
        return fail_other_id(elf->build_id, wanted, error);
    if (wanted.size && elf->build_id.size)
        return !code_differs(link->stripped, elf, COMPARE_SAMPLES) ||
               fail(error, UNSTACK_MISMATCH, "it is from another build: it has the same build ID, but other code");
    return libdeflate_crc32(0, elf->bytes.data, elf->bytes.size) == link->crc ||
           fail(error, UNSTACK_MISMATCH, "it is from another build: its CRC differs from that in .gnu_debuglink");
}

bool companion_find_debug(struct file_set *files, struct elf_file **debug, struct unstack_error *error) {
    struct elf *elf = &files->main->elf;
    struct debug_link link = {.stripped = elf};
    struct companion_request request = {
        .kind = COMPANION_DEBUG, .build_id = elf->build_id, .accept = accept_debug_file, .asker = &link};
    struct slice bytes;
    *debug = NULL;
    if (!elf_contents(elf, elf_section(elf, ".gnu_debuglink"), &bytes, error))
        return false;
    struct cursor cursor = cursor_over(bytes);
    request.path = cursor_string(&cursor);
    cursor_skip(&cursor, 3 - request.path.size % 4);
    link.crc = cursor_u32(&cursor);
    if (bytes.size && !cursor_check(&cursor, ".gnu_debuglink", error))
        return false;
    *debug = companion_find(files, files->main, &request, error);
    return *debug || error->code == UNSTACK_SYSTEM;
}
