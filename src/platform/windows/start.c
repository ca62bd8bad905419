/* Where the program starts: main() gets its arguments in UTF-8, whatever the code page. */
#include "platform/windows/win32.h"

#include <stdlib.h>

int main(int argc, char **argv);
int wmain(int argc, wchar_t **wide_argv);

/* The main() of unstack-run, which the build renames. */
int unstack_run_main(int argc, char **argv);

/* unstack.exe is one file, so a sibling is either linked in or left out. */
void os_exec_sibling(const char *name, char **argv, struct unstack_error *error) {
    int argc = 0;
    while (argv[argc])
        argc++;
    if (strcmp(name, "unstack-run") == 0)
        exit(unstack_run_main(argc, argv));
    error_set(error, UNSTACK_UNSUPPORTED, "it is left out of the Windows build; use the Linux one, under WSL");
}

/* NULL when out of memory. */
static char *narrow_of(const wchar_t *wide) {
    struct buffer text = {0};
    buffer_add_wide(&text, wide, wcslen(wide));
    buffer_add_byte(&text, '\0');
    if (!text.failed)
        return text.data;
    buffer_free(&text);
    return NULL;
}

/* NDK-STACK.EXE is ndk-stack. */
static void make_name_plain(char *program) {
    for (char *at = program; *at; at++)
        *at = ascii_lower(*at);
    if (slice_ends(slice_of(program), ".exe"))
        program[strlen(program) - strlen(".exe")] = '\0';
}

int wmain(int argc, wchar_t **wide_argv) {
    static char **argv; /* lives as long as the process */
    /* Debug data may name a drive that holds no disk, which is no reason for a dialogue. */
    SetErrorMode(SEM_FAILCRITICALERRORS);
    argv = argc > 0 ? calloc((size_t)argc + 1, sizeof *argv) : NULL;
    if (!argv)
        return EXIT_FAILURE;
    for (int i = 0; i < argc; i++) {
        argv[i] = narrow_of(wide_argv[i]);
        if (!argv[i])
            return EXIT_FAILURE;
    }
    make_name_plain(argv[0]);
    return main(argc, argv);
}
