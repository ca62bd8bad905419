/* Streams. They bypass the C library, so that no byte is ever translated. */
#include "platform/windows/win32.h"

enum { MAX_BYTES_AT_ONCE = 16 << 20, PEEK_STEP_MS = 10 };

HANDLE handle_of(int stream) {
    static const DWORD standard[] = {STD_INPUT_HANDLE, STD_OUTPUT_HANDLE, STD_ERROR_HANDLE};
    return (unsigned)stream < COUNT_OF(standard) ? GetStdHandle(standard[stream])
                                                 : LongToHandle(stream); // NOLINT(performance-no-int-to-ptr)
}

bool stream_open(const char *path, int *stream, struct unstack_error *error) {
    BY_HANDLE_FILE_INFORMATION status;
    HANDLE handle = handle_open(path, GENERIC_READ, OPEN_EXISTING, FILE_FLAG_SEQUENTIAL_SCAN);
    if (handle && GetFileType(handle) == FILE_TYPE_DISK && GetFileInformationByHandle(handle, &status) &&
        status.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) {
        handle_close(handle);
        handle = NULL;
        SetLastError(ERROR_DIRECTORY_NOT_SUPPORTED);
    }
    *stream = stream_of(handle);
    return handle || fail_windows(error, path);
}

void stream_close(int stream) {
    handle_close(handle_of(stream));
}

static DWORD at_most_once(size_t size) {
    return size < MAX_BYTES_AT_ONCE ? (DWORD)size : MAX_BYTES_AT_ONCE;
}

static bool is_open_pipe(HANDLE handle) {
    DWORD ready;
    return PeekNamedPipe(handle, NULL, 0, NULL, &ready, NULL);
}

bool handle_read(HANDLE handle, char *out, size_t *size) {
    if (handle_is_console(handle))
        return console_read(handle, out, size);
    DWORD done = 0;
    bool is_read;
    /* A writer's empty write arrives as an empty read, which is not a pipe's end. */
    do
        is_read = ReadFile(handle, out, at_most_once(*size), &done, NULL);
    while (is_read && done == 0 && *size && is_open_pipe(handle));
    *size = done;
    DWORD code = GetLastError();
    return is_read || code == ERROR_BROKEN_PIPE || code == ERROR_HANDLE_EOF || code == ERROR_MORE_DATA;
}

bool stream_read(int stream, const char *name, char *out, size_t *size, struct unstack_error *error) {
    return (stream == STREAM_INPUT ? input_read(out, size) : handle_read(handle_of(stream), out, size)) ||
           fail_windows(error, name);
}

bool stream_write(int stream, const char *name, struct slice bytes, struct unstack_error *error) {
    HANDLE handle = handle_of(stream);
    if (handle_is_console(handle))
        return console_write(handle, bytes) || fail_windows(error, name);
    for (DWORD done; bytes.size; bytes = slice_from(bytes, done)) {
        if (!WriteFile(handle, bytes.data, at_most_once(bytes.size), &done, NULL))
            return fail_windows(error, name);
        if (done == 0) /* a full pipe that does not block */
            Sleep(1);
    }
    return true;
}

static bool pipe_is_silent(HANDLE pipe) {
    DWORD ready = 0;
    return PeekNamedPipe(pipe, NULL, 0, NULL, &ready, NULL) && ready == 0;
}

bool stream_wait(int stream, unsigned milliseconds) {
    HANDLE handle = handle_of(stream);
    if (GetFileType(handle) == FILE_TYPE_DISK)
        return true;
    if (stream == STREAM_INPUT)
        return input_wait(milliseconds);
    for (unsigned waited = 0; pipe_is_silent(handle); waited += PEEK_STEP_MS) {
        if (waited >= milliseconds)
            return false;
        Sleep(PEEK_STEP_MS);
    }
    return true;
}

bool stream_is_terminal(int stream) {
    return handle_is_console(handle_of(stream));
}
