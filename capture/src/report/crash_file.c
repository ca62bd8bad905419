#include "report/crash_file.h"

#include "process/kernel.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

enum { RESERVED_BYTES = 256 * 1024, READER_WAIT_MS = 200 };

static int create(struct crash_file *file, const char *prefix) {
    struct text name = {file->path, sizeof file->path, file->folder_length, NULL};
    struct timespec now = {0};
    clock_gettime(CLOCK_REALTIME, &now);
    unstack__put(&name, prefix);
    unstack__put_decimal(&name, (uint64_t)now.tv_sec, 1);
    unstack__put_decimal(&name, (uint64_t)now.tv_nsec / 1000000, 3);
    unstack__put(&name, "-");
    unstack__put_decimal(&name, (unsigned)getpid(), 1);
    unstack__put(&name, ".txt");
    unstack__finish(&name);
    return unstack__open(file->path, O_WRONLY | O_CREAT | O_EXCL);
}

int unstack__crash_file_reserve(struct crash_file *file, const char *directory) {
    struct rlimit limit;
    /* The absolute path, since the app may change its folder. */
    if ((mkdir(directory, 0700) != 0 && errno != EEXIST) || !realpath(directory, file->path))
        return errno;
    file->folder_length = strlen(file->path);
    int reserve = create(file, "/.reserve-");
    if (reserve < 0)
        return errno;
    unlink(file->path);
    fstat(reserve, &file->reserve);
    /* If the disk is full already, there may be room by the time of the crash. Passing a size limit would be fatal. */
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur >= RESERVED_BYTES)
        posix_fallocate(reserve, 0, RESERVED_BYTES);
    for (size_t i = 0; i < SPARE_DESCRIPTORS; i++)
        file->spares[i] = i ? fcntl(reserve, F_DUPFD_CLOEXEC, 0) : reserve;
    return 0;
}

/* The app may have closed it, and the number may be another file's by now. */
static bool is_spare(const struct crash_file *file, int descriptor) {
    struct stat status;
    return fstat(descriptor, &status) == 0 && status.st_dev == file->reserve.st_dev &&
           status.st_ino == file->reserve.st_ino;
}

/* Closing alone frees nothing while a forked child, or its parent, has the file open too. */
static void give_room_back(const struct crash_file *file) {
    for (size_t i = 0; i < SPARE_DESCRIPTORS; i++)
        if (is_spare(file, file->spares[i]) && ftruncate(file->spares[i], 0) == 0)
            return;
}

void unstack__crash_file_free_reserve(struct crash_file *file) {
    for (size_t i = 0; i < SPARE_DESCRIPTORS; i++) {
        if (is_spare(file, file->spares[i]))
            unstack__close(file->spares[i]);
        file->spares[i] = -1;
    }
}

static bool write_all(int descriptor, const char *bytes, size_t size) {
    while (size) {
        long done = unstack__write(descriptor, bytes, size);
        if (done == 0 || (done < 0 && errno != EINTR))
            return false;
        bytes += done < 0 ? 0 : done;
        size -= done < 0 ? 0 : (size_t)done;
    }
    return true;
}

static void close_report(struct crash_file *file) {
    if (file->descriptor < 0)
        return;
    unstack__close(file->descriptor);
    if (file->is_empty)
        unlink(file->path);
    file->descriptor = -1;
}

/* What the disk refuses goes to standard error, unless nobody reads that. */
static void take_line(struct text *text, size_t length) {
    struct crash_file *file = (struct crash_file *)text;
    struct pollfd standard_error = {.fd = STDERR_FILENO, .events = POLLOUT};
    file->line[length++] = '\n';
    if (file->descriptor >= 0 && write_all(file->descriptor, file->line, length)) {
        file->is_empty = false;
        return;
    }
    close_report(file);
    file->is_abandoned = file->is_abandoned || poll(&standard_error, 1, READER_WAIT_MS) == 0 ||
                         !write_all(STDERR_FILENO, file->line, length);
}

void unstack__crash_file_open(struct crash_file *file) {
    /* A failed write must not end the process with another signal than the crash's. */
    const struct sigaction ignore = {.sa_handler = SIG_IGN};
    sigaction(SIGXFSZ, &ignore, &file->on_file_size);
    sigaction(SIGPIPE, &ignore, &file->on_pipe);
    give_room_back(file);
    unstack__crash_file_free_reserve(file);
    file->descriptor = create(file, "/crash-");
    file->is_empty = true;
    file->is_abandoned = false;
    file->text = (struct text){file->line, sizeof file->line, 0, take_line};
}

/* A blocked signal is queued even while it is ignored, and ignoring it again is what discards it. */
static void stop_ignoring(int number, const struct sigaction *action) {
    const struct sigaction ignore = {.sa_handler = SIG_IGN};
    sigaction(number, &ignore, NULL);
    sigaction(number, action, NULL);
}

void unstack__crash_file_close(struct crash_file *file) {
    close_report(file);
    stop_ignoring(SIGXFSZ, &file->on_file_size);
    stop_ignoring(SIGPIPE, &file->on_pipe);
}
