/* The native libraries that one `store add` finds. */
#include "formats/elf/identity.h"
#include "store/haul.h"
#include "store/libraries.h"

static struct slice own_name(const struct listed_file *file) {
    struct slice name = slice_after_last(path_name(file->path), "!");
    return name.size ? name : path_name(file->path);
}

/* Whether logs could call it so, which they never do with a build ID or with what a download was saved as. */
static bool is_library_name(struct slice name) {
    return slice_contains(name, ".so") || slice_starts(library_stem(name), "lib");
}

static void add_library(struct haul *haul, struct slice name, struct slice id_hex, enum abi abi) {
    struct arena *arena = &haul->writer->arena;
    struct release_library library = {arena_copy(arena, name), id_hex, abi};
    if (haul_is_new(haul, arena_printf(arena, "%s %.*s", id_hex.data, SLICE_ARG(library_stem(name)))))
        ARENA_PUSH(arena, &haul->items, (struct hauled){.library = library});
}

/* Decoding finds a library by its file's name, and by its soname if the user named it. So must the store. */
static void add_names(struct haul *haul, const struct listed_file *file, const struct binary_info *info,
                      struct slice id_hex) {
    struct slice name = own_name(file);
    bool is_called_so = is_library_name(name) || !info->soname.size;
    if (info->soname.size &&
        (file->was_named || !is_called_so || slice_equal(library_stem(name), library_stem(info->soname))))
        add_library(haul, info->soname, id_hex, info->abi);
    if (is_called_so)
        add_library(haul, name, id_hex, info->abi);
}

static bool keep_by_id(struct haul *haul, const struct listed_file *file, const struct binary_info *info,
                       struct file_set *files) {
    struct arena *arena = &haul->writer->arena;
    struct slice id_hex = arena_hex(arena, info->build_id);
    if (arena->failed)
        return fail_no_memory(haul->writer->error);
    add_names(haul, file, info, id_hex);
    if (file->archive)
        ARENA_PUSH(arena, &haul->packed, (struct packed_library){id_hex, arena_copy(arena, file->archive->path)});
    for (const struct held_file *part = atomic_load(&files->companions); part; part = part->next)
        if (part->was_sought && part->kind == COMPANION_SUPPLEMENT && part->sought_id.size)
            add_library(haul, NO_SLICE, arena_hex(arena, part->sought_id), ABI_UNKNOWN);
    return library_put(haul->writer, files);
}

/* Its name is all that a log can know it by. */
static void keep_by_name(struct haul *haul, const struct listed_file *file, struct binary *binary, struct slice bytes) {
    struct arena *arena = &haul->writer->arena;
    struct slice soname = binary_info(binary)->soname, path = file->path;
    if (file->was_named && soname.size && !is_library_name(own_name(file)))
        path = arena_printf(arena, "%s!%.*s", path.data, SLICE_ARG(soname));
    struct hauled item = {.file.sha256 = digest_of(arena, bytes), .binary = binary};
    if (!haul_is_new(haul, arena_printf(arena, "%.*s %.*s", SLICE_ARG(item.file.sha256),
                                        SLICE_ARG(library_stem(own_name(file))))))
        return;
    item.file.path = haul_place_file(haul, path);
    if (ARENA_PUSH(arena, &haul->items, item))
        binary_retain(binary);
}

static bool keep_library(struct haul *haul, const struct listed_file *file, struct binary *binary) {
    struct writer *writer = haul->writer;
    const struct binary_info *info = binary_info(binary);
    struct file_set *files;
    struct unstack_error lack;
    if (!binary_gather_files(binary, &files, &lack)) {
        if (!writer_may_pass_over(writer, &lack))
            return fail_no_memory(writer->error);
        writer_remark(writer, false, "%s; this affects some frames' lines or inlined calls", lack.message);
    }
    if (store_library_path(&writer->arena, writer->store, arena_hex(&writer->arena, info->build_id), "").size)
        return keep_by_id(haul, file, info, files);
    keep_by_name(haul, file, binary, files->main->storage.bytes);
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
    if (!listed_file_head(file, bytes, sizeof bytes, &head, &error)) {
        if (writer_may_pass_over(haul->writer, &error))
            writer_remark(haul->writer, true, "%s", error.message);
        return false;
    }
    if (elf_identify(head, &identity))
        return identity.is_loadable;
    return slice_starts(head, "\177ELF") && file_role_of(file->path) != FILE_UNKNOWN;
}

bool haul_libraries(struct haul *haul, const file_list *files) {
    bool is_ok = true;
    for (size_t i = 0; is_ok && i < files->count; i++) {
        struct unstack_error error;
        if (!is_worth_opening(haul, files->items[i]))
            continue;
        const bool was_told = files->items[i]->was_named; /* of any fault, when it was added */
        struct binary *binary = symbols_open_binary(haul->symbols, files->items[i], &error);
        if (binary)
            is_ok = keep_library(haul, files->items[i], binary);
        else if (writer_may_pass_over(haul->writer, &error) && !was_told)
            writer_remark(haul->writer, true, "%s", error.message);
        binary_release(binary);
        symbols_close_files(haul->symbols);
    }
    return is_ok;
}
