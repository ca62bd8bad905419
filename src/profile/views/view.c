/* Opening a job's traces, and its output and progress. */
#include "profile/views/view.h"

enum { DRAIN_BYTES = 1 << 16 };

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
    if (!trace_open(trace, path, (struct trace_progress){job->hear_progress, job->sink.context}, &job->error))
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
        sink_remark(&job->sink, "%s: the filter leaves no method; a pattern is a whole package or class, or has a *",
                    path);
    return true;
}

static bool write_output(struct trace_job *job, size_t size) {
    if (job->out.failed)
        return false;
    if (job->will_write)
        job->will_write(job->sink.context, job->sink.stream);
    bool is_written = sink_write(&job->sink, (struct slice){job->out.data, size}, &job->error);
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
    const struct sink usual = job->sink;
    job->sink.stream = file.stream;
    job->sink.stream_name = path;
    bool is_written = write(job, context) && job_flush(job);
    job->sink = usual;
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

bool job_end(struct trace_job *job, bool is_ok) {
    is_ok = is_ok && job_flush(job);
    if (!is_ok)
        sink_remark(&job->sink, "%s", job->error.code == UNSTACK_OK ? "out of memory" : job->error.message);
    close_input(&job->input);
    close_input(&job->old_input);
    buffer_free(&job->out);
    return is_ok;
}
