#include "store/libraries.h"

#include "base/file_name.h"

enum detail { HOLDS_NOTHING, HOLDS_EXPORTS, HOLDS_MINI_DEBUG_INFO, HOLDS_NAMES, HOLDS_LINES };

struct source library_source(const struct held_file *file) {
    return (struct source){file->storage.bytes, file->is_on_disk ? file->path : NULL, file->storage.mapping.stamp};
}

static enum detail detail_of(const struct held_file *file) {
    if (!file)
        return HOLDS_NOTHING;
    if (dwarf_is_in(&file->elf))
        return HOLDS_LINES;
    if (elf_section_of_type(&file->elf, SHT_SYMTAB))
        return HOLDS_NAMES;
    return elf_section(&file->elf, ".gnu_debugdata") ? HOLDS_MINI_DEBUG_INFO : HOLDS_EXPORTS;
}

/* Between two with DWARF, one may have lost its symbol table, or some sections. */
static size_t debug_sections_in(const struct elf *elf) {
    size_t count = 0;
    for (size_t i = 0; i < elf->section_count; i++)
        count += slice_contains(elf->sections[i].name, "debug_") || elf->sections[i].header.type == SHT_SYMTAB;
    return count;
}

static bool is_better(const struct held_file *offered, const struct held_file *stored) {
    if (detail_of(offered) != detail_of(stored) || !stored)
        return detail_of(offered) > detail_of(stored);
    return debug_sections_in(&offered->elf) > debug_sections_in(&stored->elf);
}

/*
 * Sets *file to NULL for one that is missing or damaged, which any copy betters.
 * One that is out of reach for now may be the best copy there is, so that is a failure.
 */
static bool open_stored(struct slice path, struct slice id, struct held_file **file, struct unstack_error *error) {
    *file = path.size ? held_file_open(path.data, error) : NULL;
    if (!path.size)
        return fail_no_memory(error);
    if (!*file)
        return error->code != UNSTACK_NO_MEMORY && (error->code != UNSTACK_SYSTEM || file_is_absent(path.data));
    if (id.size && !slice_equal((*file)->elf.build_id, id)) {
        held_file_close(*file);
        *file = NULL;
    }
    return true;
}

static void close_stored(struct held_file *file) {
    if (file)
        held_file_close(file);
}

static bool has_code(const struct held_file *file) {
    return file && elf_has_code(&file->elf);
}

/* Repairing an address needs the machine code, which a debug file lacks. */
static bool put_code(struct writer *writer, struct slice best_path, const struct held_file *code, struct slice id) {
    struct slice path = arena_copy(&writer->arena, slice_before_last(best_path, "."));
    struct held_file *stored;
    if (!open_stored(path, id, &stored, writer->error))
        return false;
    bool is_there = stored != NULL;
    close_stored(stored);
    return is_there || writer_put(writer, path, library_source(code));
}

static bool offer_copy(struct writer *writer, struct slice path, const struct held_file *offered, struct slice id) {
    struct held_file *stored;
    if (!open_stored(path, id, &stored, writer->error))
        return false;
    bool replaces = is_better(offered, stored);
    const struct held_file *best = replaces ? offered : stored, *other = replaces ? stored : offered;
    bool is_put = (has_code(best) || !has_code(other) || put_code(writer, path, other, id)) &&
                  (!replaces || writer_put(writer, path, library_source(offered)));
    close_stored(stored);
    return is_put;
}

/* Sources in different folders may share a name, and so do their .dwo files. */
static bool put_part(struct writer *writer, struct slice library, const struct held_file *part) {
    struct buffer text = {0};
    buffer_add_file_name(&text, part->sought_name);
    struct slice name = arena_take(&writer->arena, &text);
    for (size_t number = 1;; number++) {
        struct held_file *stored;
        companion_part_path(&text, library.data, name, number);
        struct slice path = arena_take(&writer->arena, &text);
        if (writer->arena.failed)
            return fail_no_memory(writer->error);
        if (!open_stored(path, NO_SLICE, &stored, writer->error))
            return false;
        if (!stored)
            return writer_put(writer, path, library_source(part));
        bool is_same = slice_equal(stored->storage.bytes, part->storage.bytes);
        held_file_close(stored);
        if (is_same)
            return true;
    }
}

/* Where gdb and LLVM look for it. A package that lacks some units is smaller than a whole one. */
static bool put_package(struct writer *writer, struct slice library, const struct held_file *package) {
    struct slice path = arena_printf(&writer->arena, "%s.dwp", library.data);
    struct held_file *stored;
    if (!open_stored(path, NO_SLICE, &stored, writer->error))
        return false;
    bool is_needed = !stored || stored->storage.bytes.size < package->storage.bytes.size;
    close_stored(stored);
    return !is_needed || writer_put(writer, path, library_source(package));
}

static bool put_companion(struct writer *writer, struct slice library, const struct held_file *file) {
    struct slice id_hex = arena_hex(&writer->arena, file->sought_id);
    struct slice by_id = store_library_path(&writer->arena, writer->store, id_hex, ".debug");
    if (file->kind == COMPANION_DEBUG && slice_equal(by_id, library))
        return offer_copy(writer, library, file, file->elf.build_id);
    if (file->kind == COMPANION_SUPPLEMENT && by_id.size && slice_contains(library, "/.build-id/"))
        return writer_put(writer, by_id, library_source(file));
    if (file->kind == COMPANION_SPLIT &&
        (elf_section(&file->elf, ".debug_cu_index") || slice_ends(slice_of(file->path), ".dwp")))
        return put_package(writer, library, file);
    return put_part(writer, library, file);
}

bool library_put_companions(struct writer *writer, struct slice path, struct file_set *files) {
    for (const struct held_file *file = atomic_load(&files->companions); file; file = file->next)
        if (file->was_sought && !put_companion(writer, path, file))
            return false;
    return true;
}

/* The companions come first, so that no reader meets the library without them. */
bool library_put(struct writer *writer, struct file_set *files) {
    struct slice id = files->main->elf.build_id;
    struct slice path = store_library_path(&writer->arena, writer->store, arena_hex(&writer->arena, id), ".debug");
    if (writer->arena.failed)
        return fail_no_memory(writer->error);
    return library_put_companions(writer, path, files) && offer_copy(writer, path, files->main, id);
}

bool library_index(struct writer *writer, struct slice path) {
    struct binary *binary =
        binary_open(path.data, &(struct companion_search){.is_confined = writer->is_confined}, writer->error);
    bool is_indexed = binary && binary_write_index(binary, writer->error);
    binary_release(binary);
    return is_indexed;
}

bool library_remove(struct writer *writer, struct slice id_hex, bool is_dry_run, uint64_t *bytes) {
    static const char *const suffixes[] = {".debug", "", ".debug.index", ".debug.dwp", (".debug" PARTS_SUFFIX)};
    struct slice path = NO_SLICE;
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        path = store_library_path(&writer->arena, writer->store, id_hex, suffixes[i]);
        if (path.size && !writer_remove(writer, path, is_dry_run, bytes))
            return false;
    }
    struct unstack_error others_remain;
    if (path.size && !is_dry_run)
        file_remove(arena_printf(&writer->arena, "%.*s/", SLICE_ARG(path_folder(path))).data, &others_remain);
    return true;
}

const char *store_library_detail(const struct release *release, const struct release_library *library) {
    static const char *const names[] = {[HOLDS_NOTHING] = "nothing",
                                        [HOLDS_EXPORTS] = "exports",
                                        [HOLDS_MINI_DEBUG_INFO] = "names",
                                        [HOLDS_NAMES] = "names",
                                        [HOLDS_LINES] = "lines"};
    struct arena arena = {0};
    struct slice path = store_library_path(&arena, release_store(release), library->id_hex, ".debug");
    struct held_file *file = NULL;
    struct unstack_error error;
    if (path.size && !open_stored(path, NO_SLICE, &file, &error))
        arena.failed |= error.code == UNSTACK_NO_MEMORY;
    const char *name = arena.failed ? NULL : names[detail_of(file)];
    close_stored(file);
    arena_free(&arena);
    return name;
}
