/* How paths are typed and compared, which Windows does in its own way. */
#ifndef PLATFORM_PATHS_H
#define PLATFORM_PATHS_H

#include "base/arena.h"

/* A copy with "/" for each of this system's separators, which is how the code that searches in paths expects them. */
struct slice path_with_slashes(struct arena *arena, const char *path);

/* Whether `path` lies in `folder`, which is a real path. If so, sets `rest` to the part below it. */
bool path_is_within(struct slice path, struct slice folder, struct slice *rest);

/*
 * Where the shell does not, replaces each argument that has wildcards by the paths that match it, if
 * any. The new arguments are never freed.
 */
void arguments_expand_wildcards(int *argc, char ***argv);

/*
 * Appends foreign text as one part of a path that every system accepts, and that leads nowhere else.
 * An ordinary name stays as it is. Stored files are found by this spelling, so it must never change.
 */
void buffer_add_file_name(struct buffer *path, struct slice name);

#endif
