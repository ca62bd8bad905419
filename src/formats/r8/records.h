/* The JSON in a mapping's comments. R8 reads it leniently, so quotes may be single or missing, which JSON forbids. */
#ifndef FORMATS_R8_RECORDS_H
#define FORMATS_R8_RECORDS_H

#include "base/slice.h"

enum record_kind {
    RECORD_NONE, /* a plain comment, or a record that is unknown or newer than the version in force */
    RECORD_VERSION,
    RECORD_SOURCE_FILE,
    RECORD_SYNTHESIZED,
    RECORD_REWRITE_FRAME,
    RECORD_OUTLINE,
    RECORD_OUTLINE_CALLSITE,
    RECORD_RESIDUAL_SIGNATURE,
};

enum map_version { MAP_VERSION_0, MAP_VERSION_1_0, MAP_VERSION_2_0, MAP_VERSION_2_2, MAP_VERSION_UNKNOWN };

/* A record is a whole comment line, from its "#". */
enum record_kind record_kind(struct slice record, enum map_version version);
enum map_version record_version(struct slice record);

/* Consumes the comment lines at the start of `text`, up to and including the next record of that kind. */
bool record_next(struct slice *text, enum record_kind kind, struct slice *record);

/* A member of a record or of an object in it, or nothing. A string loses its quotes and keeps its escapes. */
struct slice record_member(struct slice object, const char *key);

/* Consumes the next item of an array, or the next key or value of an object. */
bool record_item(struct slice *items, struct slice *item);

#endif
