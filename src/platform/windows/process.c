/* Other programs. */
#include "platform/process.h"
#include "platform/windows/win32.h"

#include <stdlib.h>

enum { STREAMS = 3, PIPE_BYTES = 1 << 20, IDLE_MS = 10 };

/* Windows' own search would try the current folder first, and a .bat file would bring in a shell. */
static bool find_on_path(const char *name, struct buffer *program) {
    struct buffer folders = {0};
    bool is_found = false;
    buffer_add_variable(&folders, L"PATH");
    for (struct slice rest = buffer_slice(&folders); rest.size && !is_found;) {
        struct slice folder = slice_first(rest, slice_find_byte(rest, ';'));
        rest = slice_from(rest, folder.size + 1);
        if (slice_starts(folder, "\""))
            folder = slice_before(slice_from(folder, 1), "\"");
        program->size = 0;
        buffer_add_replacing(program, folder, '/', '\\');
        buffer_printf(program, "%s%s.exe", path_name(folder).size ? "\\" : "", name);
        is_found = folder.size && file_exists(buffer_text(program));
    }
    buffer_free(&folders);
    return is_found;
}

static void add_backslashes(struct buffer *line, size_t count) {
    while (count--)
        buffer_add_byte(line, '\\');
}

/* As the C runtime will take it apart: backslashes are literal unless a quote follows them. */
static void add_argument(struct buffer *line, const char *argument) {
    size_t backslashes = 0;
    buffer_add_text(line, line->size ? " \"" : "\"");
    for (const char *at = argument; *at; at++) {
        if (*at == '"')
            add_backslashes(line, backslashes + 1);
        backslashes = *at == '\\' ? backslashes + 1 : 0;
        buffer_add_byte(line, *at);
    }
    add_backslashes(line, backslashes);
    buffer_add_byte(line, '"');
}

static wchar_t *command_line_of(const char *const *arguments) {
    struct buffer line = {0};
    for (; *arguments; arguments++)
        add_argument(&line, *arguments);
    SetLastError(ERROR_NOT_ENOUGH_MEMORY);
    wchar_t *wide = line.failed ? NULL : wide_of(buffer_slice(&line));
    buffer_free(&line);
    return wide;
}

/* The child's ends of its standard streams, and ours. */
struct plumbing {
    HANDLE theirs[STREAMS], ours[STREAMS];
};

static bool open_plumbing(struct plumbing *pipes) {
    pipes->theirs[STREAM_INPUT] = handle_open("NUL", GENERIC_READ, OPEN_EXISTING, 0);
    bool is_open = pipes->theirs[STREAM_INPUT];
    for (int i = STREAM_OUTPUT; is_open && i < STREAMS; i++)
        is_open = CreatePipe(&pipes->ours[i], &pipes->theirs[i], NULL, PIPE_BYTES);
    for (int i = 0; is_open && i < STREAMS; i++)
        is_open = SetHandleInformation(pipes->theirs[i], HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT);
    return is_open;
}

/* Only these are inherited. adb's server outlives us, and would else hold our own output open. */
static LPPROC_THREAD_ATTRIBUTE_LIST list_of_inherited(HANDLE *handles) {
    SIZE_T size = 0;
    InitializeProcThreadAttributeList(NULL, 1, 0, &size);
    LPPROC_THREAD_ATTRIBUTE_LIST list = size ? malloc(size) : NULL;
    if (list && InitializeProcThreadAttributeList(list, 1, 0, &size) &&
        UpdateProcThreadAttribute(list, 0, PROC_THREAD_ATTRIBUTE_HANDLE_LIST, handles, STREAMS * sizeof *handles, NULL,
                                  NULL))
        return list;
    free(list);
    return NULL;
}

static void add_wide(struct buffer *block, const wchar_t *text) {
    buffer_add(block, (struct slice){(const char *)text, (wcslen(text) + 1) * sizeof *text});
}

/* Our environment with one variable changed, for the caller to free(); NULL if memory runs out. */
static void *environment_with(const char *variable) {
    struct buffer block = {0};
    wchar_t *ours = GetEnvironmentStringsW(), *changed = wide_of(slice_of(variable));
    block.failed = !ours || !changed;
    for (const wchar_t *at = ours; !block.failed && *at; at += wcslen(at) + 1)
        if (_wcsnicmp(at, changed, wcscspn(changed, L"=") + 1) != 0)
            add_wide(&block, at);
    if (changed)
        add_wide(&block, changed);
    add_wide(&block, L"");
    if (ours)
        FreeEnvironmentStringsW(ours);
    free(changed);
    if (block.failed) {
        buffer_free(&block);
        SetLastError(ERROR_NOT_ENOUGH_MEMORY);
    }
    return block.data;
}

static HANDLE spawn(const char *program, const char *const *arguments, const struct child_process *process,
                    HANDLE *streams) {
    STARTUPINFOEXW start = {.StartupInfo = {.cb = sizeof start,
                                            .dwFlags = STARTF_USESTDHANDLES,
                                            .hStdInput = streams[STREAM_INPUT],
                                            .hStdOutput = streams[STREAM_OUTPUT],
                                            .hStdError = streams[STREAM_ERRORS]},
                            .lpAttributeList = list_of_inherited(streams)};
    PROCESS_INFORMATION child = {0};
    wchar_t *path = wide_of(slice_of(program)), *line = command_line_of(arguments);
    void *environment = process->variable ? environment_with(process->variable) : NULL;
    DWORD flags = EXTENDED_STARTUPINFO_PRESENT | CREATE_UNICODE_ENVIRONMENT |
                  (process->is_shielded ? CREATE_NEW_PROCESS_GROUP : 0);
    if (path && line && start.lpAttributeList && (environment || !process->variable))
        CreateProcessW(path, line, NULL, NULL, TRUE, flags, environment, NULL, &start.StartupInfo, &child);
    DWORD code = GetLastError();
    if (start.lpAttributeList)
        DeleteProcThreadAttributeList(start.lpAttributeList);
    free(start.lpAttributeList);
    free(environment);
    free(path);
    free(line);
    handle_close(child.hThread);
    SetLastError(code);
    return child.hProcess;
}

static bool read_pipe(HANDLE pipe, struct buffer *into) {
    DWORD ready = 0, done = 0;
    if (PeekNamedPipe(pipe, NULL, 0, NULL, &ready, NULL) && ready && buffer_reserve(into, ready) &&
        ReadFile(pipe, into->data + into->size, ready, &done, NULL))
        into->size += done;
    return done;
}

/* False if the pipes had nothing to say. */
static bool read_pipes(struct child_process *process, const HANDLE *pipes) {
    bool has_output = read_pipe(pipes[STREAM_OUTPUT], &process->output);
    return read_pipe(pipes[STREAM_ERRORS], &process->remarks) || has_output;
}

/* Waits for the child and not for the pipes' ends, which a daemon that it started may hold open for ever. */
static enum process_end follow(struct child_process *process, HANDLE child, const HANDLE *pipes) {
    uint64_t deadline = process->limit_ms ? clock_ns() + (uint64_t)process->limit_ms * 1000000 : UINT64_MAX;
    unsigned earlier_interrupts = interrupts_caught();
    while (WaitForSingleObject(child, read_pipes(process, pipes) ? 0 : IDLE_MS) == WAIT_TIMEOUT) {
        bool is_given_up = interrupts_caught() - earlier_interrupts > (process->is_shielded ? 1U : 0U);
        if (is_given_up || clock_ns() > deadline || process->output.failed || process->remarks.failed) {
            TerminateProcess(child, STATUS_CONTROL_C_EXIT);
            WaitForSingleObject(child, INFINITE);
            return is_given_up ? PROCESS_KILLED : PROCESS_TIMED_OUT;
        }
    }
    while (read_pipes(process, pipes) && clock_ns() <= deadline)
        continue;
    DWORD status = 0;
    GetExitCodeProcess(child, &status);
    process->status = (int)status;
    /* A crash and Ctrl-C leave one of the kernel's own codes, which start thus. */
    return status >> 28 == 0xc ? PROCESS_KILLED : PROCESS_EXITED;
}

static bool spawn_and_follow(struct child_process *process, const char *program, const char *const *arguments) {
    struct plumbing pipes = {0};
    HANDLE child = open_plumbing(&pipes) ? spawn(program, arguments, process, pipes.theirs) : NULL;
    for (int i = 0; i < STREAMS; i++)
        handle_close(pipes.theirs[i]);
    process->end = child ? follow(process, child, pipes.ours) : PROCESS_KILLED;
    for (int i = 0; i < STREAMS; i++)
        handle_close(pipes.ours[i]);
    handle_close(child);
    return child;
}

bool process_run(struct child_process *process, const char *const *arguments, struct unstack_error *error) {
    struct buffer program = {0};
    process->output.size = process->remarks.size = 0;
    process->end = PROCESS_NOT_FOUND;
    bool has_run =
        find_on_path(arguments[0], &program)
            ? spawn_and_follow(process, buffer_text(&program), arguments) || fail_windows(error, arguments[0])
            : fail(error, UNSTACK_SYSTEM, "%s.exe is not on PATH", arguments[0]);
    buffer_free(&program);
    if (!has_run)
        return false;
    if (process->output.failed || process->remarks.failed)
        return fail_no_memory(error);
    if (process->end == PROCESS_TIMED_OUT)
        return fail(error, UNSTACK_SYSTEM, "%s did not finish within %g s", arguments[0], process->limit_ms / 1000.0);
    return process->end == PROCESS_EXITED || fail(error, UNSTACK_SYSTEM, "%s crashed or was interrupted", arguments[0]);
}

void process_free(struct child_process *process) {
    buffer_free(&process->output);
    buffer_free(&process->remarks);
}
