#include "bootimg/avb.h"

#include "base/cursor.h"
#include "bootimg/bytes.h"

enum {
    FOOTER_BYTES = 64,
    FOOTER_SIZES_AT = 12,
    BLOCK_BYTES = 4096,
    VBMETA_HEADER_BYTES = 256,
    VBMETA_BLOCK_SIZES_AT = 12,
    VBMETA_DESCRIPTORS_AT = 96,
    DESCRIPTOR_PROPERTY = 0,
};

static uint64_t big_u64(struct cursor *cursor) {
    return __builtin_bswap64(cursor_u64(cursor));
}

bool avb_read(struct slice file, struct avb *avb, struct unstack_error *error) {
    *avb = (struct avb){.image_size = file.size};
    if (file.size < FOOTER_BYTES || !slice_starts(slice_from(file, file.size - FOOTER_BYTES), "AVBf"))
        return true;
    struct slice before = slice_first(file, file.size - FOOTER_BYTES);
    avb->footer = slice_from(file, before.size);
    struct cursor fields = cursor_at(avb->footer, FOOTER_SIZES_AT);
    avb->image_size = big_u64(&fields);
    avb->vbmeta_offset = big_u64(&fields);
    struct cursor block = cursor_at(before, avb->vbmeta_offset);
    avb->vbmeta = cursor_bytes(&block, big_u64(&fields));
    if (!cursor_ok(&block))
        return fail(error, UNSTACK_DAMAGED, "the AVB footer puts vbmeta outside the file");
    return avb->image_size <= avb->vbmeta_offset ||
           fail(error, UNSTACK_DAMAGED, "the AVB footer puts vbmeta inside the image");
}

/* The descriptors lie in the auxiliary block, which follows the header and the authentication block. */
static struct cursor descriptors_of(struct slice vbmeta) {
    struct cursor sizes = cursor_at(vbmeta, VBMETA_BLOCK_SIZES_AT), place = cursor_at(vbmeta, VBMETA_DESCRIPTORS_AT);
    struct cursor blocks = cursor_at(vbmeta, VBMETA_HEADER_BYTES);
    cursor_skip(&blocks, big_u64(&sizes));
    cursor_skip(&blocks, big_u64(&place));
    return cursor_split(&blocks, big_u64(&place));
}

struct slice avb_os_version(const struct avb *avb) {
    for (struct cursor descriptors = descriptors_of(avb->vbmeta); cursor_left(&descriptors);) {
        uint64_t tag = big_u64(&descriptors);
        struct cursor body = cursor_split(&descriptors, big_u64(&descriptors));
        uint64_t key_size = big_u64(&body), value_size = big_u64(&body);
        struct slice key = cursor_bytes(&body, key_size);
        cursor_skip(&body, 1);
        if (tag == DESCRIPTOR_PROPERTY && slice_matches(key, slice_of("com.android.build.*.os_version")))
            return cursor_bytes(&body, value_size);
    }
    return NO_SLICE;
}

bool avb_append(const struct avb *avb, struct slice stock_file, struct buffer *out, struct unstack_error *error) {
    size_t image_size = out->size, footer_at = stock_file.size - FOOTER_BYTES;
    if (image_size == avb->image_size) {
        buffer_add(out, slice_from(stock_file, image_size));
        return true;
    }
    size_t vbmeta_at = round_up(image_size, BLOCK_BYTES);
    if (vbmeta_at + avb->vbmeta.size > footer_at)
        return fail(error, UNSTACK_LIMIT, "the new image is %zu bytes too large for its partition of %zu bytes",
                    vbmeta_at + avb->vbmeta.size - footer_at, stock_file.size);
    pad_to(out, vbmeta_at);
    buffer_add(out, avb->vbmeta);
    pad_to(out, footer_at);
    buffer_add(out, avb->footer);
    patch_number(out, footer_at + FOOTER_SIZES_AT, __builtin_bswap64(image_size), 8);
    patch_number(out, footer_at + FOOTER_SIZES_AT + 8, __builtin_bswap64(vbmeta_at), 8);
    return true;
}
