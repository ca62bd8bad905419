/* Bounds on what symbol files control. docs/native-symbols.md says what happens at each. */
#ifndef FORMATS_BOUNDS_H
#define FORMATS_BOUNDS_H

#include "base/bounds.h"

#define LIMIT_MINI_DEBUG_BYTES MEBIBYTES(512)
#define LIMIT_DEMANGLER_BYTES MEBIBYTES(4)      /* to read one name */
#define LIMIT_INDEX_BYTES (MEBIBYTES(4096) - 1) /* so that an offset fits 32 bits */

enum {
    LIMIT_MANGLED_BYTES = 32768,
    LIMIT_DWARF_ATTRIBUTES = 256, /* of one entry */
    LIMIT_DWARF_REFERENCES = 32,  /* followed to find one name */
    LIMIT_R8_FRAMES = 4096,       /* in all the alternatives for one frame */
    LIMIT_R8_CLAUSES = 64,        /* of a message, searched for names */
};

#endif
