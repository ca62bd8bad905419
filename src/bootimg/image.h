/*
 * Boot, init_boot and vendor_boot images: a header and then sections, each padded to a page.
 *
 * An image borrows its file's bytes. A new one is built over a stock one, so that whatever is not understood or not
 * changed stays as it was found. Errors do not name the file: the caller does.
 */
#ifndef BOOTIMG_IMAGE_H
#define BOOTIMG_IMAGE_H

#include "base/bounds.h"
#include "bootimg/avb.h"

/* The order of sections in the file. Each header version has a subset. */
enum image_section_kind {
    SECTION_KERNEL,
    SECTION_RAMDISK,
    SECTION_SECOND,
    SECTION_QUALCOMM_DT,
    SECTION_RECOVERY_DTBO,
    SECTION_DTB,
    SECTION_SIGNATURE,
    SECTION_RAMDISK_TABLE,
    SECTION_BOOTCONFIG,
    SECTION_KINDS
};

struct header_field {
    size_t at, size;
};

/* The field offsets of one header version. An offset of 0 means that the version has no such field. */
struct header_layout {
    size_t size, os_version_at, id_at, dtbo_offset_at;
    struct header_field board, cmdline[2];
    size_t size_at[SECTION_KINDS];
};

struct image_section {
    struct slice bytes, padding;
    size_t offset;
};

enum ramdisk_role { ROLE_NONE, ROLE_PLATFORM, ROLE_RECOVERY, ROLE_MODULES };

/* The ramdisk section, or one of those that a vendor_boot's table divides it into. */
struct stored_ramdisk {
    struct slice bytes, name;
    size_t offset; /* in the section */
    uint32_t role;
};

enum {
    CMDLINE_BYTES = 2048,
    MIN_QUALCOMM_DT_BYTES = 32, /* a smaller number in its field is a header version */
};

struct image {
    struct slice file, header; /* the header with its padding */
    struct slice tail;         /* after the sections and before AVB's data: a maker's signature, or zeros */
    const struct header_layout *layout;
    bool is_vendor;
    uint32_t version, page_size, os_version;
    struct slice board;
    char cmdline[CMDLINE_BYTES + 1];
    struct image_section sections[SECTION_KINDS];
    struct stored_ramdisk ramdisks[MAX_RAMDISKS];
    size_t ramdisk_count;
    size_t table_entry_size; /* 0 if no table lists the ramdisks */
    struct avb avb;
};

bool image_read(struct slice file, struct image *image, struct unstack_error *error);

/* Also the name of the section's file in an unpacked folder. */
const char *section_name(enum image_section_kind kind);

static inline bool image_is_init_boot(const struct image *image) {
    return !image->is_vendor && image->version >= 4 && !image->sections[SECTION_KERNEL].bytes.size;
}

/* The contents of a new image, borrowed. The ramdisk section and its table are made from `ramdisks`. */
struct image_parts {
    struct slice sections[SECTION_KINDS], ramdisks[MAX_RAMDISKS], cmdline;
};

struct image_parts image_parts_of(const struct image *image);

/* Fills the empty buffer `out`. The stock image's own parts reproduce its file exactly. */
bool image_build(const struct image *stock, const struct image_parts *parts, struct buffer *out,
                 struct unstack_error *error);

#endif
