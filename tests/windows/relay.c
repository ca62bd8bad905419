/*
 * Stands in for adb.exe and the like, and has the Linux program of that name do the work. Wine can start a Linux
 * program but cannot wait for it, so relay.sh leaves the results in files. The command line is passed on as it came.
 */
#include <fcntl.h>
#include <io.h>
#include <stdio.h>
#include <stdlib.h>
#include <windows.h>

enum { PATH_ROOM = 1024, LINE_ROOM = 32768, CANNOT_RUN = 127 };

int wmain(void);

static void name_result(wchar_t *path, const wchar_t *prefix, const wchar_t *suffix) {
    swprintf(path, PATH_ROOM, L"Z:%ls.%ls", prefix, suffix);
}

static void pass_on(const wchar_t *prefix, const wchar_t *suffix, FILE *out) {
    wchar_t path[PATH_ROOM];
    char bytes[4096];
    name_result(path, prefix, suffix);
    FILE *file = _wfopen(path, L"rb");
    if (!file)
        return;
    _setmode(_fileno(out), _O_BINARY);
    while (!feof(file) && !ferror(file))
        fwrite(bytes, 1, fread(bytes, 1, sizeof bytes, file), out);
    fclose(file);
    _wremove(path);
}

static int await_status(const wchar_t *prefix) {
    wchar_t path[PATH_ROOM];
    char text[16] = "";
    name_result(path, prefix, L"status");
    FILE *file;
    while (!(file = _wfopen(path, L"rb")))
        Sleep(2);
    fgets(text, sizeof text, file);
    fclose(file);
    _wremove(path);
    return (int)strtol(text, NULL, 10);
}

int wmain(void) {
    static wchar_t line[LINE_ROOM];
    wchar_t prefix[PATH_ROOM];
    swprintf(prefix, PATH_ROOM, L"%ls/%lu-%lu", _wgetenv(L"WINE_PROGRAMS"), GetCurrentProcessId(), GetTickCount());
    swprintf(line, LINE_ROOM, L"sh \"%ls\" \"%ls\" %ls", _wgetenv(L"RELAY_SCRIPT"), prefix, GetCommandLineW());
    STARTUPINFOW start = {.cb = sizeof start};
    PROCESS_INFORMATION child;
    if (!CreateProcessW(L"Z:\\bin\\sh", line, NULL, NULL, FALSE, 0, NULL, NULL, &start, &child))
        return CANNOT_RUN;
    int status = await_status(prefix);
    pass_on(prefix, L"out", stdout);
    pass_on(prefix, L"err", stderr);
    return status;
}
