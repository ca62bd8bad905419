/* Streams on POSIX systems. */
#include "platform/os.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

bool stream_open(const char *path, int *stream, struct unstack_error *error) {
    *stream = open(path, O_RDONLY | O_CLOEXEC);
    return *stream >= 0 || fail_errno(error, path);
}

void stream_close(int stream) {
    close(stream);
}

/* Whether to try again. Some parents, such as Node, hand their children pipes that do not block. */
static bool waited_out(int stream, short event) {
    struct pollfd wanted = {.fd = stream, .events = event};
    return errno == EINTR || (errno == EAGAIN && poll(&wanted, 1, -1) >= 0);
}

bool stream_read(int stream, const char *name, char *out, size_t *size, struct unstack_error *error) {
    ssize_t done;
    while ((done = read(stream, out, *size)) < 0)
        if (!waited_out(stream, POLLIN))
            return fail_errno(error, name);
    *size = (size_t)done;
    return true;
}

bool stream_write(int stream, const char *name, struct slice bytes, struct unstack_error *error) {
    while (bytes.size) {
        ssize_t done = write(stream, bytes.data, bytes.size);
        if (done >= 0)
            bytes = slice_from(bytes, (size_t)done);
        else if (!waited_out(stream, POLLOUT))
            return fail_errno(error, name);
    }
    return true;
}

bool stream_wait(int stream, unsigned milliseconds) {
    struct pollfd wanted = {.fd = stream, .events = POLLIN};
    return poll(&wanted, 1, (int)milliseconds) != 0;
}

bool stream_is_terminal(int stream) {
    return isatty(stream);
}
