/* Paths that a compiler recorded, on whichever system it ran. */
#ifndef FORMATS_PATHS_H
#define FORMATS_PATHS_H

#include "base/buffer.h"
#include "base/scan.h"

static inline bool path_is_separator(char byte) {
    return byte == '/' || byte == '\\';
}

/* Also C:\x, C:/x, \\server\x, and the URIs that Dart records, such as file:///x. */
static inline bool path_is_absolute(struct slice path) {
    return path_is_separator(scan_peek(path)) || slice_contains(path, ":///") ||
           (path.size > 2 && is_letter(path.data[0]) && path.data[1] == ':' && path_is_separator(path.data[2]));
}

/*
 * \\server\x, or a device. Windows would send the user's credentials there, so a path that a file records is not
 * opened.
 */
static inline bool path_is_remote(struct slice path) {
    return path_is_separator(scan_peek(path)) &&
           (path_is_separator(scan_peek(slice_from(path, 1))) || slice_starts(slice_from(path, 1), "??"));
}

/* Joins with the kind of separator that the path already uses. An empty part adds nothing. */
static inline void path_append(struct buffer *path, struct slice part) {
    struct slice start = buffer_slice(path);
    if (start.size && part.size && !path_is_separator(start.data[start.size - 1]))
        buffer_add_byte(path, slice_contains(start, "\\") && !slice_contains(start, "/") ? '\\' : '/');
    buffer_add(path, part);
}

#endif
