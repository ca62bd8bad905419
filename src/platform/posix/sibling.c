/* Starting the programs that are installed beside this one, on Linux and macOS. */
#include "platform/os.h"

#include <errno.h>
#include <limits.h>
#include <unistd.h>
#ifdef __APPLE__
#include <mach-o/dyld.h>
#endif

/* Not from argv[0] or PATH, which could lead to another installation. */
static bool own_real_path(struct buffer *out, struct unstack_error *error) {
#ifdef __APPLE__
    char path[PATH_MAX];
    uint32_t size = sizeof path;
    if (_NSGetExecutablePath(path, &size) != 0)
        return fail(error, UNSTACK_LIMIT, "this program's path is too long");
    return file_real_path(path, out, error);
#else
    return file_real_path("/proc/self/exe", out, error);
#endif
}

static void run_instead(const char *path, char **argv, struct unstack_error *error) {
    execv(path, argv);
    if (errno == ENOENT && !file_exists(path))
        error_set(error, UNSTACK_SYSTEM, "%s is missing: it is built with this program and belongs beside it", path);
    else
        error_set_errno(error, path);
}

void os_exec_sibling(const char *name, char **argv, struct unstack_error *error) {
    struct buffer path = {0};
    if (own_real_path(&path, error)) {
        path.size = path_folder(buffer_slice(&path)).size;
        buffer_printf(&path, "/%s", name);
        const char *program = buffer_text(&path);
        if (path.failed)
            (void)fail_no_memory(error);
        else
            run_instead(program, argv, error);
    }
    buffer_free(&path);
}
