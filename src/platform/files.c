/* The part of os.h that is the same on every system, since it is made of the rest. */
#include "platform/os.h"

bool file_is_unchanged(const char *path, const struct file_stamp *stamp) {
    struct file_stamp now;
    struct unstack_error gone;
    return file_stamp(path, &now, &gone) && now.device == stamp->device && now.inode == stamp->inode &&
           now.size == stamp->size && now.modified_ns == stamp->modified_ns && now.changed_ns == stamp->changed_ns;
}

bool new_file_check_not_input(const char *path, const struct file_stamp *input, struct unstack_error *error) {
    struct file_stamp there;
    struct unstack_error absent;
    /* The folders come first: until "new" is made, "new/../input" does not show which file it names. */
    if (!folder_make(path_folder(slice_of(path)), error))
        return false;
    return !file_stamp(path, &there, &absent) || there.device != input->device || there.inode != input->inode ||
           fail(error, UNSTACK_INVALID, "%s: this is an input, which is never overwritten", path);
}

bool file_write_whole(const char *path, struct slice bytes, struct unstack_error *error) {
    struct new_file file;
    if (!new_file_start(&file, path, error))
        return false;
    if (stream_write(file.stream, path, bytes, error))
        return new_file_commit(&file, error);
    new_file_discard(&file);
    return false;
}

bool file_is_replaceable(const char *path, struct unstack_error *error) {
    struct file_stamp stamp;
    return !file_stamp(path, &stamp, error) || stamp.kind == FILE_REGULAR ||
           fail(error, UNSTACK_UNSUPPORTED, "%s: not a regular file", path);
}
