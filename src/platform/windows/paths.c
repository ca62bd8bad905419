/* Paths as Windows has them: either separator, any case, volumes, and wildcards that no shell has expanded. */
#include "platform/paths.h"
#include "base/array.h"
#include "base/scan.h"
#include "platform/windows/win32.h"

static size_t end_of_part(struct slice path, size_t at) {
    while (at < path.size && !is_separator(path.data[at]))
        at++;
    return at < path.size ? at : path.size;
}

size_t path_volume_size(struct slice path) {
    if (path.size >= 2 && is_letter(path.data[0]) && path.data[1] == ':')
        return 2;
    if (path.size < 3 || !is_separator(path.data[0]) || !is_separator(path.data[1]))
        return 0;
    size_t end = end_of_part(path, end_of_part(path, 2) + 1);
    bool is_long_unc = path.data[2] == '?' && end == 7 && _strnicmp(path.data + 4, "UNC", 3) == 0;
    return is_long_unc ? end_of_part(path, end_of_part(path, end + 1) + 1) : end;
}

struct slice path_with_slashes(struct arena *arena, const char *path) {
    struct slice copy = arena_copy(arena, slice_of(path));
    for (size_t i = 0; i < copy.size; i++)
        if (copy.data[i] == '\\')
            ((char *)copy.data)[i] = '/';
    return copy;
}

bool path_is_within(struct slice path, struct slice folder, struct slice *rest) {
    /* A path without a volume may be on any. */
    if (!path_volume_size(path))
        folder = slice_from(folder, path_volume_size(folder));
    *rest = slice_from(path, folder.size + 1);
    if (path.size <= folder.size || !is_separator(path.data[folder.size]))
        return false;
    for (size_t i = 0; i < folder.size; i++)
        if (is_separator(folder.data[i]) ? !is_separator(path.data[i])
                                         : ascii_lower(folder.data[i]) != ascii_lower(path.data[i]))
            return false;
    return true;
}

/* Wildcards */

struct expansion {
    struct arena arena;
    ARRAY_OF(char *) arguments;
};

/* One part of a path that has wildcards, and what stands around it. */
struct wild_part {
    struct expansion *expansion;
    struct slice before, pattern, after;
};

static void add_matches(struct expansion *expansion, struct slice path);

static bool try_entry(void *context, const char *name, enum file_kind kind) {
    const struct wild_part *part = context;
    struct arena *arena = &part->expansion->arena;
    bool is_hidden = name[0] == '.' && part->pattern.data[0] != '.';
    if (!is_hidden && (kind == FILE_FOLDER || !part->after.size) && !slice_has_wildcards(slice_of(name)) &&
        slice_matches(arena_lower_case(arena, slice_of(name)), part->pattern))
        add_matches(part->expansion, arena_printf(arena, "%s%s%s", part->before.data, name, part->after.data));
    return !arena->failed;
}

/* `path` is a C string too. */
static void add_matches(struct expansion *expansion, struct slice path) {
    struct arena *arena = &expansion->arena;
    size_t start = path_volume_size(path), end = end_of_part(path, start);
    while (end < path.size && !slice_has_wildcards(slice_from(slice_first(path, end), start))) {
        start = end + 1;
        end = end_of_part(path, start);
    }
    struct wild_part part = {expansion, arena_copy(arena, slice_first(path, start)),
                             arena_lower_case(arena, slice_from(slice_first(path, end), start)), slice_from(path, end)};
    struct unstack_error then_nothing_matches;
    if (slice_has_wildcards(part.pattern))
        folder_list(part.before.size ? part.before.data : ".", try_entry, &part, &then_nothing_matches);
    else if (file_exists(path.data))
        ARENA_PUSH(arena, &expansion->arguments, (char *)path.data);
}

static int by_text(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void arguments_expand_wildcards(int *argc, char ***argv) {
    struct expansion all = {0};
    for (int i = 0; i < *argc; i++) {
        char *argument = (*argv)[i];
        size_t start = all.arguments.count;
        if (slice_has_wildcards(slice_of(argument)))
            add_matches(&all, slice_of(argument));
        if (all.arguments.count == start)
            ARENA_PUSH(&all.arena, &all.arguments, argument);
        else
            qsort(all.arguments.items + start, all.arguments.count - start, sizeof(char *), by_text);
    }
    if (ARENA_PUSH(&all.arena, &all.arguments, NULL) && !all.arena.failed) {
        *argc = (int)all.arguments.count - 1;
        *argv = all.arguments.items;
    }
}
