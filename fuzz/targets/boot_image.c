/* Boot images: headers, tables and AVB footers, and building an image over them. ramdisk.c goes inside a ramdisk. */
#include "bootimg/commands.h"
#include "fuzz.h"

enum { MAX_EXPANDED_BYTES = 256 << 10 };

static void require_parts(struct slice built, const struct image *stock, const struct image_parts *parts) {
    struct image image;
    struct unstack_error error;
    REQUIRE(image_read(built, &image, &error));
    REQUIRE(slice_is(parts->cmdline, image.cmdline));
    for (size_t kind = 0; kind < SECTION_KINDS; kind++)
        if (kind != SECTION_RAMDISK && kind != SECTION_RAMDISK_TABLE)
            REQUIRE(slice_equal(image.sections[kind].bytes, parts->sections[kind]));
    for (size_t i = 0; i < stock->ramdisk_count; i++)
        REQUIRE(slice_equal(image.ramdisks[i].bytes, parts->ramdisks[i]));
    REQUIRE(slice_equal(image.avb.vbmeta, stock->avb.vbmeta));
    REQUIRE(!stock->avb.footer.size || built.size == stock->file.size);
}

/* Each part that the image has gets as many bytes as its first two say. */
static struct slice replacement_for(struct slice part) {
    static char filler[1 << 13];
    if (!filler[0])
        memset(filler, 'x', sizeof filler);
    size_t size = part.size < 2 ? part.size : (uint8_t)part.data[0] | (size_t)(uint8_t)part.data[1] << 8;
    return (struct slice){filler, size % sizeof filler};
}

static void build_over(const struct image *stock) {
    struct unstack_error error;
    struct buffer same = {0}, changed = {0};
    struct image_parts parts = image_parts_of(stock);
    REQUIRE(image_build(stock, &parts, &same, &error) && slice_equal(buffer_slice(&same), stock->file));
    for (size_t kind = 0; kind < SECTION_KINDS; kind++)
        parts.sections[kind] = replacement_for(parts.sections[kind]);
    for (size_t i = 0; i < stock->ramdisk_count; i++)
        parts.ramdisks[i] = replacement_for(parts.ramdisks[i]);
    parts.cmdline = replacement_for(parts.cmdline);
    /* Moving the end of a file can bring the mark of a footer to where it counts. */
    bool may_gain_footer = !stock->avb.footer.size && slice_contains(stock->file, "AVBf");
    if (image_build(stock, &parts, &changed, &error) && !may_gain_footer)
        require_parts(buffer_slice(&changed), stock, &parts);
    buffer_free(&same);
    buffer_free(&changed);
}

static bool has_small_ramdisks(const struct image *image) {
    struct expansion_budget budget = {.limit = MAX_EXPANDED_BYTES};
    bool is_small = true;
    for (size_t i = 0; is_small && i < image->ramdisk_count; i++) {
        struct buffer plain = {0};
        struct unstack_error error;
        is_small = compression_expand(image->ramdisks[i].bytes, &budget, &plain, &error) || error.code != UNSTACK_LIMIT;
        buffer_free(&plain);
    }
    return is_small;
}

typedef bool command(struct bootimg_job *job, const struct bootimg_request *request, struct unstack_error *error);

static bool run(command *chosen, const char *input, const char *output) {
    struct bootimg_job job = {0};
    struct unstack_error error;
    bool done = chosen(&job, &(struct bootimg_request){.input = input, .output = output}, &error);
    REQUIRE(slice_find_byte(buffer_slice(&job.results), '\x1b') == NOT_FOUND);
    job_free(&job);
    return done;
}

static void run_commands(struct slice input) {
    struct arena arena = {0};
    struct unstack_error error;
    const char *path = fuzz_file("boot.img", input);
    const char *folder = arena_printf(&arena, "%s/parts", fuzz_folder()).data;
    const char *output = arena_printf(&arena, "%s/new.img", fuzz_folder()).data;
    run(bootimg_info, path, NULL);
    run(bootimg_debuggable, path, output);
    if (run(bootimg_unpack, path, folder)) {
        struct mapped_file repacked;
        REQUIRE(run(bootimg_repack, folder, output) && file_map(output, &repacked, &error));
        REQUIRE(slice_equal(repacked.bytes, input));
        file_unmap(&repacked);
    }
    fuzz_empty_folder();
    arena_free(&arena);
}

void fuzz_one(struct slice input) {
    struct image image;
    struct unstack_error error;
    if (!image_read(input, &image, &error))
        return;
    fuzz_touch(avb_os_version(&image.avb));
    build_over(&image);
    if (has_small_ramdisks(&image))
        run_commands(input);
}
