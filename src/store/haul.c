/* It searches as decoding does, so a store keeps what decoding would have used. */
#include "store/haul.h"

#include "base/file_name.h"
#include "formats/dex/set.h"
#include "formats/elf/identity.h"
#include "store/libraries.h"
#include "symbols/document_search.h"

#include <sha2.h>

struct slice sha256_of(struct arena *arena, struct slice bytes) {
    char hex[SHA256_DIGEST_STRING_LENGTH];
    return arena_copy(arena, slice_of(SHA256Data((const uint8_t *)bytes.data, bytes.size, hex)));
}

static bool is_new(struct haul *haul, struct slice key) {
    if (table_get(&haul->seen, key))
        return false;
    haul->writer->arena.failed |= !table_put(&haul->seen, key, haul);
    return true;
}

static void add_app(struct haul *haul, struct app_identity app) {
    bool is_known = !app_is_known(&app);
    for (size_t i = 0; i < haul->apps.count; i++)
        is_known |= app_equals(&haul->apps.items[i], &app);
    if (!is_known)
        ARENA_PUSH(&haul->writer->arena, &haul->apps, app);
}

/* Paths */

static struct slice last_two_parts(struct slice path) {
    return slice_from(path, path_folder(path_folder(path)).size);
}

/* From the last two parts of its root on, since folders' names tell a release's map from a debug build's. */
static void add_origin(const struct haul *haul, struct slice path, struct buffer *origin) {
    struct slice root = NO_SLICE;
    struct buffer real = {0};
    struct unstack_error then_it_has_no_name;
    for (size_t i = 0; i < haul->symbols->roots.count; i++)
        if (slice_has_prefix(path, haul->symbols->roots.items[i]) && haul->symbols->roots.items[i].size > root.size)
            root = haul->symbols->roots.items[i];
    struct slice rest = slice_from(path, root.size);
    /* A link's own name is the one that the user knows. */
    bool is_file = !rest.size || slice_starts(rest, "!");
    struct slice resolved = is_file ? arena_copy(&haul->writer->arena, path_folder(root)) : root;
    if (file_real_path(resolved.size ? resolved.data : ".", &real, &then_it_has_no_name))
        buffer_add(origin, is_file ? path_name(buffer_slice(&real)) : last_two_parts(buffer_slice(&real)));
    buffer_printf(origin, "/%.*s%.*s", SLICE_ARG(is_file ? path_name(root) : NO_SLICE), SLICE_ARG(rest));
    buffer_free(&real);
}

/* An archive becomes a folder, with its "!". */
static struct slice stored_path(struct haul *haul, struct slice path, size_t number) {
    struct buffer origin = {0}, stored = {0};
    add_origin(haul, path, &origin);
    buffer_add_text(&stored, "files");
    if (number > 1)
        buffer_add_decimal(&stored, number);
    size_t depth = 0;
    for (struct slice rest = buffer_slice(&origin); rest.size;) {
        struct slice part = slice_before(slice_before(rest, "/"), "\\");
        size_t mark = slice_find_byte(part, '!');
        part = mark == NOT_FOUND ? part : slice_first(part, mark + 1);
        rest = slice_from(rest, part.size + (mark == NOT_FOUND));
        if (part.size && (depth++ < LIMIT_FOLDER_DEPTH || !rest.size)) {
            buffer_add_byte(&stored, '/');
            buffer_add_file_name(&stored, part);
        }
    }
    struct slice kept = arena_copy(&haul->writer->arena, buffer_slice(&stored));
    haul->writer->arena.failed |= origin.failed || stored.failed;
    buffer_free(&origin);
    buffer_free(&stored);
    return kept;
}

/* Some file systems take names that differ in case for one. */
static struct slice unique_path(struct haul *haul, struct slice path) {
    struct arena *arena = &haul->writer->arena;
    for (size_t number = 1;; number++) {
        struct slice stored = stored_path(haul, path, number), folded = arena_copy(arena, stored);
        for (size_t i = 0; i < folded.size; i++)
            ((char *)folded.data)[i] |= 'a' - 'A';
        if (arena->failed || is_new(haul, folded))
            return stored;
    }
}

/* Libraries */

/* libshop.so for libshop.so.dbg, and for a file that is named by its ID. */
static struct slice library_name(const struct listed_file *file, const struct binary_info *info) {
    struct slice name = slice_after_last(path_name(file->path), "!");
    name = name.size ? name : path_name(file->path);
    bool has_other_name = !slice_contains(name, ".so") || slice_equal(library_stem(name), library_stem(info->soname));
    return info->soname.size && has_other_name ? info->soname : name;
}

static void add_library(struct haul *haul, struct slice name, struct slice id, enum abi abi) {
    struct arena *arena = &haul->writer->arena;
    struct release_library library = {arena_copy(arena, name), library_id_hex(arena, id), abi};
    struct slice key = arena_printf(arena, "%s %.*s", library.id_hex.data, SLICE_ARG(library_stem(name)));
    if (!arena->failed && is_new(haul, key))
        ARENA_PUSH(arena, &haul->items, (struct hauled){.library = library});
}

static bool keep_library(struct haul *haul, const struct listed_file *file, struct binary *binary) {
    struct writer *writer = haul->writer;
    const struct binary_info *info = binary_info(binary);
    struct file_set *files;
    struct unstack_error lack;
    if (!binary_gather_files(binary, &files, &lack))
        writer_remark(writer, false, "%s; some frames will lack their lines or inlined calls", lack.message);
    if (store_library_path(&writer->arena, writer->store, library_id_hex(&writer->arena, info->build_id), "").size) {
        add_library(haul, library_name(file, info), info->build_id, info->abi);
        for (const struct held_file *part = atomic_load(&files->companions); part; part = part->next)
            if (part->was_sought && part->kind == COMPANION_SUPPLEMENT)
                add_library(haul, NO_SLICE, part->sought_id, ABI_UNKNOWN);
        return library_put(writer, files);
    }
    struct hauled item = {.file.sha256 = sha256_of(&writer->arena, files->main->storage.bytes), .binary = binary};
    if (!is_new(haul, item.file.sha256))
        return true;
    item.file.path = unique_path(haul, file->path);
    if (ARENA_PUSH(&writer->arena, &haul->items, item))
        binary_retain(binary);
    return true;
}

/* CMake leaves the programs with which it tries the compiler. A linker script may be called libc++.so. */
static bool is_worth_opening(struct haul *haul, struct listed_file *file) {
    char bytes[ELF_HEAD_BYTES];
    struct slice head;
    struct elf_identity identity;
    struct unstack_error error;
    if (!file->was_named && slice_contains(file->path, "/CMakeFiles/"))
        return false;
    if (listed_file_head(file, bytes, sizeof bytes, &head, &error))
        return elf_identify(head, &identity)
                   ? identity.is_loadable
                   : slice_starts(head, "\177ELF") && file_role_of(file->path) != FILE_UNKNOWN;
    writer_remark(haul->writer, true, "%s", error.message);
    return false;
}

static bool gather_libraries(struct haul *haul, const file_list *files) {
    bool is_ok = true;
    for (size_t i = 0; is_ok && i < files->count; i++) {
        struct unstack_error error;
        if (!is_worth_opening(haul, files->items[i]))
            continue;
        struct binary *binary = symbols_open_binary(haul->symbols, files->items[i], &error);
        if (binary)
            is_ok = keep_library(haul, files->items[i], binary);
        else if (!files->items[i]->was_named) /* that was told when it was added */
            writer_remark(haul->writer, true, "%s", error.message);
        binary_release(binary);
        symbols_close_files(haul->symbols);
    }
    return is_ok;
}

/* Apps and documents */

static struct app_identity app_of(struct haul *haul, struct slice path, struct slice archive) {
    struct app_identity app = {0};
    struct unstack_error error;
    if (zip_starts(archive) && !manifest_of_archive(archive, &haul->writer->arena, &app, &error))
        writer_remark(haul->writer, false, "%s: %s; so its version is not known", path.data, error.message);
    return app;
}

static void gather_harmonyos_apps(struct haul *haul, const file_list *archives) {
    for (size_t i = 0; i < archives->count; i++) {
        struct listed_file *file = archives->items[i];
        struct binary_storage storage;
        struct unstack_error told_by_the_listing;
        if (!slice_ends(file->path, ".hap") || !listed_file_load(file, &storage, &told_by_the_listing))
            continue;
        add_app(haul, app_of(haul, file->path, storage.bytes));
        file_unmap(&storage.mapping);
        free(storage.heap);
    }
}

static bool is_needed(struct haul *haul, const struct document *document, struct slice sha256) {
    if (document->kind == DOCUMENT_DEX && !document->dex->entries.count && !slice_ends(document->path, ".apk"))
        return false;
    /* A map's folder says which build it is of, and which name cache is its own. */
    return (document->kind != DOCUMENT_MAPPING && document->kind != DOCUMENT_DEX) || is_new(haul, sha256);
}

static void keep_document(struct haul *haul, struct document *document) {
    struct arena *arena = &haul->writer->arena;
    struct unstack_error told_when_decoding;
    struct hauled item = {.file = {.kind = document->kind,
                                   .map_id = document->map_id,
                                   .sha256 = sha256_of(arena, document->storage.bytes),
                                   .was_named = document->was_named},
                          .document = document};
    if (!is_needed(haul, document, item.file.sha256))
        return;
    item.file.path = unique_path(haul, document->path);
    if (document->kind == DOCUMENT_DEX) {
        item.app = app_of(haul, document->path, document->storage.bytes);
        dex_set_map_id(document->dex, &item.tie, &told_when_decoding);
    } else if ((document->kind == DOCUMENT_ARK_MAP || document->kind == DOCUMENT_NAME_CACHE) &&
               !haul->writer->is_confined) {
        item.app = manifest_of_project(document->on_disk.data, arena);
    }
    if (ARENA_PUSH(arena, &haul->items, item))
        document_retain(document);
}

static void gather_documents(struct haul *haul, enum document_kind kind) {
    struct report report = {0};
    struct documents documents;
    symbols_find_documents(haul->symbols, &report, (struct document_query){.kind = kind}, &documents);
    for (size_t i = 0; i < report.remarks.count; i++)
        writer_remark(haul->writer, true, "%s", report.remarks.items[i].data);
    for (size_t i = 0; i < documents.found.count; i++)
        keep_document(haul, documents.found.items[i]);
    haul->writer->arena.failed |= report.arena.failed;
    documents_release(&documents);
    arena_free(&report.arena);
}

/* What was built says more than a project's settings, which may have moved on since. */
static void settle_apps(struct haul *haul) {
    bool has_haps = haul->apps.count > 0;
    for (size_t i = 0; i < haul->items.count; i++) {
        struct hauled *item = &haul->items.items[i];
        if (has_haps && item->file.kind != DOCUMENT_DEX)
            item->app = (struct app_identity){0};
        add_app(haul, item->app);
    }
}

static bool add_roots(struct haul *haul, const struct store_addition *addition) {
    struct writer *writer = haul->writer;
    for (size_t i = 0; i < addition->path_count; i++) {
        if (store_is_at(slice_of(addition->paths[i])))
            return fail(writer->error, UNSTACK_INVALID, "%s: this is a store itself", addition->paths[i]);
        if (unstack_symbols_add(haul->symbols, addition->paths[i], writer->error))
            continue;
        if (writer->error->code == UNSTACK_SYSTEM || writer->error->code == UNSTACK_NO_MEMORY)
            return false;
        writer_remark(writer, true, "%s", writer->error->message);
    }
    return symbols_relist(haul->symbols, writer->error);
}

bool haul_gather(struct haul *haul, struct writer *writer, const struct store_addition *addition) {
    static const enum file_role roles[] = {FILE_LIBRARY, FILE_BY_ID, FILE_UNKNOWN};
    static const enum document_kind kinds[] = {DOCUMENT_DEX, DOCUMENT_MAPPING, DOCUMENT_ARK_MAP, DOCUMENT_NAME_CACHE,
                                               DOCUMENT_JS_MAP};
    *haul = (struct haul){.writer = writer, .symbols = unstack_symbols_new()};
    if (!haul->symbols)
        return fail_no_memory(writer->error);
    haul->symbols->ignores_stores = true;
    haul->symbols->is_confined = writer->is_confined = addition->is_confined;
    if (!add_roots(haul, addition))
        return false;
    struct catalog *catalog = haul->symbols->catalog;
    for (size_t i = 0; i < catalog->problems.count; i++)
        writer_remark(writer, true, "%s", catalog->problems.items[i].data);
    catalog->problems.count = 0;
    for (size_t i = 0; i < COUNT_OF(roles); i++)
        if (!gather_libraries(haul, &catalog->by_role[roles[i]]))
            return false;
    gather_harmonyos_apps(haul, &catalog->by_role[FILE_ARCHIVE]);
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        gather_documents(haul, kinds[i]);
    settle_apps(haul);
    return !writer->arena.failed || fail_no_memory(writer->error);
}

void haul_free(struct haul *haul) {
    for (size_t i = 0; i < haul->items.count; i++) {
        document_release(haul->items.items[i].document);
        binary_release(haul->items.items[i].binary);
    }
    table_free(&haul->seen);
    unstack_symbols_free(haul->symbols);
}
