/* From our text, paths and errors to Windows' and back. */
#include "platform/windows/win32.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <wchar.h>

static int errno_for(DWORD code) {
    static const struct {
        DWORD code;
        int number;
    } known[] = {
        {ERROR_FILE_NOT_FOUND, ENOENT},   {ERROR_PATH_NOT_FOUND, ENOENT},
        {ERROR_INVALID_NAME, ENOENT},     {ERROR_ACCESS_DENIED, EACCES},
        {ERROR_DIRECTORY, ENOTDIR},       {ERROR_DIRECTORY_NOT_SUPPORTED, EISDIR},
        {ERROR_DIR_NOT_EMPTY, ENOTEMPTY}, {ERROR_ALREADY_EXISTS, EEXIST},
        {ERROR_FILE_EXISTS, EEXIST},      {ERROR_DISK_FULL, ENOSPC},
        {ERROR_HANDLE_DISK_FULL, ENOSPC}, {ERROR_BROKEN_PIPE, EPIPE},
        {ERROR_NO_DATA, EPIPE},           {ERROR_PIPE_NOT_CONNECTED, EPIPE},
        {ERROR_WRITE_PROTECT, EROFS},     {ERROR_NOT_ENOUGH_MEMORY, ENOMEM},
        {ERROR_OUTOFMEMORY, ENOMEM},
    };
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (known[i].code == code)
            return known[i].number;
    return 0;
}

void error_set_windows(struct unstack_error *error, const char *what) {
    DWORD code = GetLastError();
    errno = errno_for(code);
    if (errno_for(code)) {
        error_set_errno(error, what);
        return;
    }
    wchar_t wide[256];
    struct buffer text = {0};
    DWORD flags = FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS | FORMAT_MESSAGE_MAX_WIDTH_MASK;
    buffer_add_wide(&text, wide, FormatMessageW(flags, NULL, code, 0, wide, COUNT_OF(wide), NULL));
    error_set(error, UNSTACK_SYSTEM, "%.*s (Windows error %lu)", SLICE_ARG(slice_trim(buffer_slice(&text))), code);
    error_prefix(error, "%s", what);
    buffer_free(&text);
}

static wchar_t *wide_new(size_t count) {
    wchar_t *text = count < INT_MAX ? calloc(count + 1, sizeof *text) : NULL;
    if (!text)
        SetLastError(ERROR_NOT_ENOUGH_MEMORY);
    return text;
}

void wide_free(wchar_t *text) {
    DWORD code = GetLastError();
    free(text);
    SetLastError(code);
}

wchar_t *wide_of(struct slice text) {
    wchar_t *wide = wide_new(text.size);
    if (wide && text.size)
        MultiByteToWideChar(CP_UTF8, 0, text.data, (int)text.size, wide, (int)text.size);
    return wide;
}

void buffer_add_wide(struct buffer *out, const wchar_t *text, size_t count) {
    if (count && buffer_reserve(out, 3 * count))
        out->size += (size_t)WideCharToMultiByte(CP_UTF8, 0, text, (int)count, out->data + out->size, (int)(3 * count),
                                                 NULL, NULL);
}

bool buffer_add_variable(struct buffer *out, const wchar_t *name) {
    DWORD room = GetEnvironmentVariableW(name, NULL, 0);
    wchar_t *value = wide_new(room);
    DWORD count = value ? GetEnvironmentVariableW(name, value, room) : 0;
    bool is_set = count && count < room;
    if (is_set)
        buffer_add_wide(out, value, count);
    free(value);
    return is_set;
}

/* `full` starts MAX_PREFIX_LENGTH characters into `room`. */
enum { MAX_PREFIX_LENGTH = 8 };
static void put_long_prefix(wchar_t *room, const wchar_t *full) {
    bool is_remote = wcsncmp(full, L"\\\\", 2) == 0;
    bool has_prefix = is_remote && (full[2] == L'?' || full[2] == L'.') && full[3] == L'\\';
    const wchar_t *prefix = has_prefix ? L"" : is_remote ? L"\\\\?\\UNC" : L"\\\\?\\";
    const wchar_t *rest = is_remote && !has_prefix ? full + 1 : full;
    wmemmove(room + wcslen(prefix), rest, wcslen(rest) + 1);
    wmemcpy(room, prefix, wcslen(prefix));
}

/* After \\?\ Windows takes a path literally, so "/", "." and ".." are dealt with first. */
wchar_t *wide_path_of(const char *path) {
    wchar_t *given = wide_of(slice_of(path));
    for (wchar_t *at = given; at && *at; at++)
        *at = *at == L'/' ? L'\\' : *at;
    DWORD size = given ? GetFullPathNameW(given, 0, NULL, NULL) : 0;
    wchar_t *room = size ? wide_new(MAX_PREFIX_LENGTH + (size_t)size) : NULL;
    if (room && GetFullPathNameW(given, size, room + MAX_PREFIX_LENGTH, NULL))
        put_long_prefix(room, room + MAX_PREFIX_LENGTH);
    if (!*path)
        SetLastError(ERROR_FILE_NOT_FOUND);
    wide_free(given);
    return room;
}

HANDLE handle_open(const char *path, DWORD access, DWORD disposition, DWORD flags) {
    wchar_t *wide = wide_path_of(path);
    if (!wide)
        return NULL;
    HANDLE handle = CreateFileW(wide, access, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, NULL, disposition,
                                flags | (disposition == OPEN_EXISTING ? FILE_FLAG_BACKUP_SEMANTICS : 0), NULL);
    wide_free(wide);
    return handle == INVALID_HANDLE_VALUE ? NULL : handle;
}

void handle_close(HANDLE handle) {
    DWORD code = GetLastError();
    if (handle)
        CloseHandle(handle);
    SetLastError(code);
}

DWORD attributes_of(const char *path) {
    wchar_t *wide = wide_path_of(path);
    DWORD attributes = wide ? GetFileAttributesW(wide) : INVALID_FILE_ATTRIBUTES;
    wide_free(wide);
    return attributes;
}
