/* Where the files that complete a binary are sought, and how a debug file proves that it belongs. */
#include "symbols/files/debug_file_search.h"

#include "base/file_name.h"
#include "formats/paths.h"
#include "symbols/files/same_code.h"

#include <libdeflate.h>

static const char debug_root[] = "/usr/lib/debug";

static void try_path(struct hunt *hunt, struct slice root, struct slice folder, struct slice name) {
    hunt->path.size = 0;
    path_append(&hunt->path, root);
    path_append(&hunt->path, folder);
    path_append(&hunt->path, name);
    if (name.size)
        hunt_offer(hunt, buffer_text(&hunt->path));
}

/* For a place that the binary's own text leads to, or that lies outside its folder. */
static void try_trusting(struct hunt *hunt, struct slice root, struct slice folder, struct slice name) {
    if (!hunt->files->search.is_confined)
        try_path(hunt, root, folder, name);
}

static void try_search(struct hunt *hunt, struct slice name) {
    const struct companion_search *search = &hunt->files->search;
    if (search->find && name.size && !hunt_is_over(hunt))
        search->find(search->context, name, hunt_offer, hunt);
}

/* With its last separator, so that the root is not empty. */
static struct slice folder_of(const struct held_file *file) {
    struct slice path = slice_of(file->path);
    return slice_first(path, path.size - path_name(path).size);
}

/* Leaves the file's path within a tree in `hunt->name`. */
static void try_build_id_trees(struct hunt *hunt) {
    struct slice id = hunt->request->build_id;
    hunt->name.size = 0;
    if (id.size < 2)
        return;
    buffer_add_text(&hunt->name, ".build-id/");
    buffer_add_hex_bytes(&hunt->name, slice_first(id, 1));
    buffer_add_byte(&hunt->name, '/');
    buffer_add_hex_bytes(&hunt->name, slice_from(id, 1));
    buffer_add_text(&hunt->name, ".debug");
    try_path(hunt, NO_SLICE, folder_of(hunt->files->main), buffer_slice(&hunt->name));
    try_trusting(hunt, NO_SLICE, slice_of(debug_root), buffer_slice(&hunt->name));
    struct slice tree = path_folder(path_folder(slice_of(hunt->files->main->path)));
    if (hunt->request->kind == COMPANION_SUPPLEMENT && slice_is(path_name(tree), ".build-id"))
        try_path(hunt, NO_SLICE, tree, slice_after(buffer_slice(&hunt->name), "/"));
}

void companion_part_path(struct buffer *path, const char *library, struct slice name, size_t number) {
    path->size = 0;
    buffer_printf(path, "%s" PARTS_SUFFIX "/", library);
    if (number > 1)
        buffer_printf(path, "%zu/", number);
    buffer_add(path, name);
}

static void try_stored_parts(struct hunt *hunt) {
    hunt->name.size = 0;
    buffer_add_file_name(&hunt->name, path_name(hunt->request->path));
    struct slice name = buffer_slice(&hunt->name);
    for (size_t number = 1; name.size && !hunt_is_over(hunt); number++) {
        companion_part_path(&hunt->path, hunt->files->main->path, name, number);
        if (!file_exists(buffer_text(&hunt->path)))
            break;
        hunt_offer(hunt, buffer_text(&hunt->path));
    }
}

static void try_fetching(struct hunt *hunt) {
    const struct companion_search *search = &hunt->files->search;
    if (!search->fetch || hunt->request->kind != COMPANION_SUPPLEMENT || hunt_is_over(hunt))
        return;
    hunt->name.size = hunt->path.size = 0;
    buffer_add_hex_bytes(&hunt->name, hunt->request->build_id);
    search->fetch(search->context, buffer_slice(&hunt->name), &hunt->path);
    hunt_offer(hunt, buffer_text(&hunt->path));
}

static void try_linked_file(struct hunt *hunt, const struct held_file *referrer) {
    struct slice path = hunt->request->path, folder = folder_of(referrer), name = path_name(path);
    if (hunt->request->kind == COMPANION_SUPPLEMENT && !path_is_remote(path))
        try_trusting(hunt, NO_SLICE, path_is_absolute(path) ? NO_SLICE : folder, path);
    try_trusting(hunt, NO_SLICE, folder, name);
    try_trusting(hunt, folder, slice_of(".debug"), name);
    try_build_id_trees(hunt);
    if (scan_peek(folder) == '/')
        try_trusting(hunt, slice_of(debug_root), slice_from(folder, 1), name);
    try_search(hunt, name);
    try_search(hunt, path_name(buffer_slice(&hunt->name)));
    /* A debug file in an archive is matched by its build ID, without inflating every library of that name. */
    if (hunt->request->kind == COMPANION_SUPPLEMENT) {
        hunt_offer_entries(hunt, name, NO_SLICE);
        hunt_offer_entries(hunt, path_name(buffer_slice(&hunt->name)), NO_SLICE);
    }
    try_fetching(hunt);
}

/* libx.so.debug and libx.so.dbg share the package of libx.so. */
static struct slice package_name(struct hunt *hunt, const struct held_file *file) {
    static const char *const debug_suffixes[] = {".debug", ".dbg", NULL};
    struct slice name = path_name(slice_of(file->path));
    hunt->name.size = 0;
    buffer_add(&hunt->name, slice_any(name, slice_ends, debug_suffixes) ? slice_before_last(name, ".") : name);
    buffer_add_text(&hunt->name, ".dwp");
    return buffer_slice(&hunt->name);
}

/* Only the one beside the library: each ABI has a large package of that name. */
static void try_package_entry(struct hunt *hunt, const struct held_file *file) {
    struct slice name = package_name(hunt, file);
    hunt->path.size = 0;
    buffer_add(&hunt->path, folder_of(file));
    buffer_add(&hunt->path, name);
    hunt_offer_entries(hunt, slice_contains(name, "!") ? slice_after_last(name, "!") : name, buffer_slice(&hunt->path));
}

/* Where the compiler wrote the .dwo, and so where the next build writes its own. */
static const char *recorded_path(struct hunt *hunt) {
    struct slice path = hunt->request->path, folder = path_is_absolute(path) ? NO_SLICE : hunt->request->folder;
    hunt->path.size = 0;
    if (path.size && !hunt->files->search.is_confined && !path_is_remote(path_is_absolute(path) ? path : folder)) {
        path_append(&hunt->path, folder);
        path_append(&hunt->path, path);
    }
    return buffer_text(&hunt->path);
}

static void try_split_places(struct hunt *hunt, const struct held_file *referrer) {
    const struct held_file *main_file = hunt->files->main;
    struct slice path = hunt->request->path;
    hunt->path.size = 0;
    buffer_printf(&hunt->path, "%s.dwp", main_file->path);
    hunt_offer(hunt, buffer_text(&hunt->path));
    try_path(hunt, NO_SLICE, folder_of(main_file), package_name(hunt, main_file));
    if (referrer != main_file)
        try_path(hunt, NO_SLICE, folder_of(referrer), package_name(hunt, referrer));
    hunt_offer(hunt, recorded_path(hunt));
    if (!path_is_absolute(path))
        try_trusting(hunt, NO_SLICE, folder_of(referrer), path);
    try_trusting(hunt, NO_SLICE, folder_of(referrer), path_name(path));
    try_search(hunt, package_name(hunt, main_file));
    try_search(hunt, path_name(path));
    if (!main_file->is_on_disk)
        try_package_entry(hunt, main_file);
    hunt_offer_entries(hunt, path_name(path), NO_SLICE);
}

static void try_split_file(struct hunt *hunt, const struct held_file *referrer) {
    hunt_take_times(hunt, referrer, recorded_path(hunt));
    try_split_places(hunt, referrer);
    hunt->is_second_round = true;
    if (hunt->has_put_off && !hunt_is_over(hunt))
        try_split_places(hunt, referrer);
}

/* A store of the first format has no checksums. */
static bool is_stored(const struct held_file *file) {
    return file->elf.checksums.table.size || slice_contains(slice_of(file->path), ".build-id/");
}

struct held_file *companion_find(struct file_set *files, const struct held_file *referrer,
                                 const struct companion_request *request, struct unstack_error *error) {
    static const char *const roles[] = {
        [COMPANION_DEBUG] = "debug file", [COMPANION_SUPPLEMENT] = "dwz file", [COMPANION_SPLIT] = "split DWARF file"};
    struct hunt hunt = {.files = files, .request = request, .refusal = error, .is_stored = is_stored(files->main)};
    error->code = UNSTACK_OK;
    try_stored_parts(&hunt);
    (request->kind == COMPANION_SPLIT ? try_split_file : try_linked_file)(&hunt, referrer);
    if (hunt.path.failed || hunt.name.failed)
        fail_no_memory(error);
    else if (error->code != UNSTACK_OK)
        error_prefix(error, "its %s was refused", roles[request->kind]);
    else if (!hunt.found)
        error_set(error, UNSTACK_SYSTEM, "its %s %.*s was not found", roles[request->kind], SLICE_ARG(request->path));
    buffer_free(&hunt.path);
    buffer_free(&hunt.name);
    return hunt.found;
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

bool companion_find_debug(struct file_set *files, struct held_file **debug, struct unstack_error *error) {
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
