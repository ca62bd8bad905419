/* Opening a job's traces, and its output and progress. */
#include "cli/trace/job.h"

#include <inttypes.h>
#include <stdio.h>

enum { DRAIN_BYTES = 1 << 16, FIRST_PROGRESS_NS = 1000000000, NEXT_PROGRESS_NS = 200000000 };

static void show_on_terminal(const char *text) {
    struct unstack_error of_no_use;
    stream_write(STREAM_REMARKS, "standard error", slice_of(text), &of_no_use);
}

void job_hide_progress(struct trace_job *job) {
    if (job->shows_progress)
        show_on_terminal("\r\x1b[K");
    job->shows_progress = false;
}

static void hear_progress(void *context, size_t events) {
    struct trace_job *job = context;
    job->events_read += events;
    if (!job->may_show_progress || clock_ns() < job->next_progress_ns)
        return;
    char line[64];
    (void)snprintf(line, sizeof line, "\runstack: went through %" PRIu64 " events", job->events_read);
    show_on_terminal(line);
    job->shows_progress = true;
    job->next_progress_ns = clock_ns() + NEXT_PROGRESS_NS;
}

void job_start(struct trace_job *job, const struct trace_arguments *arguments) {
    *job = (struct trace_job){
        .arguments = arguments,
        .stream = STREAM_OUTPUT,
        .stream_name = "standard output",
        .may_show_progress = stream_is_terminal(STREAM_REMARKS),
        .next_progress_ns = clock_ns() + FIRST_PROGRESS_NS,
    };
}

static bool selects_a_thread(const struct selection *selection) {
    for (size_t i = 0; i < selection->trace->threads.count; i++)
        if (selection->has_thread[i])
            return true;
    return false;
}

static bool selects_a_method(const struct selection *selection) {
    return memchr(selection->roles, METHOD_SHOWN, selection->trace->methods.count) != NULL;
}

bool job_open(struct trace_job *job, struct trace_input *input, const char *path, const pattern_list *symbols) {
    const struct trace_arguments *arguments = job->arguments;
    struct trace *trace = &input->trace;
    if (!trace_open(trace, path, (struct trace_progress){hear_progress, job}, &job->error))
        return false;
    job->error.code = UNSTACK_OK;
    if (symbols->count && !job_restore_names(job, trace, symbols))
        return false;
    enum trace_clock clock = arguments->has_clock ? arguments->clock : trace_main_clock(trace);
    if (!trace->has_clock[clock])
        return fail(&job->error, UNSTACK_INVALID, "%s: the trace has no %s clock", path, clock_name(clock));
    if (!selection_make(&input->selection, trace, &arguments->filter, clock))
        return false;
    if (arguments->filter.threads.count && !selects_a_thread(&input->selection))
        return fail(&job->error, UNSTACK_INVALID,
                    "%s: no thread that ran fits --thread; `unstack trace info` lists them", path);
    if (trace->methods.count && !selects_a_method(&input->selection))
        job_remark(job, "%s: the filter leaves no method; a pattern is a whole package or class, or has a *", path);
    return true;
}

static bool write_output(struct trace_job *job, size_t size) {
    if (job->out.failed)
        return false;
    /* Output on the terminal is progress enough. */
    if (job->may_show_progress && stream_is_terminal(job->stream)) {
        job_hide_progress(job);
        job->may_show_progress = false;
    }
    bool is_written = stream_write(job->stream, job->stream_name, (struct slice){job->out.data, size}, &job->error);
    buffer_drop(&job->out, size);
    return is_written;
}

bool job_drain(struct trace_job *job) {
    return job->out.size < DRAIN_BYTES ? !job->out.failed : write_output(job, job->out.size - 1);
}

bool job_flush(struct trace_job *job) {
    return job->out.size ? write_output(job, job->out.size) : !job->out.failed;
}

bool job_write_file(struct trace_job *job, const char *path, bool (*write)(struct trace_job *, const void *),
                    const void *context) {
    struct new_file file;
    if (!job_flush(job) || !new_file_spares(path, &job->input.trace.file.stamp, &job->error) ||
        !new_file_start(&file, path, &job->error))
        return false;
    new_file_guard(&file);
    job->stream = file.stream;
    job->stream_name = path;
    bool is_written = write(job, context) && job_flush(job);
    job->stream = STREAM_OUTPUT;
    job->stream_name = "standard output";
    if (is_written)
        return new_file_commit(&file, &job->error);
    new_file_discard(&file);
    return false;
}

static void close_input(struct trace_input *input) {
    selection_free(&input->selection);
    trace_close(&input->trace);
}

int job_end(struct trace_job *job, bool is_ok) {
    is_ok = is_ok && job_flush(job);
    job_hide_progress(job);
    if (!is_ok)
        remark("%s", job->error.code == UNSTACK_OK ? "out of memory" : job->error.message);
    close_input(&job->input);
    close_input(&job->old_input);
    buffer_free(&job->out);
    return is_ok ? EXIT_DONE : EXIT_BAD_INPUT;
}
