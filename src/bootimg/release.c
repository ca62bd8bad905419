#include "bootimg/release.h"

#include "base/scan.h"
#include "bootimg/properties.h"

enum { FIELD_MASK = 0x7f, MAJOR_SHIFT = 25, MINOR_SHIFT = 18 };

struct android_release android_release_parse(struct slice text, const char *source) {
    uint64_t numbers[3] = {0};
    if (slice_is(text, "12L") || slice_is(text, "12l"))
        return (struct android_release){12, 1, source};
    for (size_t i = 0; i < COUNT_OF(numbers) && text.size; i++)
        if ((i && !scan_text(&text, ".")) || !scan_decimal(&text, &numbers[i]) || numbers[i] > FIELD_MASK)
            return (struct android_release){0};
    return (struct android_release){text.size ? 0 : (unsigned)numbers[0], (unsigned)numbers[1], source};
}

/* A generic ramdisk has properties of its own, and a recovery ramdisk has the system's. */
static struct slice build_property(const struct ramdisk *ramdisk, const char *generic_key, const char *system_key) {
    static const char *const paths[] = {"system/etc/ramdisk/build.prop", "prop.default", "default.prop"};
    struct slice value = NO_SLICE;
    for (size_t i = 0; i < COUNT_OF(paths) && !value.size; i++) {
        const struct ramdisk_entry *file = ramdisk_file(ramdisk, paths[i]);
        if (file)
            value = property_get(file->data, i == 0 ? generic_key : system_key);
    }
    return value;
}

static struct android_release stated_release(const struct image *image, const struct ramdisk *ramdisk) {
    struct android_release found = {image->os_version >> MAJOR_SHIFT, image->os_version >> MINOR_SHIFT & FIELD_MASK,
                                    "from the header"};
    if (!found.major)
        found = android_release_parse(
            build_property(ramdisk, "ro.bootimage.build.version.release", "ro.build.version.release"),
            "from the ramdisk's properties");
    if (!found.major)
        found = android_release_parse(avb_os_version(&image->avb), "from the AVB properties");
    return found;
}

struct android_release android_release_of(const struct image *image, const struct ramdisk *ramdisk) {
    struct android_release found = stated_release(image, ramdisk);
    /* 12L calls itself 12 everywhere but in its API level. */
    if (found.major == 12 &&
        slice_is(build_property(ramdisk, "ro.bootimage.build.version.sdk", "ro.build.version.sdk"), "32"))
        return (struct android_release){12, 1, "from the ramdisk's API level"};
    if (found.major)
        return found;
    if (image_is_init_boot(image))
        return (struct android_release){13, 0, "or later, since it is an init_boot image"};
    if (image->version == 0 && ramdisk_file(ramdisk, "default.prop") && !ramdisk_find(ramdisk, "prop.default"))
        return (struct android_release){7, 0, "or earlier, a guess from the oldest header and /default.prop"};
    return found;
}
