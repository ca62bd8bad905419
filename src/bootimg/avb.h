/*
 * Android Verified Boot. An image that fills its partition ends in a footer, which says how long the image proper is
 * and where the signed "vbmeta" block lies between the two.
 */
#ifndef BOOTIMG_AVB_H
#define BOOTIMG_AVB_H

#include "base/buffer.h"
#include "base/error.h"

/* Borrows the file's bytes. */
struct avb {
    struct slice footer; /* empty if the file has no footer */
    struct slice vbmeta;
    uint64_t image_size, vbmeta_offset;
};

/* A file without a footer is fine: all of it is then the image. */
bool avb_read(struct slice file, struct avb *avb, struct unstack_error *error);

/* The Android version that vbmeta's properties give, as text; empty if they give none. */
struct slice avb_os_version(const struct avb *avb);

/* `out` holds an image that replaces the one in `stock_file`. Adds vbmeta and the footer, keeping the file's size. */
bool avb_append(const struct avb *avb, struct slice stock_file, struct buffer *out, struct unstack_error *error);

#endif
