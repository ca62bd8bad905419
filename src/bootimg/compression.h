/* Ramdisk compression. A kernel reads only the formats that it was built with, so a ramdisk keeps its format. */
#ifndef BOOTIMG_COMPRESSION_H
#define BOOTIMG_COMPRESSION_H

#include "base/buffer.h"
#include "base/error.h"

/* The format's name, such as "gzip". It also recognises some formats that cannot be expanded. */
const char *compression_name(struct slice stored);

/* The total number of bytes that an image's ramdisks may expand to. */
struct expansion_budget {
    uint64_t limit, used;
};

struct expansion_budget compression_budget(struct slice ramdisk_section);

/* Fills the empty buffer `out`. The error is UNSTACK_UNSUPPORTED if `stored` is in an unsupported format. */
bool compression_expand(struct slice stored, struct expansion_budget *budget, struct buffer *out,
                        struct unstack_error *error);

/* Fills the empty buffer `out` with `plain`, compressed the way that `model` is. */
bool compression_pack_like(struct slice model, struct slice plain, struct buffer *out, struct unstack_error *error);

#endif
