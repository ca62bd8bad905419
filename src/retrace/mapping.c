/* Loads a mapping from a file or a pipe, reloads it when it changes, and checks its hash. */
#include "base/bounds.h"
#include "feed/read_stream.h"
#include "platform/text.h"
#include "retrace/retrace.h"

static bool keep_bytes(void *context, struct slice bytes, struct unstack_error *error) {
    struct mapping_file *file = context;
    if (file->copy.size + bytes.size > MAX_WHOLE_LOG_BYTES)
        return fail(error, UNSTACK_LIMIT, "%s: a mapping of more than %d MiB must be a regular file", file->path,
                    (int)(MAX_WHOLE_LOG_BYTES >> 20));
    buffer_add(&file->copy, bytes);
    return !file->copy.failed || fail_no_memory(error);
}

static bool load(struct mapping_file *file, struct slice *text, struct unstack_error *error) {
    struct file_stamp stamp;
    if (!file_stamp(file->path, &stamp, error))
        return false;
    file->is_pipe = stamp.kind == FILE_OTHER;
    if (file->is_pipe ? !read_stream(file->path, (struct stream_reader){.take = keep_bytes, .context = file}, error)
                      : !file_map(file->path, &file->mapped, error))
        return false;
    /* The text is needed while a live log runs, and a build must be able to overwrite the file meanwhile. */
    if (MAPPING_LOCKS_FILE) {
        buffer_add(&file->copy, file->mapped.bytes);
        file_unmap(&file->mapped);
    }
    if (file->copy.failed)
        return fail_no_memory(error);
    *text = file->copy.size ? buffer_slice(&file->copy) : file->mapped.bytes;
    if (!text_is_utf16(*text))
        return true;
    struct buffer converted = {0};
    bool is_converted = text_from_utf16(*text, &converted, error);
    buffer_free(&file->copy);
    file->copy = converted;
    *text = buffer_slice(&converted);
    return is_converted || fail_within(error, "%s", file->path);
}

bool mapping_file_open(struct mapping_file *file, const char *path, const struct sink *sink,
                       struct unstack_error *error) {
    *file = (struct mapping_file){.path = path, .sink = sink};
    struct slice text;
    if (!load(file, &text, error))
        return false;
    r8_recognize(text, &file->header);
    file->mapping = r8_open(text, error);
    if (!file->mapping)
        return fail_within(error, "%s", path);
    if (r8_class_count(file->mapping) == 0)
        sink_remark(file->sink, "%s lists no class, so nothing can be restored", path);
    if (r8_alteration(file->mapping).size)
        sink_remark(file->sink, "%s %.*s, so names and lines may be wrong", path,
                    SLICE_ARG(r8_alteration(file->mapping)));
    struct slice version = r8_unknown_version(file->mapping);
    if (version.size)
        sink_remark(file->sink, "%s: format version %.*s is unknown, and is read as 2.2", path, SLICE_ARG(version));
    return true;
}

void mapping_file_close(struct mapping_file *file) {
    r8_close(file->mapping);
    buffer_free(&file->copy);
    file_unmap(&file->mapped);
}

/* A file that was only deleted is still whole where it is mapped. */
bool mapping_file_refresh(struct mapping_file *file, struct unstack_error *error) {
    if (file->is_pipe || file_is_unchanged(file->path, &file->mapped.stamp) || !file_exists(file->path))
        return true;
    sink_remark(file->sink, "%s has changed; the lines from here on are restored with its new contents", file->path);
    mapping_file_close(file);
    return mapping_file_open(file, file->path, file->sink, error);
}

/* As strict as R8's own check, which takes no other line ends and nothing appended. */
bool mapping_file_verify(const struct mapping_file *file, struct unstack_error *error) {
    struct slice stated = file->header.hash;
    if (stated.size == 0) {
        sink_remark(file->sink, "%s has no pg_map_hash, so nothing was verified", file->path);
        return true;
    }
    enum r8_hash_fit fit = r8_hash_fit(file->mapping);
    if (fit == R8_NO_HASH)
        return fail(error, UNSTACK_UNSUPPORTED, "%s: the hash is %.*s, not SHA-256", file->path,
                    SLICE_ARG(slice_before(stated, " ")));
    const char *cause = slice_contains(file->header.hashed, "\r\n") ? "has CRLF line ends, which R8 does not write"
                        : fit == R8_RESAVED ? "holds all that R8 wrote, but was reformatted or added to"
                                            : "was edited or cut short";
    return fit == R8_AS_WRITTEN ||
           fail(error, UNSTACK_DAMAGED, "%s %s: its hash is not %.*s", file->path, cause, SLICE_ARG(stated));
}
