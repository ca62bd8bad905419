/* What the device knows of an app: whether it is installed, and whether it runs. */
#include "base/scan.h"
#include "cli/trace/record.h"

/* The columns of ps vary, but the pid is always the second and the name the last. */
bool record_next_process(struct slice *listing, struct device_process *process) {
    while (listing->size) {
        struct slice line = slice_trim(scan_line(listing));
        process->name = slice_after_last(line, " ");
        scan_word(&line);
        if (scan_decimal(&line, &process->pid))
            return true;
    }
    return false;
}

/* Before Android 8, ps lists everything unasked and takes -A for a name. */
bool record_ask_processes(struct adb *adb) {
    struct device_process first;
    if (!ADB_SHELL(adb, "ps", "-A"))
        return false;
    struct slice listing = adb->reply;
    if (record_next_process(&listing, &first))
        return true;
    return ADB_SHELL(adb, "ps") && (adb->reply.size || adb_fail(adb, "the device does not list its processes"));
}

/* Once the pid is known only it counts, since an app that restarts has lost its profiler. */
static bool is_traced(const struct recording *recording, struct device_process process) {
    return slice_is(process.name, recording->options->process) &&
           (recording->pid ? process.pid == recording->pid : process.pid != recording->replaced_pid);
}

/* 0 if there is none. */
static bool find_pid(struct recording *recording, uint64_t *pid) {
    *pid = 0;
    if (!record_ask_processes(&recording->adb))
        return false;
    struct slice listing = recording->adb.reply;
    for (struct device_process process; !*pid && record_next_process(&listing, &process);)
        if (is_traced(recording, process))
            *pid = process.pid;
    return true;
}

static bool check_installed(struct recording *recording) {
    struct adb *adb = &recording->adb;
    return ADB_SHELL(adb, "pm", "path", recording->package) &&
           (slice_contains(adb->reply, "package:") ||
            adb_fail(adb, "%s is not installed on %s; `unstack trace record --list` shows what can be traced",
                     recording->package, adb->serial));
}

static bool find_component(struct recording *recording) {
    struct adb *adb = &recording->adb;
    const char *activity = recording->options->activity;
    if (activity) {
        recording->component =
            strchr(activity, '/') ? activity : arena_printf(&adb->arena, "%s/%s", recording->package, activity).data;
        return true;
    }
    if (!ADB_SHELL(adb, "cmd", "package", "resolve-activity", "--brief", LAUNCHER_INTENT, recording->package))
        return false;
    for (struct slice rest = adb->reply; rest.size;) {
        struct slice line = slice_trim(scan_line(&rest));
        if (slice_is(slice_before(line, "/"), recording->package)) {
            recording->component = arena_copy(&adb->arena, line).data;
            return true;
        }
    }
    return adb_fail(adb, "the device names no launcher activity of %s; give one with --activity", recording->package);
}

static bool prepare_launch(struct recording *recording) {
    uint64_t old_pid;
    if (!check_installed(recording) || !find_component(recording) || !record_check_permission(recording) ||
        !find_pid(recording, &old_pid))
        return false;
    recording->replaced_pid = old_pid;
    return true;
}

bool record_find_app(struct recording *recording) {
    const char *process = recording->options->process;
    recording->package = arena_copy(&recording->adb.arena, slice_before(slice_of(process), ":")).data;
    if (recording->options->should_launch)
        return prepare_launch(recording);
    if (!find_pid(recording, &recording->pid))
        return false;
    return recording->pid || (check_installed(recording) &&
                              adb_fail(&recording->adb, "%s is not running; open it, or add --launch", process));
}

bool record_await_launch(struct recording *recording) {
    uint64_t deadline = clock_ns() + recording->options->patience_ns;
    while (find_pid(recording, &recording->pid)) {
        if (recording->pid)
            return true;
        if (interrupts_caught())
            return adb_fail(&recording->adb, "interrupted before the app started");
        if (clock_ns() > deadline)
            return adb_fail(&recording->adb, "%s did not start, or died at once; see `adb logcat -b crash`",
                            recording->package);
        sleep_ms(RECORD_POLL_MS);
    }
    return false;
}

bool record_check_life(struct recording *recording) {
    uint64_t pid;
    if (!find_pid(recording, &pid))
        return false;
    recording->has_died = !pid;
    return true;
}
