/* What keeping a store needs of POSIX systems: locking, moving and removing files, and the user's folder. */
#include "platform/os.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

bool file_lock(const char *path, bool may_wait, int *stream, struct unstack_error *error) {
    *stream = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (*stream < 0)
        return fail_errno(error, path);
    int result;
    while ((result = flock(*stream, may_wait ? LOCK_EX : LOCK_EX | LOCK_NB)) != 0 && errno == EINTR)
        continue;
    if (result == 0)
        return true;
    if (errno == EWOULDBLOCK)
        error_set(error, UNSTACK_LIMIT, "%s: another process holds it", path);
    else
        error_set_errno(error, path);
    close(*stream);
    return false;
}

bool file_is_absent(const char *path) {
    return access(path, F_OK) != 0 && errno == ENOENT;
}

bool file_move(const char *from, const char *to, struct unstack_error *error) {
    return rename(from, to) == 0 || fail_errno(error, to);
}

bool folder_is_real(const char *path) {
    struct stat status;
    return lstat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

bool file_remove(const char *path, struct unstack_error *error) {
    return remove(path) == 0 || errno == ENOENT || fail_errno(error, path);
}

bool stream_make_durable(int stream, const char *name, struct unstack_error *error) {
#ifdef F_FULLFSYNC /* macOS's fsync() leaves the data in the drive's cache */
    if (fcntl(stream, F_FULLFSYNC) == 0)
        return true;
#endif
    return fsync(stream) == 0 || fail_errno(error, name);
}

/* Some network file systems cannot sync a folder, and say EINVAL. */
bool folder_make_durable(const char *path, struct unstack_error *error) {
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return errno == ENOENT || fail_errno(error, path);
    bool is_durable = fsync(folder) == 0 || errno == EINVAL || fail_errno(error, path);
    close(folder);
    return is_durable;
}

bool folder_of_home(struct buffer *path) {
    buffer_add(path, slice_of(getenv("HOME")));
    return path->size > 0;
}

bool folder_of_user_data(struct buffer *path) {
    const char *data = getenv("XDG_DATA_HOME"), *home = getenv("HOME");
    /* The XDG rules say to ignore a relative path. */
    if (slice_starts(slice_of(data), "/"))
        buffer_add_text(path, data);
    else if (slice_of(home).size)
        buffer_printf(path, "%s/.local/share", home);
    return path->size > 0;
}
