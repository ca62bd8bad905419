/* Making files and folders. */
#include "platform/windows/win32.h"

#include <inttypes.h>
#include <stdatomic.h>

static bool make_one_folder(const char *path) {
    wchar_t *wide = wide_path_of(path);
    bool is_made = wide && CreateDirectoryW(wide, NULL);
    wide_free(wide);
    /* Where one may not write, a folder that is there gives "access denied". */
    DWORD code = GetLastError();
    is_made = is_made || file_exists(path);
    SetLastError(code);
    return is_made;
}

bool folder_make(struct slice path, struct unstack_error *error) {
    struct buffer part = {0};
    bool done = true;
    for (size_t end = path_volume_size(path) + 1; done && end <= path.size; end++) {
        if (end < path.size && !is_separator(path.data[end]))
            continue;
        part.size = 0;
        buffer_add(&part, slice_first(path, end));
        const char *name = buffer_text(&part);
        done = part.failed ? fail_no_memory(error) : make_one_folder(name) || fail_windows(error, name);
    }
    buffer_free(&part);
    return done;
}

void buffer_add_draft_name(struct buffer *out, const char *path) {
    static atomic_uint serial; /* the clock may stand still between two calls */
    buffer_printf(out, "%.*s/" DRAFT_PREFIX "%lu-%" PRIx64 "-%x", SLICE_ARG(path_folder(slice_of(path))),
                  GetCurrentProcessId(), clock_ns(), atomic_fetch_add(&serial, 1));
}

static bool open_for_writing(struct new_file *file, const char *path, DWORD disposition, struct unstack_error *error) {
    HANDLE handle = handle_open(path, GENERIC_WRITE, disposition, 0);
    file->stream = stream_of(handle);
    return handle || fail_windows(error, file->path);
}

static bool open_draft(struct new_file *file, struct unstack_error *error) {
    buffer_add_draft_name(&file->draft, file->path);
    const char *draft = buffer_text(&file->draft);
    return file->draft.failed ? fail_no_memory(error) : open_for_writing(file, draft, CREATE_NEW, error);
}

bool new_file_start(struct new_file *file, const char *path, struct unstack_error *error) {
    struct file_stamp there = {.kind = FILE_REGULAR};
    struct unstack_error absent;
    *file = (struct new_file){.path = path};
    bool is_there = file_stamp(path, &there, &absent);
    if (is_there && there.kind == FILE_FOLDER) {
        SetLastError(ERROR_DIRECTORY_NOT_SUPPORTED);
        return fail_windows(error, path);
    }
    /* A device such as NUL, or a pipe, cannot be replaced, only written to. */
    if (is_there && there.kind == FILE_OTHER)
        return open_for_writing(file, path, OPEN_EXISTING, error);
    if (folder_make(path_folder(slice_of(path)), error) && open_draft(file, error))
        return true;
    buffer_free(&file->draft);
    return false;
}

/* The handler runs on a thread of its own, while the draft's name may be freed. */
static SRWLOCK guard_lock = SRWLOCK_INIT;
static const char *guarded_draft;

static BOOL WINAPI remove_guarded_draft(DWORD event) {
    struct unstack_error nowhere_to_report;
    (void)event;
    AcquireSRWLockExclusive(&guard_lock);
    if (guarded_draft && !interrupts_are_caught())
        file_remove(guarded_draft, &nowhere_to_report);
    ReleaseSRWLockExclusive(&guard_lock);
    return FALSE;
}

void new_file_guard(struct new_file *file) {
    static bool is_installed;
    AcquireSRWLockExclusive(&guard_lock);
    guarded_draft = file->draft.size ? buffer_text(&file->draft) : NULL;
    ReleaseSRWLockExclusive(&guard_lock);
    is_installed = is_installed || SetConsoleCtrlHandler(remove_guarded_draft, TRUE);
}

static void forget_draft(struct new_file *file, bool is_left) {
    struct unstack_error swept_later;
    AcquireSRWLockExclusive(&guard_lock);
    if (is_left && file->draft.size)
        file_remove(buffer_text(&file->draft), &swept_later);
    if (guarded_draft == file->draft.data)
        guarded_draft = NULL;
    ReleaseSRWLockExclusive(&guard_lock);
    buffer_free(&file->draft);
}

bool new_file_commit(struct new_file *file, struct unstack_error *error) {
    stream_close(file->stream);
    bool done = !file->draft.size || file_move(buffer_text(&file->draft), file->path, error);
    forget_draft(file, !done);
    return done;
}

void new_file_discard(struct new_file *file) {
    stream_close(file->stream);
    forget_draft(file, true);
}
