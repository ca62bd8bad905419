#include "symbols/search/catalog.h"

#include "base/bounds.h"

struct catalog_listing {
    struct catalog *catalog;
    struct table seen_folders; /* by device and inode, so that a link cannot lead in a circle */
    struct buffer path;
};

void catalog_add_problem(struct catalog *catalog, const struct unstack_error *error) {
    catalog->arena.failed |= error->code == UNSTACK_NO_MEMORY;
    struct slice message = arena_copy(&catalog->arena, slice_of(error->message));
    ARENA_PUSH(&catalog->arena, &catalog->problems, message);
}

static void file_under(struct catalog *catalog, struct table *table, struct slice key, struct listed_file *file) {
    file_list *files = table_get_or_add(table, key, &catalog->arena, sizeof *files);
    if (files)
        ARENA_PUSH(&catalog->arena, files, file);
}

void catalog_file_under(struct catalog *catalog, struct slice stem, struct listed_file *file) {
    file_under(catalog, &catalog->by_stem, stem, file);
}

struct listed_file *catalog_add_file(struct catalog *catalog, struct slice path, struct slice name,
                                     enum file_role role) {
    struct listed_file *file = ARENA_NEW(&catalog->arena, struct listed_file, 1);
    if (!file || !ARENA_PUSH(&catalog->arena, &catalog->by_role[role], file))
        return NULL;
    file->path = arena_copy(&catalog->arena, path);
    name = slice_from(file->path, path.size - name.size);
    if (role == FILE_LIBRARY || role == FILE_COMPANION || role == FILE_BY_ID || role == FILE_UNKNOWN)
        file_under(catalog, &catalog->by_name, path_name(name), file);
    if (role == FILE_BY_ID)
        catalog_file_under(catalog,
                           arena_printf(&catalog->arena, "%.*s%.*s", SLICE_ARG(path_name(path_folder(name))),
                                        SLICE_ARG(slice_before(path_name(name), "."))),
                           file);
    else if (role != FILE_ARCHIVE && role != FILE_TEXT && role != FILE_JSON)
        catalog_file_under(catalog, library_stem(name), file);
    return file;
}

/* Folders */

struct folder_entry {
    struct slice name;
    enum file_kind kind;
};

struct catalog_folder {
    struct arena arena;
    ARRAY_OF(struct folder_entry) entries;
    bool may_be_store;
};

static bool note_entry(void *context, const char *name, enum file_kind kind) {
    static const char *const histories[] = {".git", ".hg", ".svn", ".repo", NULL};
    struct catalog_folder *folder = context;
    struct slice text = slice_of(name);
    folder->may_be_store |= slice_is(text, STORE_MARK);
    if (kind == FILE_OTHER || (kind == FILE_REGULAR && file_role_of(text) == FILE_IRRELEVANT) ||
        slice_any(text, slice_is, histories))
        return true;
    struct folder_entry entry = {arena_copy(&folder->arena, text), kind};
    return ARENA_PUSH(&folder->arena, &folder->entries, entry);
}

static int by_name(const void *a, const void *b) {
    return slice_compare(((const struct folder_entry *)a)->name, ((const struct folder_entry *)b)->name);
}

static bool is_new_folder(struct catalog_listing *listing, struct file_stamp stamp) {
    uint64_t identity[] = {stamp.device, stamp.inode};
    struct slice key = {(const char *)identity, sizeof identity};
    if (table_get(&listing->seen_folders, key))
        return false;
    struct arena *arena = &listing->catalog->arena;
    arena->failed |= !table_put(&listing->seen_folders, arena_copy(arena, key), listing);
    return !arena->failed;
}

/* Whether the folder is a store, and so is not to be listed. */
static bool take_store(struct catalog *catalog, struct slice path) {
    struct unstack_error error;
    bool is_store;
    while (path.size > 1 && slice_ends(path, "/"))
        path.size--;
    if (!store_detect(path, &is_store, &error))
        catalog_add_problem(catalog, &error);
    else if (is_store)
        ARENA_PUSH(&catalog->arena, &catalog->stores, arena_copy(&catalog->arena, path));
    return is_store;
}

static void list_subfolder(struct catalog_listing *listing, unsigned depth);

static void list_folder(struct catalog_listing *listing, unsigned depth) {
    struct catalog_folder folder = {0};
    struct unstack_error error;
    if (!folder_list(buffer_text(&listing->path), note_entry, &folder, &error))
        catalog_add_problem(listing->catalog, &error);
    if (folder.may_be_store && take_store(listing->catalog, buffer_slice(&listing->path)))
        folder.entries.count = 0;
    /* The same tree always gives the same order, and so the same choice among equal copies. */
    ARRAY_SORT(&folder.entries, by_name);
    if (!slice_ends(buffer_slice(&listing->path), "/"))
        buffer_add_byte(&listing->path, '/');
    size_t folder_size = listing->path.size;
    for (size_t i = 0; i < folder.entries.count; i++) {
        listing->path.size = folder_size;
        buffer_add(&listing->path, folder.entries.items[i].name);
        struct slice whole = buffer_slice(&listing->path);
        if (folder.entries.items[i].kind == FILE_FOLDER)
            list_subfolder(listing, depth + 1);
        else
            catalog_add_file(listing->catalog, whole, whole, file_role_of(whole));
    }
    listing->catalog->arena.failed |= folder.arena.failed;
    arena_free(&folder.arena);
}

static void list_subfolder(struct catalog_listing *listing, unsigned depth) {
    struct file_stamp stamp;
    struct unstack_error error;
    const char *path = buffer_text(&listing->path);
    if (!file_stamp(path, &stamp, &error)) {
        /* A build may have removed it since. */
        if (!file_is_absent(path))
            catalog_add_problem(listing->catalog, &error);
    } else if (depth > MAX_FOLDER_DEPTH) {
        error_set(&error, UNSTACK_LIMIT, "not searched: more than %d folders deep", MAX_FOLDER_DEPTH);
        error_prefix(&error, "%s", path);
        catalog_add_problem(listing->catalog, &error);
    } else if (is_new_folder(listing, stamp)) {
        list_folder(listing, depth);
    }
}

/* Roots */

static void list_named_file(struct catalog *catalog, struct slice root) {
    char bytes[4];
    size_t size = sizeof bytes;
    struct unstack_error told_when_added;
    if (!file_read_head(root.data, bytes, &size, &told_when_added))
        return;
    enum file_role role = file_role_of(root) == FILE_COMPANION ? FILE_COMPANION : FILE_LIBRARY;
    role = zip_starts((struct slice){bytes, size}) ? FILE_ARCHIVE : role;
    bool is_elf = slice_is((struct slice){bytes, size}, "\177ELF");
    struct listed_file *file = catalog_add_file(catalog, root, root, role);
    if (!file)
        return;
    file->was_named = true;
    /* A library's faults were reported by unstack_symbols_add(). */
    file->is_problem_told = is_elf || file_role_of(root) == FILE_LIBRARY || size == 0;
    if (role == FILE_LIBRARY)
        ARENA_PUSH(&catalog->arena, &catalog->named, file);
}

static void list_root(struct catalog_listing *listing, struct slice root) {
    struct file_stamp stamp;
    struct unstack_error told_when_added;
    if (!file_stamp(root.data, &stamp, &told_when_added))
        return;
    if (stamp.kind != FILE_FOLDER) {
        list_named_file(listing->catalog, root);
    } else if (is_new_folder(listing, stamp) && !take_store(listing->catalog, root)) {
        listing->path.size = 0;
        buffer_add(&listing->path, root);
        list_folder(listing, 0);
    }
}

struct catalog *catalog_make(const struct slice *roots, size_t root_count) {
    struct catalog *catalog = calloc(1, sizeof *catalog);
    if (!catalog)
        return NULL;
    uint64_t start = clock_ns();
    struct catalog_listing listing = {.catalog = catalog};
    for (size_t i = 0; i < root_count; i++)
        list_root(&listing, roots[i]);
    /* Last, so that loose files come first in every list: they cost least to open. */
    catalog_list_archives(catalog);
    bool has_failed = catalog->arena.failed || listing.path.failed;
    table_free(&listing.seen_folders);
    buffer_free(&listing.path);
    catalog->made_ns = clock_ns();
    catalog->cost_ns = catalog->made_ns - start;
    if (!has_failed)
        return catalog;
    catalog_free(catalog);
    return NULL;
}

void catalog_free(struct catalog *catalog) {
    if (!catalog)
        return;
    for (size_t i = 0; i < catalog->by_role[FILE_ARCHIVE].count; i++)
        free(catalog->by_role[FILE_ARCHIVE].items[i]->unpacked);
    table_free(&catalog->by_stem);
    table_free(&catalog->by_name);
    table_free(&catalog->built_apps);
    table_free(&catalog->stored_by_path);
    table_free(&catalog->filed_from_stores);
    arena_free(&catalog->arena);
    free(catalog);
}

static const file_list *files_under(const struct table *table, struct slice key) {
    static const file_list none = {0};
    const file_list *files = table_get(table, key);
    return files ? files : &none;
}

const file_list *catalog_with_stem(const struct catalog *catalog, struct slice stem) {
    return files_under(&catalog->by_stem, stem);
}

const file_list *catalog_with_name(const struct catalog *catalog, struct slice name) {
    return files_under(&catalog->by_name, name);
}

void catalog_tell_problems(struct catalog *catalog, struct symbol_request *request) {
    for (size_t i = 0; i < catalog->problems.count; i++)
        request_remark(request, catalog->problems.items[i]);
    catalog->problems.count = 0;
}

void catalog_note_problem(struct catalog *catalog, struct slice *problem, const struct unstack_error *error) {
    catalog->arena.failed |= error->code == UNSTACK_NO_MEMORY;
    *problem = arena_copy(&catalog->arena, slice_of(error->message));
}

struct slice listed_file_tell_problem(struct listed_file *file, struct slice problem, struct symbol_request *request) {
    if (!file->is_problem_told)
        request_remark(request, problem);
    file->is_problem_told = true;
    return arena_copy(request->arena, problem);
}
