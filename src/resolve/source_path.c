/* Shortens the path of a source file for display. */
#include "formats/paths.h"
#include "platform/paths.h"
#include "resolve/resolve.h"
#include "symbols/search/symbols.h"

/* With the separator that ends it. */
static struct slice first_part(struct slice path) {
    size_t size = 0;
    while (size < path.size && !path_is_separator(path.data[size]))
        size++;
    return slice_first(path, size + 1);
}

/* Removes each "./" and "folder/../", in place. A Windows compiler writes either separator, often in one path. */
static struct slice normalize_path(char *path, size_t size) {
    size_t kept = 0;
    for (struct slice rest = {path, size}; rest.size;) {
        struct slice part = first_part(rest);
        rest = slice_from(rest, part.size);
        struct slice parent = path_name((struct slice){path, kept ? kept - 1 : 0});
        bool has_parent = parent.size && !slice_is(parent, "..") && !slice_ends(parent, ":");
        if (has_parent && (slice_is(part, "../") || slice_is(part, "..\\"))) {
            kept -= parent.size + 1;
        } else if (!slice_is(part, "./") && !slice_is(part, ".\\")) {
            memmove(path + kept, part.data, part.size);
            kept += part.size;
        }
    }
    path[kept] = '\0';
    return (struct slice){path, kept};
}

struct slice shorten_source_path(const struct resolver *resolver, struct slice path) {
    if (slice_contains(path, "./") || slice_contains(path, ".\\")) {
        path = arena_copy(&resolver->report->arena, path);
        path = path.size ? normalize_path((char *)path.data, path.size) : path;
    }
    struct slice rest;
    for (size_t i = 0; i < resolver->symbols->folders.count; i++)
        if (path_is_within(path, resolver->symbols->folders.items[i], &rest))
            return rest;
    return path;
}
