#include "bootimg/job.h"

#include "base/scan.h"
#include "platform/text.h"

void job_free(struct bootimg_job *job) {
    for (size_t i = 0; i < job->inputs.count; i++)
        file_unmap(&job->inputs.items[i]);
    free(job->inputs.items);
    arena_free(&job->arena);
    buffer_free(&job->results);
    buffer_free(&job->remarks);
}

bool job_read(struct bootimg_job *job, const char *path, struct slice *bytes, struct unstack_error *error) {
    struct mapped_file file;
    if (!file_map(path, &file, error))
        return false;
    *bytes = file.bytes;
    if (ARRAY_PUSH(&job->inputs, file))
        return true;
    file_unmap(&file);
    return fail_no_memory(error);
}

bool job_read_image(struct bootimg_job *job, const char *path, struct image *image, struct unstack_error *error) {
    struct slice bytes;
    return job_read(job, path, &bytes, error) && (image_read(bytes, image, error) || fail_within(error, "%s", path));
}

/* The last line gets a line feed too, since a bootloader appends its own lines to a bootconfig. */
static struct slice with_line_feeds(struct arena *arena, struct slice text) {
    struct buffer lines = {0};
    while (text.size) {
        struct slice line = scan_line(&text);
        buffer_add_replacing(&lines, slice_first(line, line.size - slice_ends(line, "\r")), '\r', '\n');
        buffer_add_byte(&lines, '\n');
    }
    return arena_take(arena, &lines);
}

bool job_clean_text(struct bootimg_job *job, const char *path, struct slice *text, struct unstack_error *error) {
    struct buffer utf8 = {0};
    bool is_utf16 = text_is_utf16(*text);
    bool done = !is_utf16 || text_from_utf16(*text, &utf8, error) || fail_within(error, "%s", path);
    *text = with_line_feeds(&job->arena, text_without_bom(is_utf16 ? buffer_slice(&utf8) : *text));
    buffer_free(&utf8);
    return done && (!job->arena.failed || fail_no_memory(error));
}

static bool may_write(const struct bootimg_job *job, const char *path, struct unstack_error *error) {
    if (job->arena.failed)
        return fail_no_memory(error);
    for (size_t i = 0; i < job->inputs.count; i++)
        if (!new_file_check_not_input(path, &job->inputs.items[i].stamp, error))
            return false;
    struct file_stamp there;
    struct unstack_error absent;
    return !file_stamp(path, &there, &absent) || there.kind == FILE_REGULAR ||
           fail(error, UNSTACK_INVALID, "%s: not a regular file; images are never written to a device", path);
}

bool job_write(struct bootimg_job *job, const char *path, struct slice bytes, struct unstack_error *error) {
    struct new_file file;
    if (!may_write(job, path, error) || !new_file_start(&file, path, error))
        return false;
    new_file_guard(&file);
    if (stream_write(file.stream, path, bytes, error))
        return new_file_commit(&file, error);
    new_file_discard(&file);
    return false;
}

static void tell_written(struct bootimg_job *job, const char *path, const struct image *stock, struct slice written) {
    bool is_same = slice_equal(written, stock->file);
    buffer_add_text(&job->results, "Wrote ");
    buffer_add_inert(&job->results, slice_of(path));
    buffer_printf(&job->results, ", %zu bytes%s\n", written.size, is_same ? ", the same as the stock image" : "");
    if (!is_same)
        buffer_printf(&job->remarks,
                      "%s: only an unlocked device boots it. Keep the stock image, and never relock over this one\n",
                      stock->avb.footer.size ? "the new image does not match its AVB hash"
                                             : "the new image is not signed");
}

bool job_write_image(struct bootimg_job *job, const char *path, const struct image *stock,
                     const struct image_parts *parts, struct unstack_error *error) {
    struct buffer built = {0};
    bool done = (image_build(stock, parts, &built, error) || fail_within(error, "%s", path)) &&
                job_write(job, path, buffer_slice(&built), error);
    if (done)
        tell_written(job, path, stock, buffer_slice(&built));
    buffer_free(&built);
    return done && (!job->remarks.failed || fail_no_memory(error));
}
