/* A ramdisk as it is stored: its compression, its cpio archives, its properties, and what `debuggable` does to them. */
#include "bootimg/commands.h"
#include "bootimg/properties.h"
#include "fuzz.h"

enum { MAX_EXPANDED_BYTES = 32 << 10, PAGE_BYTES = 2048 };

static bool open_small(struct slice stored, struct ramdisk *ramdisk) {
    struct unstack_error error;
    return ramdisk_open(stored, &(struct expansion_budget){.limit = MAX_EXPANDED_BYTES}, ramdisk, &error);
}

/* Of header version 0, which states no Android. */
static const char *write_image_around(struct slice stored) {
    const struct {
        char magic[8];
        uint32_t kernel[2], ramdisk[2], second[2], tags, page_size;
        char rest[PAGE_BYTES - 40];
    } header = {.magic = "ANDROID!", .ramdisk = {(uint32_t)stored.size}, .page_size = PAGE_BYTES};
    static const char padding[PAGE_BYTES];
    struct buffer image = {0};
    buffer_add(&image, (struct slice){(const char *)&header, sizeof header});
    buffer_add(&image, stored);
    buffer_add(&image, (struct slice){padding, PAGE_BYTES - stored.size % PAGE_BYTES});
    const char *path = fuzz_file("boot.img", buffer_slice(&image));
    buffer_free(&image);
    return path;
}

static bool sets_debuggable(const struct ramdisk *ramdisk, const char *path) {
    const struct ramdisk_entry *file = ramdisk_file(ramdisk, path);
    return file && slice_is(property_get(file->data, "ro.debuggable"), "1");
}

/* Every entry is still there, in its place and with its rights. */
static void require_edit(const struct ramdisk *before, struct slice stored) {
    struct ramdisk after = {0};
    struct unstack_error error;
    struct expansion_budget budget = compression_budget(stored);
    REQUIRE(ramdisk_open(stored, &budget, &after, &error) && after.entries.count >= before->entries.count);
    for (size_t i = 0; i < before->entries.count; i++) {
        const struct ramdisk_entry *old = &before->entries.items[i], *new = &after.entries.items[i];
        REQUIRE(slice_equal(old->path, new->path));
        REQUIRE(old->kind == new->kind && old->permissions == new->permissions && old->user == new->user);
    }
    REQUIRE(sets_debuggable(&after, "adb_debug.prop") || sets_debuggable(&after, "prop.default") ||
            sets_debuggable(&after, "default.prop"));
    ramdisk_free(&after);
}

static void make_debuggable(struct slice stored, const struct ramdisk *before, unsigned android) {
    struct bootimg_job job = {0};
    struct unstack_error error;
    struct bootimg_request request = {.release = {android, 0, "given"}};
    if (android == 11)
        request.policy = arena_copy(&job.arena, slice_of(fuzz_file("policy", slice_of("(type init)\n")))).data;
    request.input = write_image_around(stored);
    request.output = arena_printf(&job.arena, "%s/new.img", fuzz_folder()).data;
    if (bootimg_debuggable(&job, &request, &error)) {
        struct image image;
        REQUIRE(job_read_image(&job, request.output, &image, &error));
        require_edit(before, image.ramdisks[0].bytes);
    }
    REQUIRE(slice_find_byte(buffer_slice(&job.results), '\x1b') == NOT_FOUND);
    job_free(&job);
}

void fuzz_one(struct slice input) {
    static const unsigned androids[] = {0, 7, 9, 10, 11, 14};
    struct ramdisk ramdisk = {0};
    if (open_small(input, &ramdisk)) {
        for (size_t i = 0; i < ramdisk.entries.count; i++) {
            fuzz_touch(ramdisk.entries.items[i].data);
            REQUIRE(!slice_starts(ramdisk.entries.items[i].path, "/"));
            REQUIRE(!slice_starts(ramdisk.entries.items[i].path, "../"));
        }
        /* Zeros may follow a ramdisk, so a mutation can choose freely. */
        make_debuggable(input, &ramdisk, androids[input.size % COUNT_OF(androids)]);
    }
    ramdisk_free(&ramdisk);
}
