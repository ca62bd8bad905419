/* The functions and lines at one address, as DWARF, an index or a symbol table gives them. */
#ifndef FORMATS_INLINE_CHAIN_H
#define FORMATS_INLINE_CHAIN_H

#include "base/bounds.h"
#include "base/error.h"
#include "base/slice.h"

/* The text is borrowed from whatever answered, and lives as long as that does. */
struct inline_frame {
    struct slice function; /* the linkage name where there is one, still mangled; empty if unknown */
    struct slice file;     /* the whole path as the compiler recorded it; empty if unknown */
    uint32_t line, column; /* from 1; 0 if unknown */
    uint32_t discriminator;
};

/* Innermost first; the last frame is the function that really exists. */
struct inline_chain {
    size_t count;
    bool has_linkage_name; /* the last frame's name is the linker's, so a symbol table has no better one */
    struct inline_frame frames[MAX_INLINE_DEPTH];
};

#endif
