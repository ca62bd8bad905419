/*
 * What keeping a store needs: locking, moving and removing files, and the user's folder.
 *
 * A reader may have the file mapped, and a virus scanner opens each new one for a moment. So each change is tried with
 * POSIX's semantics, which NTFS has, then in the old way, and all that again for a while.
 */
#include "platform/windows/win32.h"

#include <stdlib.h>

enum { MAX_PAUSE_MS = 512 };

/* FileDispositionInfoEx and FileRenameInfoEx, which MinGW-w64 10 hides. */
static const FILE_INFO_BY_HANDLE_CLASS DISPOSE_WITH_FLAGS = 21, RENAME_WITH_FLAGS = 22;

bool file_lock(const char *path, bool may_wait, int *stream, struct unstack_error *error) {
    HANDLE handle = handle_open(path, GENERIC_READ | GENERIC_WRITE, OPEN_ALWAYS, 0);
    if (!handle)
        return fail_windows(error, path);
    /* Locks are binding here, so this one lies far past the end, where it stops no one from copying the store. */
    OVERLAPPED place = {.OffsetHigh = 1};
    *stream = stream_of(handle);
    if (LockFileEx(handle, LOCKFILE_EXCLUSIVE_LOCK | (may_wait ? 0 : LOCKFILE_FAIL_IMMEDIATELY), 0, 1, 0, &place))
        return true;
    if (GetLastError() == ERROR_LOCK_VIOLATION)
        error_set(error, UNSTACK_LIMIT, "%s: another process holds it", path);
    else
        error_set_windows(error, path);
    handle_close(handle);
    return false;
}

static bool may_be_in_use(void) {
    DWORD code = GetLastError();
    return code == ERROR_ACCESS_DENIED || code == ERROR_SHARING_VIOLATION || code == ERROR_USER_MAPPED_FILE;
}

/* Whether to try again, after a pause that doubles each time. */
static bool waited_out(DWORD *pause_ms) {
    if (!may_be_in_use() || *pause_ms > MAX_PAUSE_MS)
        return false;
    Sleep(*pause_ms);
    *pause_ms *= 2;
    return true;
}

static HANDLE open_name(const char *path, DWORD flags) {
    return handle_open(path, DELETE, OPEN_EXISTING, FILE_FLAG_OPEN_REPARSE_POINT | flags);
}

static bool rename_as_posix(const char *from, const wchar_t *to) {
    size_t name_bytes = wcslen(to) * sizeof *to, size = sizeof(FILE_RENAME_INFO) + name_bytes;
    FILE_RENAME_INFO *request = calloc(1, size);
    HANDLE handle = request ? open_name(from, 0) : NULL;
    if (handle) {
        /* The flags share their place with ReplaceIfExists, and not all headers name them. */
        const DWORD flags = FILE_RENAME_FLAG_REPLACE_IF_EXISTS | FILE_RENAME_FLAG_POSIX_SEMANTICS;
        memcpy(request, &flags, sizeof flags);
        request->FileNameLength = (DWORD)name_bytes;
        memcpy((char *)request + offsetof(FILE_RENAME_INFO, FileName), to, name_bytes + sizeof *to);
    }
    bool is_renamed = handle && SetFileInformationByHandle(handle, RENAME_WITH_FLAGS, request, (DWORD)size);
    handle_close(handle);
    free(request);
    return is_renamed;
}

static bool rename_once(const char *from, const char *to) {
    wchar_t *old_name = wide_path_of(from), *new_name = wide_path_of(to);
    bool is_renamed = old_name && new_name &&
                      (rename_as_posix(from, new_name) || MoveFileExW(old_name, new_name, MOVEFILE_REPLACE_EXISTING));
    wide_free(old_name);
    wide_free(new_name);
    return is_renamed;
}

static bool remove_once(const char *path) {
    FILE_DISPOSITION_INFO_EX at_once = {FILE_DISPOSITION_FLAG_DELETE | FILE_DISPOSITION_FLAG_POSIX_SEMANTICS |
                                        FILE_DISPOSITION_FLAG_IGNORE_READONLY_ATTRIBUTE};
    FILE_DISPOSITION_INFO when_closed = {TRUE};
    HANDLE handle = open_name(path, 0);
    if (!handle)
        return GetLastError() == ERROR_FILE_NOT_FOUND || GetLastError() == ERROR_PATH_NOT_FOUND;
    bool is_removed = SetFileInformationByHandle(handle, DISPOSE_WITH_FLAGS, &at_once, sizeof at_once) ||
                      SetFileInformationByHandle(handle, FileDispositionInfo, &when_closed, sizeof when_closed);
    handle_close(handle);
    return is_removed;
}

/* A mapped file can be neither replaced nor removed, but it can be renamed. Its name is absent for a moment. */
static bool replace_mapped(const char *from, const char *to) {
    if (!may_be_in_use())
        return false;
    DWORD code = GetLastError();
    struct buffer name = {0};
    buffer_add_draft_name(&name, to);
    const char *aside = buffer_text(&name);
    bool is_aside = !(attributes_of(to) & FILE_ATTRIBUTE_DIRECTORY) && rename_once(to, aside);
    bool is_replaced = is_aside && rename_once(from, to);
    if (is_aside && !is_replaced)
        rename_once(aside, to);
    if (is_replaced && !remove_once(aside))
        handle_close(open_name(aside, FILE_FLAG_DELETE_ON_CLOSE));
    buffer_free(&name);
    SetLastError(code);
    return is_replaced;
}

bool file_move(const char *from, const char *to, struct unstack_error *error) {
    for (DWORD pause_ms = 1; !rename_once(from, to) && !replace_mapped(from, to);)
        if (!waited_out(&pause_ms))
            return fail_windows(error, to);
    return true;
}

bool file_remove(const char *path, struct unstack_error *error) {
    /* As in POSIX, "name/" is only ever an empty folder. Windows would remove a junction, whatever lies behind it. */
    if (!path_name(slice_of(path)).size && file_exists(path) && !folder_is_real(path)) {
        SetLastError(ERROR_DIRECTORY);
        return fail_windows(error, path);
    }
    for (DWORD pause_ms = 1; !remove_once(path);)
        if (!waited_out(&pause_ms))
            return fail_windows(error, path);
    return true;
}

bool stream_make_durable(int stream, const char *name, struct unstack_error *error) {
    return FlushFileBuffers(handle_of(stream)) || fail_windows(error, name);
}

/* Not every file system lets a folder be opened for writing and flushed, and nothing more can be done there. */
bool folder_make_durable(const char *path, struct unstack_error *error) {
    HANDLE handle = handle_open(path, GENERIC_WRITE, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS);
    (void)error;
    if (handle)
        FlushFileBuffers(handle);
    handle_close(handle);
    return true;
}

bool folder_of_home(struct buffer *path) {
    return buffer_add_variable(path, L"USERPROFILE") && path->size > 0;
}

bool folder_of_user_data(struct buffer *path) {
    struct buffer value = {0};
    /* The XDG rules say to ignore a relative path. */
    bool is_chosen = buffer_add_variable(&value, L"XDG_DATA_HOME") &&
                     (path_volume_size(buffer_slice(&value)) || is_separator(buffer_text(&value)[0]));
    if (!is_chosen) {
        value.size = 0;
        buffer_add_variable(&value, L"LOCALAPPDATA");
    }
    buffer_add_replacing(path, buffer_slice(&value), '\\', '/');
    buffer_free(&value);
    return path->size > 0;
}
