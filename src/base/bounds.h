/* Bounds on everything that input controls. docs/limits.md says what happens at each. */
#ifndef BASE_BOUNDS_H
#define BASE_BOUNDS_H

#include <stdint.h>

#define MEBIBYTES(count) ((uint64_t)(count) << 20)

#define LIMIT_INFLATED_BYTES MEBIBYTES(8192) /* one section or archive entry */
#define LIMIT_WHOLE_LOG_BYTES MEBIBYTES(512) /* a log that must be held whole: gzip, JSON, protobuf */
#define LIMIT_JSON_DEPTH 1000
#define LIMIT_LINE_BYTES MEBIBYTES(1)
#define LIMIT_HELD_BYTES MEBIBYTES(32)         /* lines that wait for their report to close */
#define LIMIT_HELD_REPORT_BYTES MEBIBYTES(512) /* those lines and their reports, once resolved */
#define LIMIT_NAME_CACHE_BYTES MEBIBYTES(32)   /* demangled names */
#define LIMIT_CHAIN_CACHE_BYTES MEBIBYTES(96)  /* the answers for native addresses */
#define LIMIT_MANIFEST_BYTES MEBIBYTES(16)
#define LIMIT_RAMDISK_BYTES MEBIBYTES(1024)

enum {
    LIMIT_INLINE_DEPTH = 256,
    LIMIT_REPORT_FRAMES = 100000,
    LIMIT_OPEN_REPORTS = 64,
    LIMIT_MARKUP_DECLARATIONS = 20000,
    LIMIT_MAP_FILES = 250000, /* the sources of a source map; the entries of a merged map or a name cache */
    LIMIT_FOLDER_DEPTH = 64,
    LIMIT_ARCHIVE_ENTRIES = 1000000,
    LIMIT_FOLDED_ALTERNATIVES = 16,
    LIMIT_LOAD_ADDRESSES = 16, /* alternatives tried for a library whose load address is not certain */
    LIMIT_OPEN_FILES = 64,
    LIMIT_WRONG_SPLIT_FILES = 250000, /* for all of a library's units: each may try every .dwo of its name */
    LIMIT_RAMDISKS = 64,              /* in one vendor_boot image */
};

#endif
