/* Reading an image's header, sections and table of ramdisks. */
#include "bootimg/image.h"

#include "base/cursor.h"
#include "bootimg/bytes.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    BOOT_PAGE_SIZE_AT = 36,
    BOOT_VERSION_AT = 40,
    VENDOR_VERSION_AT = 8,
    VENDOR_PAGE_SIZE_AT = 12,
    VENDOR_TABLE_SHAPE_AT = 2116,
    TABLE_ENTRY_BYTES = 108,
    TABLE_NAME_BYTES = 32,
    FIXED_PAGE_BYTES = 4096, /* from boot version 3 on */
    MIN_PAGE_BYTES = 2048,
    MAX_PAGE_BYTES = 128 * 1024,
};

#define V0_FIELDS .os_version_at = 44, .id_at = 576, .board = {48, 16}, .cmdline = {{64, 512}, {608, 1024}}
#define V0_SIZES [SECTION_KERNEL] = 8, [SECTION_RAMDISK] = 16, [SECTION_SECOND] = 24
#define V1_FIELDS V0_FIELDS, .dtbo_offset_at = 1636
#define V1_SIZES V0_SIZES, [SECTION_RECOVERY_DTBO] = 1632
#define V3_FIELDS .os_version_at = 16, .cmdline = {{44, 1536}}
#define V3_SIZES [SECTION_KERNEL] = 8, [SECTION_RAMDISK] = 12
#define VENDOR_FIELDS .board = {2080, 16}, .cmdline = {{28, CMDLINE_BYTES}}
#define VENDOR_SIZES [SECTION_RAMDISK] = 24, [SECTION_DTB] = 2100

static const struct header_layout boot_layouts[] = {
    {.size = 1632, V0_FIELDS, .size_at = {V0_SIZES}},
    {.size = 1648, V1_FIELDS, .size_at = {V1_SIZES}},
    {.size = 1660, V1_FIELDS, .size_at = {V1_SIZES, [SECTION_DTB] = 1648}},
    {.size = 1580, V3_FIELDS, .size_at = {V3_SIZES}},
    {.size = 1584, V3_FIELDS, .size_at = {V3_SIZES, [SECTION_SIGNATURE] = 1580}},
};
static const struct header_layout qualcomm_layout = {
    .size = 1632, V0_FIELDS, .size_at = {V0_SIZES, [SECTION_QUALCOMM_DT] = BOOT_VERSION_AT}};
static const struct header_layout vendor_v3_layout = {.size = 2112, VENDOR_FIELDS, .size_at = {VENDOR_SIZES}};
static const struct header_layout vendor_v4_layout = {
    .size = 2128,
    VENDOR_FIELDS,
    .size_at = {VENDOR_SIZES, [SECTION_RAMDISK_TABLE] = 2112, [SECTION_BOOTCONFIG] = 2124}};

const char *section_name(enum image_section_kind kind) {
    static const char *const names[SECTION_KINDS] = {
        "kernel", "ramdisk", "second", "dt", "recovery_dtbo", "dtb", "signature", "ramdisk_table", "bootconfig"};
    return names[kind];
}

static uint32_t number_at(struct slice bytes, size_t at) {
    struct cursor cursor = cursor_at(bytes, at);
    return cursor_u32(&cursor);
}

static struct slice text_in(struct slice bytes, struct header_field field) {
    struct cursor cursor = cursor_at(bytes, field.at);
    struct slice text = cursor_bytes(&cursor, field.size);
    return slice_first(text, slice_find_byte(text, '\0'));
}

static bool is_page_size(uint32_t size) {
    return size >= MIN_PAGE_BYTES && size <= MAX_PAGE_BYTES && (size & (size - 1)) == 0;
}

static const struct header_layout *boot_layout(struct image *image) {
    image->version = number_at(image->file, BOOT_VERSION_AT);
    image->page_size = number_at(image->file, BOOT_PAGE_SIZE_AT);
    /* Before the field held a version, Qualcomm kept the size of its device trees there. */
    if (image->version >= MIN_QUALCOMM_DT_BYTES && is_page_size(image->page_size)) {
        image->version = 0;
        return &qualcomm_layout;
    }
    if (image->version >= 3)
        image->page_size = FIXED_PAGE_BYTES;
    return image->version < COUNT_OF(boot_layouts) ? &boot_layouts[image->version] : NULL;
}

static const struct header_layout *vendor_layout(struct image *image) {
    image->version = number_at(image->file, VENDOR_VERSION_AT);
    image->page_size = number_at(image->file, VENDOR_PAGE_SIZE_AT);
    return image->version == 3 ? &vendor_v3_layout : image->version == 4 ? &vendor_v4_layout : NULL;
}

static bool read_header(struct image *image, struct cursor *body, struct unstack_error *error) {
    const struct header_layout *layout = image->is_vendor ? vendor_layout(image) : boot_layout(image);
    if (!layout)
        return fail(error, UNSTACK_UNSUPPORTED, "header version %" PRIu32 " is not read: only %d to 4 are",
                    image->version, image->is_vendor ? 3 : 0);
    if (cursor_left(body) >= layout->size && !is_page_size(image->page_size))
        return fail(error, UNSTACK_DAMAGED, "the page size, %" PRIu32 ", is not a power of two from %d to %d",
                    image->page_size, MIN_PAGE_BYTES, MAX_PAGE_BYTES);
    if (cursor_left(body) < layout->size || cursor_left(body) < round_up(layout->size, image->page_size))
        return fail(error, UNSTACK_DAMAGED, "the header is cut short, at %zu bytes", cursor_left(body));
    struct slice header = image->header = cursor_bytes(body, round_up(layout->size, image->page_size));
    image->layout = layout;
    image->os_version = layout->os_version_at ? number_at(header, layout->os_version_at) : 0;
    image->board = text_in(header, layout->board);
    struct slice start = text_in(header, layout->cmdline[0]), rest = text_in(header, layout->cmdline[1]);
    snprintf(image->cmdline, sizeof image->cmdline, "%.*s%.*s", SLICE_ARG(start), SLICE_ARG(rest));
    return true;
}

static bool read_sections(struct image *image, struct cursor *body, struct unstack_error *error) {
    for (enum image_section_kind kind = 0; kind < SECTION_KINDS; kind++) {
        struct image_section *section = &image->sections[kind];
        size_t size_at = image->layout->size_at[kind], size = size_at ? number_at(image->header, size_at) : 0;
        if (size > cursor_left(body))
            return fail(error, UNSTACK_DAMAGED,
                        "the %s is cut short: the header gives it %zu bytes, and %zu are left%s", section_name(kind),
                        size, cursor_left(body), image->avb.footer.size ? " of the size in the AVB footer" : "");
        section->offset = cursor_position(body);
        section->bytes = cursor_bytes(body, size);
        /* Some tools do not pad the last section. */
        size_t padding = round_up(size, image->page_size) - size;
        section->padding = cursor_bytes(body, padding < cursor_left(body) ? padding : cursor_left(body));
    }
    image->tail = cursor_bytes(body, cursor_left(body));
    return true;
}

/* `section` is positioned at the end of the previous ramdisk. */
static bool read_table_entry(struct cursor entry, struct cursor *section, struct stored_ramdisk *ramdisk) {
    uint32_t size = cursor_u32(&entry);
    ramdisk->offset = cursor_u32(&entry);
    ramdisk->role = cursor_u32(&entry);
    ramdisk->name = text_in(cursor_bytes(&entry, TABLE_NAME_BYTES), (struct header_field){0, TABLE_NAME_BYTES});
    if (ramdisk->offset < cursor_position(section))
        return false;
    cursor_skip(section, ramdisk->offset - cursor_position(section));
    ramdisk->bytes = cursor_bytes(section, size);
    return cursor_ok(section);
}

static bool read_ramdisks(struct image *image, struct unstack_error *error) {
    struct slice whole = image->sections[SECTION_RAMDISK].bytes;
    struct cursor shape = cursor_at(image->header, VENDOR_TABLE_SHAPE_AT);
    uint32_t count = image->layout->size_at[SECTION_RAMDISK_TABLE] ? cursor_u32(&shape) : 0;
    if (!count) {
        image->ramdisks[0].bytes = whole;
        image->ramdisk_count = whole.size > 0;
        return true;
    }
    struct cursor table = cursor_over(image->sections[SECTION_RAMDISK_TABLE].bytes), section = cursor_over(whole);
    image->table_entry_size = cursor_u32(&shape);
    if (image->table_entry_size < TABLE_ENTRY_BYTES || count > cursor_left(&table) / image->table_entry_size)
        return fail(error, UNSTACK_DAMAGED, "the ramdisk table cannot hold %" PRIu32 " entries of %zu bytes", count,
                    image->table_entry_size);
    if (count > MAX_RAMDISKS)
        return fail(error, UNSTACK_LIMIT, "it has %" PRIu32 " ramdisks, past the limit of %d", count, MAX_RAMDISKS);
    for (size_t i = 0; i < count; i++)
        if (!read_table_entry(cursor_split(&table, image->table_entry_size), &section, &image->ramdisks[i]))
            return fail(error, UNSTACK_DAMAGED, "the table puts ramdisk %zu outside its section or out of order", i);
    image->ramdisk_count = count;
    return true;
}

bool image_read(struct slice file, struct image *image, struct unstack_error *error) {
    *image = (struct image){.file = file, .is_vendor = slice_starts(file, "VNDRBOOT")};
    if (!image->is_vendor && !slice_starts(file, "ANDROID!"))
        return fail(error, UNSTACK_UNSUPPORTED, "not a boot image: it starts with neither ANDROID! nor VNDRBOOT");
    if (!avb_read(file, &image->avb, error))
        return false;
    struct cursor body = cursor_over(slice_first(file, (size_t)image->avb.image_size));
    return read_header(image, &body, error) && read_sections(image, &body, error) && read_ramdisks(image, error);
}

struct image_parts image_parts_of(const struct image *image) {
    struct image_parts parts = {.cmdline = slice_of(image->cmdline)};
    for (size_t kind = 0; kind < SECTION_KINDS; kind++)
        parts.sections[kind] = image->sections[kind].bytes;
    for (size_t i = 0; i < image->ramdisk_count; i++)
        parts.ramdisks[i] = image->ramdisks[i].bytes;
    return parts;
}
