/* unstack trace record: the course of one recording. */
#include "profile/record/record.h"

#include <inttypes.h>

/* Seldom, since each look takes some of the processor from the app that is being measured. */
#define LIFE_CHECK_NS UINT64_C(2000000000)

/* Waits a moment for Enter. Input that has ended, as a script's does, is no request to stop. */
static bool hears_enter(bool *has_input) {
    if (!*has_input) {
        sleep_ms(RECORD_POLL_MS);
        return false;
    }
    /* The first wait is also ended by an interrupt, after which a read would block. */
    if (!stream_wait(STREAM_INPUT, RECORD_POLL_MS) || interrupts_caught())
        return false;
    char typed[256];
    size_t size = sizeof typed;
    struct unstack_error same_as_its_end;
    *has_input = stream_read(STREAM_INPUT, "standard input", typed, &size, &same_as_its_end) && size;
    return *has_input && memchr(typed, '\n', size);
}

static void announce(const struct recording *recording) {
    const struct record_options *options = recording->options;
    remark("recording %s (pid %" PRIu64 ", %s, %s); Enter or Ctrl-C stops it%s", recording->process, recording->pid,
           options->sampling_us ? "sampled" : "every call", recording->is_streaming ? "streaming" : "buffered",
           options->duration_ns ? " early" : "");
}

static bool await_end(struct recording *recording) {
    uint64_t duration = recording->options->duration_ns, started = clock_ns(), checked = started;
    bool has_input = true;
    announce(recording);
    while (!interrupts_caught() && !recording->has_died && !hears_enter(&has_input)) {
        if (duration && clock_ns() - started >= duration)
            break;
        if (clock_ns() - checked < LIFE_CHECK_NS)
            continue;
        if (!record_check_life(recording))
            return false;
        checked = clock_ns();
    }
    return true;
}

static void remark_on_gaps(struct recording *recording, const struct trace *trace) {
    if (!record_is_whole(trace) && recording->has_died)
        remark("%s died during the recording; see `adb logcat -b crash`", recording->process);
    else if (!record_is_whole(trace))
        remark("the device had not finished the file; --patience sets how long it is waited for");
    remark_on_trace(trace, recording->file.path);
    if (trace->has_overflowed && !recording->is_streaming)
        remark("this device cannot stream, so %s, or use --sampling",
               recording->has_fixed_buffer ? "record for less time" : "raise --buffer-mb");
}

static bool say_what_next(struct recording *recording, const struct trace *trace) {
    struct buffer out = {0}, path = {0};
    buffer_add_text(&path, recording->file.path[0] == '-' ? "./" : "");
    buffer_add_shell_word(&path, slice_of(recording->file.path));
    const char *file = buffer_text(&path);
    buffer_printf(&out, "Wrote %s: %" PRIu64 " events. Next:\n", file, trace->events);
    buffer_printf(&out, "  unstack trace find onClick %s\n", file);
    buffer_printf(&out, "  unstack trace calls %s --include %s\n", file, recording->package);
    buffer_printf(&out, "  unstack trace top %s\n", file);
    out.failed |= path.failed;
    bool is_written = flush_output(&out, &recording->adb.error);
    buffer_free(&path);
    buffer_free(&out);
    return is_written;
}

static bool record(struct recording *recording, struct trace *trace) {
    if (!record_find_app(recording))
        return false;
    /* From here on there is something to tidy up. */
    interrupts_catch();
    if (!record_prepare_file(recording) || !record_start(recording))
        return false;
    recording->is_device_file_needed = true;
    if (!await_end(recording) || !record_stop(recording))
        return false;
    remark("stopped; waiting for the device to write the trace");
    if (!record_fetch(recording, trace))
        return false;
    remark_on_gaps(recording, trace);
    return say_what_next(recording, trace);
}

int record_run(const struct record_options *options) {
    struct recording recording = {.options = options, .process = options->process};
    struct trace trace = {0};
    bool is_ok = adb_choose_device(&recording.adb, options->serial) &&
                 (options->should_list ? record_list_processes(&recording.adb) : record(&recording, &trace));
    if (!is_ok)
        remark("%s", recording.adb.error.message);
    int status = is_ok && record_is_whole(&trace) ? EXIT_DONE : EXIT_BAD_INPUT;
    record_tidy_device(&recording);
    if (recording.has_draft)
        new_file_discard(&recording.file);
    trace_close(&trace);
    adb_free(&recording.adb);
    return status;
}
