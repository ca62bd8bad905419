#include "report/crash_file.h"

#include "process/kernel.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { RESERVED_BYTES = 256 * 1024, READER_WAIT_MS = 200, MAX_ATTEMPTS = 1000 };

/* One for the report and one for /proc. The rest are for an emulator's own use, and for threads that take one
 * meanwhile. */
enum { SPARE_DESCRIPTORS = 4 };

static char folder[PATH_MAX];

/* The spare descriptors hold a deleted file, whose room on the disk is freed for the report. */
static struct {
    int owner; /* no other process changes this, since a child of vfork() shares it */
    bool is_held, lacks_room;
    int spares[SPARE_DESCRIPTORS];
    struct stat status;
} reserve;

/* Makes each folder that has a slash after it. */
static void make_folders(char *path) {
    for (char *at = path + 1; *at; at++) {
        if (*at != '/')
            continue;
        *at = '\0';
        mkdir(path, 0700);
        *at = '/';
    }
}

/* The path is absolute, since the app may change its working folder. */
int unstack__make_crash_folder(const char *directory, char absolute[PATH_MAX]) {
    struct text text = {absolute, PATH_MAX, 0, NULL};
    unstack__put(&text, directory);
    if (unstack__finish(&text) && text.length < PATH_MAX)
        make_folders(absolute);
    return (mkdir(directory, 0700) == 0 || errno == EEXIST) && realpath(directory, absolute) ? 0 : errno;
}

static int create(char path[REPORT_PATH_BYTES], const char *parent, const char *prefix) {
    struct timespec now = {0};
    int descriptor = -1;
    clock_gettime(CLOCK_REALTIME, &now);
    uint64_t time_ms = (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
    for (unsigned attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
        struct text name = {path, REPORT_PATH_BYTES, 0, NULL};
        unstack__put(&name, parent);
        unstack__put(&name, prefix);
        unstack__put_decimal(&name, time_ms + attempt, 1);
        unstack__put(&name, "-");
        unstack__put_decimal(&name, (unsigned)unstack__own_pid(), 1);
        unstack__put(&name, ".txt");
        unstack__finish(&name);
        descriptor = unstack__open(path, O_WRONLY | O_CREAT | O_EXCL);
        /* "Clear cache", or an uploader that tidies up, takes the folder too. */
        if (descriptor < 0 && errno == ENOENT && attempt == 0)
            make_folders(path);
        else if (descriptor >= 0 || errno != EEXIST)
            break;
    }
    return descriptor;
}

bool unstack__owns_reserve(void) {
    return reserve.owner == unstack__own_pid();
}

/* The app may have closed it, and the number may be another file's by now. */
static bool is_spare(int descriptor) {
    struct stat status;
    return fstat(descriptor, &status) == 0 && status.st_nlink == 0 && status.st_dev == reserve.status.st_dev &&
           status.st_ino == reserve.status.st_ino;
}

void unstack__free_reserve(void) {
    bool is_own = unstack__owns_reserve();
    for (size_t i = 0; reserve.is_held && i < SPARE_DESCRIPTORS; i++) {
        if (!is_spare(reserve.spares[i]))
            continue;
        /* Closing alone frees no room while a forked child has the file open too. */
        while (is_own && ftruncate(reserve.spares[i], 0) != 0 && errno == EINTR)
            continue;
        unstack__close(reserve.spares[i]);
    }
    if (is_own)
        reserve.is_held = false;
}

static int make_reserve(const char *parent) {
    char path[REPORT_PATH_BYTES];
    struct rlimit limit;
    int descriptor = create(path, parent, "/.reserve-");
    if (descriptor < 0)
        return errno;
    unlink(path);
    unstack__free_reserve();
    fstat(descriptor, &reserve.status);
    /* If the disk is full already, there may be room by the time of the crash. Passing a size limit would be fatal. */
    reserve.lacks_room = getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur >= RESERVED_BYTES &&
                         posix_fallocate(descriptor, 0, RESERVED_BYTES) == ENOSPC;
    for (size_t i = 0; i < SPARE_DESCRIPTORS; i++)
        reserve.spares[i] = i ? fcntl(descriptor, F_DUPFD_CLOEXEC, 0) : descriptor;
    reserve.owner = unstack__own_pid();
    reserve.is_held = true;
    return 0;
}

int unstack__use_crash_folder(const char *absolute) {
    int error = make_reserve(absolute);
    if (!error)
        memcpy(folder, absolute, strlen(absolute) + 1);
    return error;
}

void unstack__refill_reserve(void) {
    if (unstack__owns_reserve() && (!reserve.is_held || reserve.lacks_room))
        make_reserve(folder);
}

/* Returns how many bytes are left. A failed write must not end the process with another signal than the crash's. */
static size_t write_all(int descriptor, const char *bytes, size_t size) {
    while (size) {
        long done = unstack__write(descriptor, bytes, size);
        int error = done < 0 ? errno : 0;
        if (error == EPIPE || error == EFBIG)
            unstack__discard_signal(error == EPIPE ? SIGPIPE : SIGXFSZ);
        if (done <= 0 && error != EINTR)
            break;
        bytes += done < 0 ? 0 : done;
        size -= done < 0 ? 0 : (size_t)done;
    }
    return size;
}

static bool write_line(struct crash_file *file, size_t length) {
    size_t left = write_all(file->descriptor, file->line, length);
    if (left)
        unstack__free_reserve();
    return write_all(file->descriptor, file->line + length - left, left) == 0;
}

void unstack__crash_file_close(struct crash_file *file) {
    if (file->descriptor >= 0)
        unstack__close(file->descriptor);
    if (file->descriptor >= 0 && file->is_empty)
        unlink(file->path);
    if (file->is_empty)
        file->path[0] = '\0';
    file->descriptor = -1;
}

/* A line that cannot be written to the file goes to standard error, if that can be written. */
static void take_line(struct text *text, size_t length) {
    struct crash_file *file = (struct crash_file *)text;
    struct pollfd standard_error = {.fd = STDERR_FILENO, .events = POLLOUT};
    file->line[length++] = '\n';
    if (file->descriptor >= 0 && write_line(file, length)) {
        file->is_empty = false;
        return;
    }
    unstack__crash_file_close(file);
    file->is_abandoned = file->is_abandoned || poll(&standard_error, 1, READER_WAIT_MS) == 0 ||
                         write_all(STDERR_FILENO, file->line, length);
}

void unstack__crash_file_open(struct crash_file *file, char path[REPORT_PATH_BYTES], bool is_brief) {
    file->path = path;
    file->descriptor = is_brief ? create(path, folder, "/crash-") : -1;
    if (file->descriptor < 0) {
        unstack__free_reserve();
        file->descriptor = create(path, folder, "/crash-");
    }
    file->is_empty = true;
    file->is_abandoned = is_brief;
    file->text = (struct text){file->line, sizeof file->line, 0, take_line};
}
