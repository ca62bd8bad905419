/* Files and folders on POSIX systems. */
#include "platform/os.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#ifdef __APPLE__
#define st_mtim st_mtimespec
#define st_ctim st_ctimespec
#endif

static enum file_kind kind_of(const struct stat *status) {
    return S_ISREG(status->st_mode) ? FILE_REGULAR : S_ISDIR(status->st_mode) ? FILE_FOLDER : FILE_OTHER;
}

static int64_t nanoseconds(struct timespec time) {
    return (int64_t)((uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec);
}

static struct file_stamp stamp_of(const struct stat *status) {
    return (struct file_stamp){.kind = kind_of(status),
                               .device = (uint64_t)status->st_dev,
                               .inode = status->st_ino,
                               .size = (uint64_t)status->st_size,
                               .modified_ns = nanoseconds(status->st_mtim),
                               .changed_ns = nanoseconds(status->st_ctim)};
}

bool file_stamp(const char *path, struct file_stamp *stamp, struct unstack_error *error) {
    struct stat status;
    if (stat(path, &status) != 0)
        return fail_errno(error, path);
    *stamp = stamp_of(&status);
    return true;
}

bool file_exists(const char *path) {
    return access(path, F_OK) == 0;
}

bool file_real_path(const char *path, struct buffer *out, struct unstack_error *error) {
    char *real = realpath(path, NULL);
    if (!real)
        return fail_errno(error, path);
    buffer_add_text(out, real);
    free(real);
    return !out->failed || fail_no_memory(error);
}

static bool open_regular(const char *path, int *descriptor, struct file_stamp *stamp, struct unstack_error *error) {
    struct stat status;
    *descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (*descriptor < 0)
        return fail_errno(error, path);
    if (fstat(*descriptor, &status) != 0) {
        error_set_errno(error, path);
    } else if (!S_ISREG(status.st_mode)) {
        error_set(error, UNSTACK_UNSUPPORTED, "%s: not a regular file", path);
    } else {
        *stamp = stamp_of(&status);
        return true;
    }
    close(*descriptor);
    return false;
}

bool file_map(const char *path, struct mapped_file *file, struct unstack_error *error) {
    int descriptor;
    *file = (struct mapped_file){0};
    if (!open_regular(path, &descriptor, &file->stamp, error))
        return false;
    size_t size = (size_t)file->stamp.size;
    void *data = size ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, descriptor, 0) : NULL;
    bool mapped = data != MAP_FAILED || fail_errno(error, path);
    close(descriptor);
    if (mapped)
        file->bytes = (struct slice){data, size};
    return mapped;
}

void file_unmap(struct mapped_file *file) {
    if (file->bytes.size)
        munmap((void *)file->bytes.data, file->bytes.size);
    file->bytes = NO_SLICE;
}

bool file_read_head(const char *path, char *out, size_t *size, struct unstack_error *error) {
    int descriptor;
    struct file_stamp stamp;
    if (!open_regular(path, &descriptor, &stamp, error))
        return false;
    bool done = stream_read(descriptor, path, out, size, error);
    close(descriptor);
    return done;
}

static void replace_lost_page(int number, siginfo_t *info, void *context) {
    (void)context;
    size_t page_size = (size_t)getpagesize();
    char *page = (char *)info->si_addr - (uintptr_t)info->si_addr % page_size;
    if (info->si_code == BUS_ADRERR &&
        mmap(page, page_size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED)
        return;
    signal(number, SIG_DFL);
    raise(number);
}

void os_survive_truncation(void) {
    struct sigaction action = {.sa_sigaction = replace_lost_page, .sa_flags = SA_SIGINFO};
    sigaction(SIGBUS, &action, NULL);
}

/* The listing tells most kinds itself, which saves a call for each of a project's many files. */
static enum file_kind entry_kind(DIR *folder, const struct dirent *entry) {
    struct stat status;
    if (entry->d_type != DT_LNK && entry->d_type != DT_UNKNOWN)
        return entry->d_type == DT_REG ? FILE_REGULAR : entry->d_type == DT_DIR ? FILE_FOLDER : FILE_OTHER;
    int parent = dirfd(folder);
    return parent >= 0 && fstatat(parent, entry->d_name, &status, 0) == 0 ? kind_of(&status) : FILE_OTHER;
}

static bool is_dots(const char *name) {
    return strcmp(name, ".") == 0 || strcmp(name, "..") == 0;
}

bool folder_list(const char *path, folder_visitor *visit, void *context, struct unstack_error *error) {
    DIR *folder = opendir(path);
    if (!folder)
        return fail_errno(error, path);
    const struct dirent *entry;
    do {
        errno = 0;
        entry = readdir(folder);
    } while (entry && (is_dots(entry->d_name) || visit(context, entry->d_name, entry_kind(folder, entry))));
    bool is_whole = entry || errno == 0 || fail_errno(error, path);
    closedir(folder);
    return is_whole;
}
