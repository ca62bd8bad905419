/* A build ID as a log gives it, which is not always whole. */
#ifndef BASE_BUILD_ID_H
#define BASE_BUILD_ID_H

#include "base/slice.h"

enum build_id_part {
    ID_WHOLE,
    ID_START, /* the line was cut, or Breakpad cut or zero-padded the ID to 16 bytes */
    ID_END,   /* Bugly */
};

struct build_id {
    struct slice hex; /* empty if there is none */
    enum build_id_part part;
};

/* Whether `id` is, or is the stated part of, the ID whose raw bytes are given. */
bool build_id_matches(struct build_id id, struct slice bytes);

/* The same for a whole ID in hexadecimal. */
bool build_id_matches_hex(struct build_id id, struct slice hex);

#endif
