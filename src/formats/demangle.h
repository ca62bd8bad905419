/* Readable names for C++ and Rust symbols. */
#ifndef FORMATS_DEMANGLE_H
#define FORMATS_DEMANGLE_H

#include "base/buffer.h"

static inline bool is_mangled(struct slice name) {
    return slice_starts(name, "_Z") || slice_starts(name, "_R");
}

/*
 * Appends the readable form of `name`, or `name` itself if it is not mangled or cannot be read. A lack of memory is
 * left in `out`. Thread-safe.
 */
void demangle(struct slice name, struct buffer *out);

#endif
