/* Making files and folders on POSIX systems. */
#include "platform/os.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

bool folder_make(struct slice path, struct unstack_error *error) {
    struct buffer part = {0};
    bool done = true;
    for (size_t end = 1; done && end <= path.size; end++) {
        if (end < path.size && path.data[end] != '/')
            continue;
        part.size = 0;
        buffer_add(&part, slice_first(path, end));
        const char *name = buffer_text(&part);
        done =
            part.failed ? fail_no_memory(error) : mkdir(name, 0777) == 0 || errno == EEXIST || fail_errno(error, name);
    }
    buffer_free(&part);
    return done;
}

static bool open_draft(struct new_file *file, struct unstack_error *error) {
    struct slice path = slice_of(file->path);
    buffer_printf(&file->draft, "%.*s/" DRAFT_PREFIX "%ld-%llx", SLICE_ARG(path_folder(path)), (long)getpid(),
                  (unsigned long long)clock_ns());
    if (file->draft.failed)
        return fail_no_memory(error);
    file->stream = open(buffer_text(&file->draft), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    return file->stream >= 0 || fail_errno(error, file->path);
}

bool new_file_start(struct new_file *file, const char *path, struct unstack_error *error) {
    struct stat status;
    *file = (struct new_file){.path = path};
    /* A device or a pipe cannot be replaced, only written to. */
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode)) {
        file->stream = open(path, O_WRONLY | O_CLOEXEC);
        return file->stream >= 0 || fail_errno(error, path);
    }
    if (folder_make(path_folder(slice_of(path)), error) && open_draft(file, error))
        return true;
    buffer_free(&file->draft);
    return false;
}

static void let_write_fail(int number) {
    (void)number;
}

/* Caught and not ignored, since children would inherit the ignoring. */
void os_survive_size_limit(void) {
    struct sigaction action = {.sa_handler = let_write_fail, .sa_flags = SA_RESTART};
    sigaction(SIGXFSZ, &action, NULL);
}

static _Atomic(const char *) guarded_draft;

static void end_without_draft(int number) {
    const char *draft = atomic_load(&guarded_draft);
    if (draft)
        unlink(draft);
    signal(number, SIG_DFL);
    raise(number);
}

void new_file_guard(struct new_file *file) {
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    atomic_store(&guarded_draft, file->draft.size ? buffer_text(&file->draft) : NULL);
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        /* A signal that is ignored, as under nohup, stays so. */
        struct sigaction old, action = {.sa_handler = end_without_draft};
        if (sigaction(numbers[i], NULL, &old) == 0 && old.sa_handler == SIG_DFL)
            sigaction(numbers[i], &action, NULL);
    }
}

static void remove_draft(struct new_file *file) {
    const char *draft = file->draft.size ? buffer_text(&file->draft) : NULL;
    if (draft) {
        unlink(draft);
        atomic_compare_exchange_strong(&guarded_draft, &draft, NULL);
    }
    buffer_free(&file->draft);
}

bool new_file_commit(struct new_file *file, struct unstack_error *error) {
    bool done =
        (close(file->stream) == 0 && (!file->draft.size || rename(buffer_text(&file->draft), file->path) == 0)) ||
        fail_errno(error, file->path);
    remove_draft(file);
    return done;
}

void new_file_discard(struct new_file *file) {
    close(file->stream);
    remove_draft(file);
}
