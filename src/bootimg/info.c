/* `info`: what an image holds. */
#include "bootimg/commands.h"
#include "bootimg/compression.h"

#include <inttypes.h>

enum { FIRST_PATCH_YEAR = 2000, PATCH_YEAR_SHIFT = 4, PATCH_YEAR_MASK = 0x7f, PATCH_MONTH_MASK = 0xf };

static void add_label(struct buffer *out, const char *label) {
    buffer_printf(out, "%-15s", label);
}

static void add_text_row(struct buffer *out, const char *label, struct slice text) {
    if (!text.size)
        return;
    add_label(out, label);
    buffer_add_inert(out, text);
    buffer_add_byte(out, '\n');
}

static void describe_header(const struct image *image, struct buffer *out) {
    const char *kind = image->is_vendor ? "vendor_boot" : image_is_init_boot(image) ? "init_boot" : "boot";
    add_label(out, "image");
    buffer_printf(out, "%s, header version %" PRIu32 ", pages of %" PRIu32 " bytes\n", kind, image->version,
                  image->page_size);
    add_text_row(out, "board", image->board);
    add_text_row(out, "cmdline", slice_of(image->cmdline));
    if (image->os_version & PATCH_MONTH_MASK) {
        add_label(out, "patch level");
        buffer_printf(out, "%" PRIu32 "-%02" PRIu32 "\n",
                      FIRST_PATCH_YEAR + (image->os_version >> PATCH_YEAR_SHIFT & PATCH_YEAR_MASK),
                      image->os_version & PATCH_MONTH_MASK);
    }
}

static void describe_sections(const struct image *image, struct buffer *out) {
    for (enum image_section_kind kind = 0; kind < SECTION_KINDS; kind++) {
        const struct image_section *section = &image->sections[kind];
        if (!section->bytes.size)
            continue;
        add_label(out, section_name(kind));
        buffer_printf(out, "%zu bytes at %#zx\n", section->bytes.size, section->offset);
    }
    if (image->tail.size) {
        add_label(out, "trailing data");
        buffer_printf(out, "%zu bytes\n", image->tail.size);
    }
    add_label(out, "AVB footer");
    if (image->avb.footer.size)
        buffer_printf(out, "image of %" PRIu64 " bytes, vbmeta of %zu at %#" PRIx64 ", partition of %zu\n",
                      image->avb.image_size, image->avb.vbmeta.size, image->avb.vbmeta_offset, image->file.size);
    else
        buffer_add_text(out, "none\n");
}

static void name_ramdisk(const struct image *image, size_t index, struct buffer *out) {
    static const char *const roles[] = {"no type", "platform", "recovery", "modules"};
    const struct stored_ramdisk *stored = &image->ramdisks[index];
    buffer_printf(out, "ramdisk %-7zu", index);
    if (!image->table_entry_size)
        return;
    buffer_add_byte(out, '"');
    buffer_add_inert(out, stored->name);
    buffer_printf(out, "\", %s, %zu bytes, ", stored->role < COUNT_OF(roles) ? roles[stored->role] : "unknown type",
                  stored->bytes.size);
}

/* A ramdisk in an unsupported format is described as such. Only a damaged ramdisk is an error. */
static bool describe_ramdisk(struct slice stored, struct expansion_budget *budget, struct ramdisk *ramdisk,
                             struct buffer *out, struct unstack_error *error) {
    if (!ramdisk_open(stored, budget, ramdisk, error)) {
        ramdisk_free(ramdisk);
        buffer_printf(out, "not read: %s\n", stored.size ? error->message : "it is empty");
        return error->code == UNSTACK_UNSUPPORTED;
    }
    bool is_debug =
        ramdisk_find(ramdisk, "force_debuggable") || ramdisk_find(ramdisk, "first_stage_ramdisk/force_debuggable");
    buffer_printf(out, "%s, %zu entries in %zu bytes%s\n", compression_name(stored), ramdisk->entries.count,
                  ramdisk->archive.size, is_debug ? ", a debug ramdisk" : "");
    return true;
}

bool bootimg_info(struct bootimg_job *job, const struct bootimg_request *request, struct unstack_error *error) {
    struct image image;
    struct buffer *out = &job->results;
    if (!job_read_image(job, request->input, &image, error))
        return false;
    describe_header(&image, out);
    describe_sections(&image, out);
    struct expansion_budget budget = compression_budget(image.sections[SECTION_RAMDISK].bytes);
    struct ramdisk ramdisk = {0};
    struct android_release release = android_release_of(&image, &ramdisk);
    for (size_t i = 0; i < image.ramdisk_count; i++) {
        name_ramdisk(&image, i, out);
        if (!describe_ramdisk(image.ramdisks[i].bytes, &budget, &ramdisk, out, error))
            return fail_within(error, "%s: ramdisk %zu", request->input, i);
        if (i == 0 || !release.major)
            release = android_release_of(&image, &ramdisk);
        ramdisk_free(&ramdisk);
    }
    add_label(out, "Android");
    if (release.major)
        buffer_printf(out, "%u.%u, %s\n", release.major, release.minor, release.source);
    else
        buffer_add_text(out, "not stated\n");
    return true;
}
