/* The compressions of ramdisks. A kernel reads only those that it was built with, so a ramdisk keeps the one it has. */
#ifndef BOOTIMG_COMPRESSION_H
#define BOOTIMG_COMPRESSION_H

#include "base/buffer.h"
#include "base/error.h"

/* Such as "gzip". It also names some that are not read. */
const char *compression_name(struct slice stored);

/* The bytes that the ramdisks of one image may expand to, between them. */
struct allowance {
    uint64_t limit, used;
};

struct allowance compression_allowance(struct slice ramdisk_section);

/* Fills the empty buffer `out`. The error is UNSTACK_UNSUPPORTED if `stored` may be sound but is of another kind. */
bool compression_expand(struct slice stored, struct allowance *allowance, struct buffer *out,
                        struct unstack_error *error);

/* Fills the empty buffer `out` with `plain`, compressed the way that `model` is. */
bool compression_pack_like(struct slice model, struct slice plain, struct buffer *out, struct unstack_error *error);

#endif
