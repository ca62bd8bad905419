/* Talking to one device through the adb program. Functions that return bool have set `error` when false. */
#ifndef PROFILE_RECORD_ADB_H
#define PROFILE_RECORD_ADB_H

#include "base/arena.h"
#include "platform/process.h"
#include "platform/shell.h"
#include "platform/sink.h"

/* Set only the sink, and call adb_choose_device(). */
struct adb {
    const struct sink *sink;
    const char *serial;
    struct slice reply; /* all that the last command printed, trimmed; valid until the next command */
    struct child_process process;
    struct arena arena;
    struct unstack_error error;
};

/* Takes the device with that serial number, or the only one if `serial` is NULL. */
bool adb_choose_device(struct adb *adb, const char *serial);
void adb_free(struct adb *adb);

/*
 * Runs a command on the device. Each word reaches it as it is, whatever it holds; the list ends in NULL.
 * True if the device answered. Only the reply tells how the command did: before Android 7 no status comes back.
 */
bool adb_shell(struct adb *adb, const char *const *words);
#define ADB_SHELL(adb, ...) adb_shell(adb, (const char *const[]){__VA_ARGS__, NULL})

/* A pull has no time limit, so one interrupt ends it. */
bool adb_pull(struct adb *adb, const char *device_path, const char *path);

#define adb_fail(adb, ...) fail(&(adb)->error, UNSTACK_SYSTEM, __VA_ARGS__)

#endif
