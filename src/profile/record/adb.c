/* Running adb: its shell, its pull, and the choice of a device. */
#include "profile/record/adb.h"

#include "base/scan.h"

enum { ANSWER_LIMIT_MS = 30000 };

/* Commands with a time limit are shielded, so that one Ctrl-C cannot cut off the one that stops the profiler. */
static bool run(struct adb *adb, const char *const *arguments, unsigned limit_ms) {
    struct child_process *process = &adb->process;
    process->limit_ms = limit_ms;
    process->is_shielded = limit_ms != 0;
    adb->reply = NO_SLICE;
    if (adb->arena.failed)
        return fail_no_memory(&adb->error);
    if (!process_run(process, arguments, &adb->error))
        return process->end == PROCESS_NOT_FOUND &&
               adb_fail(adb, "adb is not on PATH; install the Android SDK's platform-tools, and add their folder");
    buffer_add_byte(&process->output, '\n');
    buffer_add(&process->output, buffer_slice(&process->remarks));
    adb->reply = slice_trim(buffer_slice(&process->output));
    return !process->output.failed || fail_no_memory(&adb->error);
}

static bool fail_with_last_line(struct adb *adb, const char *what) {
    struct slice line = slice_contains(adb->reply, "\n") ? slice_after_last(adb->reply, "\n") : adb->reply;
    return adb_fail(adb, "%s: %.*s", what, SLICE_ARG(line));
}

/* adb's own failures and the command's share the exit status, but not their first words. */
static bool has_lost_device(const struct adb *adb) {
    static const char *const starts[] = {"adb: ", "adb.exe: ", "error: ", NULL};
    return adb->process.status != 0 && slice_any(buffer_slice(&adb->process.remarks), slice_starts, starts);
}

bool adb_shell(struct adb *adb, const char *const *words) {
    struct buffer command = {0};
    for (size_t i = 0; words[i]; i++) {
        buffer_add_text(&command, i ? " " : "");
        buffer_add_shell_word(&command, slice_of(words[i]));
    }
    const char *arguments[] = {"adb", "-s", adb->serial, "shell", buffer_text(&command), NULL};
    bool has_run = command.failed ? fail_no_memory(&adb->error) : run(adb, arguments, ANSWER_LIMIT_MS);
    buffer_free(&command);
    return has_run && (!has_lost_device(adb) || fail_with_last_line(adb, "the device no longer answers"));
}

bool adb_pull(struct adb *adb, const char *device_path, const char *path) {
    const char *arguments[] = {"adb", "-s", adb->serial, "pull", device_path, path, NULL};
    return run(adb, arguments, 0) && (adb->process.status == 0 || fail_with_last_line(adb, "cannot pull the trace"));
}

struct device {
    struct slice serial, state;
};

/* Only the lines of devices hold a tab. */
static bool next_device(struct slice *listing, struct device *device) {
    while (listing->size) {
        struct slice line = slice_trim(scan_line(listing));
        *device = (struct device){slice_before(line, "\t"), slice_after(line, "\t")};
        if (device->state.size)
            return true;
    }
    return false;
}

static bool take_device(struct adb *adb, struct device device) {
    adb->serial = arena_copy(&adb->arena, device.serial).data;
    if (adb->arena.failed)
        return fail_no_memory(&adb->error);
    if (slice_is(device.state, "unauthorized"))
        return adb_fail(adb, "%s has not authorised this computer; unlock it and allow USB debugging", adb->serial);
    if (slice_starts(device.state, "no permissions"))
        return adb_fail(adb, "this user may not open %s; check the udev rules and the plugdev group", adb->serial);
    return slice_is(device.state, "device") ||
           adb_fail(adb, "%s is not ready: adb lists it as \"%.*s\"; reconnect it, or let it finish starting",
                    adb->serial, SLICE_ARG(device.state));
}

bool adb_choose_device(struct adb *adb, const char *serial) {
    if (!run(adb, (const char *const[]){"adb", "devices", NULL}, ANSWER_LIMIT_MS))
        return false;
    if (adb->process.status != 0)
        return fail_with_last_line(adb, "adb cannot list the devices");
    struct slice listing = adb->reply, names = NO_SLICE;
    struct device chosen = {0};
    size_t matches = 0;
    for (struct device device; next_device(&listing, &device);) {
        names =
            arena_printf(&adb->arena, "%.*s%s%.*s", SLICE_ARG(names), names.size ? ", " : "", SLICE_ARG(device.serial));
        if (!serial || slice_is(device.serial, serial)) {
            chosen = device;
            matches++;
        }
    }
    if (matches == 1)
        return take_device(adb, chosen);
    if (matches)
        return adb_fail(adb, "several devices are connected; choose with --serial: %.*s", SLICE_ARG(names));
    if (names.size)
        return adb_fail(adb, "no device has the serial number %s; connected: %.*s", serial, SLICE_ARG(names));
    return adb_fail(adb, "no device is connected; plug one in with USB debugging on, or start an emulator");
}

void adb_free(struct adb *adb) {
    process_free(&adb->process);
    arena_free(&adb->arena);
}
