/* The Android version of an image. Newer headers often omit it, so it is looked for in several places. */
#ifndef BOOTIMG_RELEASE_H
#define BOOTIMG_RELEASE_H

#include "bootimg/image.h"
#include "bootimg/ramdisk.h"

struct android_release {
    unsigned major, minor; /* major is 0 if unknown */
    const char *source;    /* reads well after the number: "from the header" */
};

/* Parses text such as 13, 7.1.2 or 12L. */
struct android_release android_release_parse(struct slice text, const char *source);

/* `ramdisk` may be empty. */
struct android_release android_release_of(const struct image *image, const struct ramdisk *ramdisk);

#endif
