/*
 * Waiting for standard input. Windows can wait neither for a pipe nor for a console's whole line, and polling would
 * cost a tick of the clock for each 4 KiB. So a thread does the read, and it is the thread that is waited for.
 */
#include "platform/windows/win32.h"

static struct {
    HANDLE asked, answered;
    bool is_asked; /* until all of the answer is taken */
    DWORD problem;
    struct slice unread;
    char bytes[64 * 1024];
} ahead;

static DWORD WINAPI read_when_asked(void *unused) {
    (void)unused;
    while (WaitForSingleObject(ahead.asked, INFINITE) == WAIT_OBJECT_0) {
        size_t size = sizeof ahead.bytes;
        ahead.problem = handle_read(handle_of(STREAM_INPUT), ahead.bytes, &size) ? ERROR_SUCCESS : GetLastError();
        ahead.unread = (struct slice){ahead.bytes, ahead.problem ? 0 : size};
        SetEvent(ahead.answered);
    }
    return 0;
}

static bool has_reader(void) {
    static HANDLE reader;
    ahead.asked = ahead.asked ? ahead.asked : CreateEventW(NULL, FALSE, FALSE, NULL);
    ahead.answered = ahead.answered ? ahead.answered : CreateEventW(NULL, TRUE, FALSE, NULL);
    if (!reader && ahead.asked && ahead.answered)
        reader = CreateThread(NULL, 0, read_when_asked, NULL, 0, NULL);
    return reader;
}

static bool pipe_has_bytes(void) {
    DWORD ready = 0;
    return PeekNamedPipe(handle_of(STREAM_INPUT), NULL, 0, NULL, &ready, NULL) && ready;
}

bool input_wait(unsigned milliseconds) {
    if (!ahead.is_asked) {
        if (pipe_has_bytes() || !has_reader())
            return true;
        ahead.is_asked = true;
        ResetEvent(ahead.answered);
        SetEvent(ahead.asked);
    }
    return WaitForSingleObject(ahead.answered, milliseconds) != WAIT_TIMEOUT;
}

bool input_read(char *out, size_t *size) {
    if (!ahead.is_asked)
        return handle_read(handle_of(STREAM_INPUT), out, size);
    WaitForSingleObject(ahead.answered, INFINITE);
    *size = slice_first(ahead.unread, *size).size;
    memcpy(out, ahead.unread.data, *size);
    ahead.unread = slice_from(ahead.unread, *size);
    ahead.is_asked = ahead.unread.size > 0;
    SetLastError(ahead.problem);
    return ahead.problem == ERROR_SUCCESS;
}
