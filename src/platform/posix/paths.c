/* Paths on POSIX systems, where a backslash is part of a name and the shell expands wildcards. */
#include "platform/paths.h"

struct slice path_with_slashes(struct arena *arena, const char *path) {
    return arena_copy(arena, slice_of(path));
}

bool path_is_within(struct slice path, struct slice folder, struct slice *rest) {
    *rest = slice_from(path, folder.size + 1);
    return slice_has_prefix(path, folder) && slice_starts(slice_from(path, folder.size), "/");
}

void arguments_expand_wildcards(int *argc, char ***argv) {
    (void)argc;
    (void)argv;
}
