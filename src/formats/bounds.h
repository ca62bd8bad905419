/* Bounds on what symbol files control. docs/limits.md says what happens at each. */
#ifndef FORMATS_BOUNDS_H
#define FORMATS_BOUNDS_H

#include "base/bounds.h"

#define LIMIT_MINI_DEBUG_BYTES MEBIBYTES(512)
#define LIMIT_DEMANGLER_BYTES MEBIBYTES(4)        /* to read one name */
#define LIMIT_INDEX_BYTES (MEBIBYTES(4096) - 1)   /* so that an offset fits 32 bits */
#define LIMIT_REREADING_SPARE_BYTES MEBIBYTES(16) /* on top of LIMIT_REREADING, for small files */

enum {
    LIMIT_MANGLED_BYTES = 32768,
    LIMIT_DWARF_ATTRIBUTES = 256, /* of one entry */
    LIMIT_DWARF_REFERENCES = 32,  /* followed to find one name */
    LIMIT_DWARF_NESTING = 4096,   /* of the entries within a function */
    LIMIT_LINE_ROWS_BYTES = 4096, /* of a line program, for 16 rows */
    LIMIT_REREADING = 64,         /* times the size of a file's DWARF, or of its symbols' names */
    LIMIT_FOLDED_FUNCTIONS = 256, /* that are read from DWARF for one address */
    LIMIT_FOLDED_SYMBOLS = 4096,
    LIMIT_R8_FRAMES = 4096, /* in all the alternatives for one frame */
    LIMIT_R8_CLAUSES = 64,  /* of a message, searched for names */
};

#endif
