/*
 * `unpack` and `repack`: an image as a folder of parts. Every file's name is ours, never one from the image.
 *
 * The folder keeps the stock image. It supplies what has no file of its own, and the stock bytes of a ramdisk whose
 * contents did not change, which no other compressor would give again.
 */
#include "bootimg/commands.h"
#include "bootimg/compression.h"

#define STOCK_NAME "stock.img"
#define CMDLINE_NAME "cmdline"

struct bootimg_folder {
    struct bootimg_job *job;
    const char *path;
    const char *image_path;
    struct image image;
    struct buffer plain[MAX_RAMDISKS]; /* the stock ramdisks, expanded */
    bool is_expanded[MAX_RAMDISKS];    /* false for an unsupported format, which is copied as stored */
    struct buffer packed[MAX_RAMDISKS];
};

static void folder_free(struct bootimg_folder *folder) {
    for (size_t i = 0; i < MAX_RAMDISKS; i++) {
        buffer_free(&folder->plain[i]);
        buffer_free(&folder->packed[i]);
    }
}

static const char *path_in(const struct bootimg_folder *folder, const char *name) {
    struct slice path = arena_printf(&folder->job->arena, "%s/%s", folder->path, name);
    return path.size ? path.data : "";
}

static const char *ramdisk_path(const struct bootimg_folder *folder, size_t index) {
    const char *suffix = folder->is_expanded[index] ? ".cpio" : "";
    struct arena *arena = &folder->job->arena;
    struct slice name = folder->image.table_entry_size ? arena_printf(arena, "ramdisk%02zu%s", index, suffix)
                                                       : arena_printf(arena, "ramdisk%s", suffix);
    return name.size ? path_in(folder, name.data) : "";
}

static bool has_own_file(enum image_section_kind kind) {
    return kind != SECTION_RAMDISK && kind != SECTION_RAMDISK_TABLE;
}

static bool read_stock(struct bootimg_folder *folder, struct unstack_error *error) {
    if (!job_read_image(folder->job, folder->image_path, &folder->image, error))
        return false;
    struct expansion_budget budget = compression_budget(folder->image.sections[SECTION_RAMDISK].bytes);
    for (size_t i = 0; i < folder->image.ramdisk_count; i++) {
        folder->is_expanded[i] = compression_expand(folder->image.ramdisks[i].bytes, &budget, &folder->plain[i], error);
        if (!folder->is_expanded[i] && error->code != UNSTACK_UNSUPPORTED)
            return fail_within(error, "%s: ramdisk %zu", folder->image_path, i);
    }
    return true;
}

static bool note_any_entry(void *has_entries, const char *name, enum file_kind kind) {
    (void)name, (void)kind;
    *(bool *)has_entries = true;
    return false;
}

/* Files from another image would be packed into this one, and edits made there would be lost. */
static bool make_empty_folder(const char *path, struct unstack_error *error) {
    bool has_entries = false;
    return folder_make(slice_of(path), error) && folder_list(path, note_any_entry, &has_entries, error) &&
           (!has_entries || fail(error, UNSTACK_INVALID, "%s: the folder is not empty", path));
}

static bool write_part(struct bootimg_folder *folder, const char *path, struct slice bytes,
                       struct unstack_error *error) {
    if (!job_write(folder->job, path, bytes, error))
        return false;
    buffer_add_inert(&folder->job->results, slice_of(path));
    buffer_add_byte(&folder->job->results, '\n');
    return true;
}

static bool write_parts(struct bootimg_folder *folder, struct unstack_error *error) {
    const struct image *image = &folder->image;
    for (enum image_section_kind kind = 0; kind < SECTION_KINDS; kind++)
        if (has_own_file(kind) && image->sections[kind].bytes.size &&
            !write_part(folder, path_in(folder, section_name(kind)), image->sections[kind].bytes, error))
            return false;
    for (size_t i = 0; i < image->ramdisk_count; i++)
        if (!write_part(folder, ramdisk_path(folder, i),
                        folder->is_expanded[i] ? buffer_slice(&folder->plain[i]) : image->ramdisks[i].bytes, error))
            return false;
    /* The stock image is written last, so that an unfinished folder is not taken for a complete one. */
    struct slice cmdline = arena_printf(&folder->job->arena, "%s\n", image->cmdline);
    return write_part(folder, path_in(folder, CMDLINE_NAME), cmdline, error) &&
           write_part(folder, path_in(folder, STOCK_NAME), image->file, error);
}

bool bootimg_unpack(struct bootimg_job *job, const struct bootimg_request *request, struct unstack_error *error) {
    struct bootimg_folder folder = {.job = job, .path = request->output, .image_path = request->input};
    bool done = read_stock(&folder, error) && make_empty_folder(folder.path, error) && write_parts(&folder, error);
    folder_free(&folder);
    return done;
}

static bool read_section(struct bootimg_folder *folder, enum image_section_kind kind, struct slice *bytes,
                         struct unstack_error *error) {
    const char *path = path_in(folder, section_name(kind));
    struct slice stock = folder->image.sections[kind].bytes;
    /* The header has no load address for a section that the stock image lacks. */
    if (!stock.size)
        return !file_exists(path) ||
               fail(error, UNSTACK_INVALID, "%s: the stock image has no such part to replace", path);
    return job_read(folder->job, path, bytes, error) && (kind != SECTION_BOOTCONFIG || slice_equal(*bytes, stock) ||
                                                         job_clean_text(folder->job, path, bytes, error));
}

static bool read_ramdisk(struct bootimg_folder *folder, size_t index, struct slice *stored,
                         struct unstack_error *error) {
    const char *path = ramdisk_path(folder, index);
    struct slice given;
    if (!job_read(folder->job, path, &given, error))
        return false;
    if (!folder->is_expanded[index]) {
        *stored = given;
    } else if (!slice_equal(given, buffer_slice(&folder->plain[index]))) {
        if (!ramdisk_is_newc(given))
            buffer_printf(&folder->job->remarks,
                          "%s: not what `cpio -o -H newc` writes, so the kernel may not read it\n", path);
        if (!compression_pack_like(*stored, given, &folder->packed[index], error))
            return false;
        *stored = buffer_slice(&folder->packed[index]);
    }
    return true;
}

/*
 * Rejects characters that pasting adds, such as a no-break space or a line break: they would reach the kernel unseen.
 */
static bool check_cmdline(struct slice text, struct slice stock, const char *path, struct unstack_error *error) {
    for (size_t i = 0; i < text.size; i++) {
        char byte = text.data[i];
        if ((byte >= ' ' && byte <= '~') || byte == '\t' || slice_find_byte(stock, byte) != NOT_FOUND)
            continue;
        if (byte == '\n')
            return fail(error, UNSTACK_INVALID, "%s: a command line is one line, and this has more", path);
        return fail(error, UNSTACK_INVALID, "%s: a command line is printable ASCII, and its byte %zu is 0x%02x", path,
                    i + 1, (uint8_t)byte);
    }
    return true;
}

/* `text` holds the stock command line, and is replaced only if the file differs. */
static bool read_cmdline(struct bootimg_folder *folder, struct slice *text, struct unstack_error *error) {
    const char *path = path_in(folder, CMDLINE_NAME);
    struct slice stock = *text, given;
    if (!job_read(folder->job, path, &given, error))
        return false;
    if (slice_equal(slice_trim(given), slice_trim(stock)))
        return true;
    if (!job_clean_text(folder->job, path, &given, error))
        return false;
    if (!slice_equal(slice_trim(given), slice_trim(stock)))
        *text = slice_trim(given);
    return check_cmdline(*text, stock, path, error);
}

static bool pack_parts(struct bootimg_folder *folder, const char *output, struct unstack_error *error) {
    struct image_parts parts = image_parts_of(&folder->image);
    for (enum image_section_kind kind = 0; kind < SECTION_KINDS; kind++)
        if (has_own_file(kind) && !read_section(folder, kind, &parts.sections[kind], error))
            return false;
    for (size_t i = 0; i < folder->image.ramdisk_count; i++)
        if (!read_ramdisk(folder, i, &parts.ramdisks[i], error))
            return false;
    return read_cmdline(folder, &parts.cmdline, error) &&
           job_write_image(folder->job, output, &folder->image, &parts, error);
}

bool bootimg_repack(struct bootimg_job *job, const struct bootimg_request *request, struct unstack_error *error) {
    struct bootimg_folder folder = {.job = job, .path = request->input};
    folder.image_path = path_in(&folder, STOCK_NAME);
    if (!file_exists(folder.image_path))
        return fail(error, UNSTACK_INVALID, "%s: not a folder that `unpack` made: it has no " STOCK_NAME, folder.path);
    bool done = read_stock(&folder, error) && pack_parts(&folder, request->output, error);
    folder_free(&folder);
    return done;
}
