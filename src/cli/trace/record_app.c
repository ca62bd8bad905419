/* What the device knows of an app: whether it is installed, runs, and may be traced. */
#include "base/scan.h"
#include "cli/trace/record.h"

#include <inttypes.h>

struct device_process {
    uint64_t pid;
    struct slice name;
};

/* The columns of ps vary, but the pid is always the second and the name the last. */
static bool next_process(struct slice *listing, struct device_process *process) {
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
static bool ask_processes(struct adb *adb) {
    struct device_process first;
    if (!ADB_SHELL(adb, "ps", "-A"))
        return false;
    struct slice listing = adb->reply;
    if (next_process(&listing, &first))
        return true;
    return ADB_SHELL(adb, "ps") && (adb->reply.size || adb_fail(adb, "the device does not list its processes"));
}

/* Once the pid is known only it counts, since an app that restarts has lost its profiler. 0 if there is none. */
static bool find_pid(struct recording *recording, uint64_t *pid) {
    *pid = 0;
    if (!ask_processes(&recording->adb))
        return false;
    struct slice listing = recording->adb.reply;
    for (struct device_process process; !*pid && next_process(&listing, &process);)
        if (slice_is(process.name, recording->options->process) && (!recording->pid || process.pid == recording->pid))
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
    if (!ADB_SHELL(adb, "cmd", "package", "resolve-activity", "--brief", "-a", "android.intent.action.MAIN", "-c",
                   "android.intent.category.LAUNCHER", recording->package))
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

bool record_find_app(struct recording *recording) {
    const char *process = recording->options->process;
    recording->package = arena_copy(&recording->adb.arena, slice_before(slice_of(process), ":")).data;
    if (recording->options->should_launch)
        return check_installed(recording) && find_component(recording);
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

/* Why the package may be traced, or NULL. `packages` is dumpsys's account of them all. */
static const char *permission_of(struct slice packages, struct slice package, bool is_open_device) {
    while (packages.size) {
        packages = slice_after(packages, "Package [");
        if (!slice_has_prefix(packages, package) || scan_peek(slice_from(packages, package.size)) != ']')
            continue;
        struct slice entry = slice_before(packages, "Package [");
        if (slice_contains(entry, " DEBUGGABLE "))
            return "debuggable";
        if (slice_contains(entry, " PROFILEABLE_BY_SHELL "))
            return "profileable";
        return is_open_device ? "ro.debuggable" : NULL;
    }
    return NULL;
}

static void add_traceable(struct buffer *out, struct slice listing, struct slice packages, bool is_open_device) {
    for (struct device_process process; next_process(&listing, &process);) {
        const char *permission = permission_of(packages, slice_before(process.name, ":"), is_open_device);
        if (!permission)
            continue;
        buffer_printf(out, "%7" PRIu64 "  %-13s  ", process.pid, permission);
        buffer_add_inert(out, process.name);
        buffer_add_byte(out, '\n');
    }
}

bool record_list_processes(struct adb *adb) {
    if (!ADB_SHELL(adb, "getprop", "ro.debuggable"))
        return false;
    bool is_open_device = slice_is(adb->reply, "1");
    if (!ADB_SHELL(adb, "dumpsys", "package", "packages"))
        return false;
    struct slice packages = arena_copy(&adb->arena, adb->reply);
    if (!ask_processes(adb))
        return false;
    struct buffer out = {0};
    add_traceable(&out, adb->reply, packages, is_open_device);
    if (!out.size)
        remark("no debuggable or profileable app is running on %s", adb->serial);
    bool is_written = flush_output(&out, &adb->error);
    buffer_free(&out);
    return is_written;
}
