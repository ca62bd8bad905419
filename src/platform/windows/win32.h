/* What the files of this folder share. Nothing outside it includes <windows.h>. */
#ifndef PLATFORM_WINDOWS_WIN32_H
#define PLATFORM_WINDOWS_WIN32_H

#include "base/scan.h"
#include "platform/os.h"

#define WIN32_LEAN_AND_MEAN
#include <windows.h>

#ifndef ERROR_DIRECTORY_NOT_SUPPORTED
#define ERROR_DIRECTORY_NOT_SUPPORTED 336
#endif

/* "what: " and the text of GetLastError(), in POSIX's words where there are some. */
void error_set_windows(struct unstack_error *error, const char *what);
#define fail_windows(error, what) (error_set_windows(error, what), failed())

/* wide_of() and wide_path_of() return memory to be freed, or NULL with a last error. */
wchar_t *wide_of(struct slice text);
wchar_t *wide_path_of(const char *path); /* absolute and after \\?\, so that any length will do */

void buffer_add_wide(struct buffer *out, const wchar_t *text, size_t count);

/* Appends a variable of the environment. False if it is absent or empty. */
bool buffer_add_variable(struct buffer *out, const wchar_t *name);

/* These functions leave GetLastError() as it is. */
void wide_free(wchar_t *text);
void handle_close(HANDLE handle);

/* Opens a file or a folder, and lets others go on writing, renaming and deleting it. NULL with a last error. */
HANDLE handle_open(const char *path, DWORD access, DWORD disposition, DWORD flags);

/* INVALID_FILE_ATTRIBUTES with a last error. */
DWORD attributes_of(const char *path);

/* A stream is a handle, of which only 32 bits count. Being a multiple of 4, none is taken for a standard stream. */
static inline int stream_of(HANDLE handle) {
    return HandleToLong(handle);
}

HANDLE handle_of(int stream);

/* As ReadFile(), but the end is a size of 0, and a console gives UTF-8. */
bool handle_read(HANDLE handle, char *out, size_t *size);

bool handle_is_console(HANDLE handle);
bool console_read(HANDLE console, char *out, size_t *size);
bool console_write(HANDLE console, struct slice text);

/* Waiting for standard input, and reading what a wait has taken from it. One thread at a time. */
bool input_wait(unsigned milliseconds);
bool input_read(char *out, size_t *size);

/* A name beside `path` that no other file has, and that a store's next writer would clear away. */
void buffer_add_draft_name(struct buffer *out, const char *path);

/* Whether interrupts_catch() was called. */
bool interrupts_are_caught(void);

static inline bool is_separator(char byte) {
    return byte == '/' || byte == '\\';
}

/* The size of "C:", "\\server\share" or either after "\\?\"; else 0. */
size_t path_volume_size(struct slice path);

#endif
