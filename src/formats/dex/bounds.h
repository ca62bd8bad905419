/* Bounds on what DEX files control, beyond their own size. docs/limits.md says what happens at each. */
#ifndef FORMATS_DEX_BOUNDS_H
#define FORMATS_DEX_BOUNDS_H

#include "base/bounds.h"

#define MAX_DEX_INFLATED_BYTES MEBIBYTES(2048) /* all the compressed DEX files of one archive */
#define MAX_DEX_ANSWER_BYTES MEBIBYTES(64)     /* the methods that one look-up finds, with their names */
#define MAX_DEX_LISTING_BYTES MEBIBYTES(1024)  /* the text that one run of `unstack dex` makes */

enum {
    MAX_DEX_NAME_LENGTH = 65535, /* what a Java class file can hold */
    MAX_DEX_PARAMETERS = 255,    /* what one invoke can pass */
    MAX_DEX_FILES = 4096,        /* in one archive, and in one container */
    MAX_DEX_SHARING = 8,         /* how many times a container's size the tables of its files may come to */
    MAX_DEX_MARKERS = 64,        /* that are searched for a map ID */
};

#endif
