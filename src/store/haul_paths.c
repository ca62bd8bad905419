/* Where a file lies within its release's folder. */
#include "base/bounds.h"
#include "base/file_name.h"
#include "store/haul.h"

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
struct slice haul_place_file(struct haul *haul, struct slice path) {
    struct arena *arena = &haul->writer->arena;
    for (size_t number = 1;; number++) {
        struct slice stored = stored_path(haul, path, number), folded = arena_copy(arena, stored);
        for (size_t i = 0; i < folded.size; i++)
            ((char *)folded.data)[i] |= 'a' - 'A';
        if (arena->failed || haul_is_new(haul, folded))
            return stored;
    }
}
