/* Which Android an image belongs to. Newer headers often leave that out, so there are several places to ask. */
#ifndef BOOTIMG_RELEASE_H
#define BOOTIMG_RELEASE_H

#include "bootimg/image.h"
#include "bootimg/ramdisk.h"

struct release {
    unsigned major, minor; /* major is 0 if unknown */
    const char *source;    /* reads well after the number: "from the header" */
};

/* From text such as 13, 7.1.2 or 12L. */
struct release release_named(struct slice text, const char *source);

/* `ramdisk` may be empty. */
struct release release_of(const struct image *image, const struct ramdisk *ramdisk);

#endif
