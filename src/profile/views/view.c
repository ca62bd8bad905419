/* Opening a job's traces, and its output and progress. */
#include "profile/views/view.h"

#include <inttypes.h>

enum { DRAIN_BYTES = 1 << 16 };

static void hear_progress(void *context, size_t events) {
    struct trace_job *job = context;
    job->events_read += events;
    progress_show(&job->progress, "went through %" PRIu64 " events", job->events_read);
}

void job_start(struct trace_job *job, const struct trace_arguments *arguments) {
    *job = (struct trace_job){
        .arguments = arguments,
        .stream = STREAM_OUTPUT,
        .stream_name = "standard output",
        .progress = progress_start(),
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

bool job_open(struct trace_job *job, struct trace_input *input, const char *path, const slice_list *symbols) {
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
    if (job->progress.may_show && stream_is_terminal(job->stream)) {
        progress_hide(&job->progress);
        job->progress.may_show = false;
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

bool job_write_own_file(struct trace_job *job, const char *path, bool (*write)(struct trace_job *, const void *),
                        const void *context) {
    if (!file_is_replaceable(path, &job->error))
        return false;
    job->error.code = UNSTACK_OK;
    return job_write_file(job, path, write, context);
}

static void close_input(struct trace_input *input) {
    selection_free(&input->selection);
    trace_close(&input->trace);
}

int job_end(struct trace_job *job, bool is_ok) {
    is_ok = is_ok && job_flush(job);
    progress_hide(&job->progress);
    if (!is_ok)
        remark("%s", job->error.code == UNSTACK_OK ? "out of memory" : job->error.message);
    close_input(&job->input);
    close_input(&job->old_input);
    buffer_free(&job->out);
    return is_ok ? EXIT_DONE : EXIT_BAD_INPUT;
}
