/* The console, through its wide calls, so that its code page neither matters nor has to be changed. */
#include "base/scan.h"
#include "platform/windows/win32.h"

enum { PIECE = 4096, CTRL_Z = 0x1a };

bool handle_is_console(HANDLE handle) {
    DWORD mode;
    return GetFileType(handle) == FILE_TYPE_CHAR && GetConsoleMode(handle, &mode);
}

static bool read_characters(HANDLE console, wchar_t *out, DWORD room, DWORD *count) {
    /* Ctrl-C ends the read with nothing, which is not the end of input. */
    do {
        SetLastError(ERROR_SUCCESS);
        if (!ReadConsoleW(console, out, room, count, NULL))
            return false;
    } while (*count == 0 && GetLastError() == ERROR_OPERATION_ABORTED);
    return true;
}

/* Needs room for two characters, of 3 bytes each. */
bool console_read(HANDLE console, char *out, size_t *size) {
    wchar_t typed[PIECE];
    DWORD room = *size / 3 < PIECE ? (DWORD)(*size / 3) : PIECE, count = 0, more = 0;
    if (!read_characters(console, typed, room - 1, &count))
        return false;
    if (count && IS_HIGH_SURROGATE(typed[count - 1]) && read_characters(console, typed + count, 1, &more))
        count += more;
    bool is_end = count == 0 || typed[0] == CTRL_Z;
    *size = is_end ? 0 : (size_t)WideCharToMultiByte(CP_UTF8, 0, typed, (int)count, out, (int)(3 * room), NULL, NULL);
    return true;
}

/* No character is cut in two. */
static struct slice first_piece(struct slice text) {
    size_t size = text.size < PIECE ? text.size : PIECE;
    for (int back = 0; back < 3 && size < text.size && (text.data[size] & 0xc0) == 0x80; back++)
        size--;
    return slice_first(text, size);
}

static bool write_text(HANDLE console, struct slice text) {
    while (text.size) {
        wchar_t wide[PIECE];
        struct slice piece = first_piece(text);
        DWORD count = (DWORD)MultiByteToWideChar(CP_UTF8, 0, piece.data, (int)piece.size, wide, PIECE), written;
        if (!WriteConsoleW(console, wide, count, &written, NULL))
            return false;
        text = slice_from(text, piece.size);
    }
    return true;
}

/* A legacy console would print them. Each of ours ends at its first letter. */
static bool write_without_escapes(HANDLE console, struct slice text) {
    while (text.size) {
        struct slice plain = slice_first(text, slice_find_byte(text, '\x1b'));
        if (!write_text(console, plain))
            return false;
        text = slice_from(text, plain.size);
        while (text.size && !is_letter(text.data[0]))
            text = slice_from(text, 1);
        text = slice_from(text, 1);
    }
    return true;
}

/* The mode is set each time, since another program of the pipeline may put it back. */
bool console_write(HANDLE console, struct slice text) {
    DWORD mode = 0;
    GetConsoleMode(console, &mode);
    bool takes_escapes = SetConsoleMode(console, mode | ENABLE_PROCESSED_OUTPUT | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
    return takes_escapes ? write_text(console, text) : write_without_escapes(console, text);
}
