/* -g: the call graph, drawn by Graphviz. */
#include "cli/compat/dmtracedump.h"

#include <errno.h>
#include <inttypes.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>

extern char **environ; /* NOLINT(readability-redundant-declaration): not every unistd.h has it */

enum { US_PER_MS = 1000 };

struct graph {
    struct buffer source;
    const char *path;
};

/* Graphviz reads HTML's entities in any label. */
static void add_quoted(struct buffer *out, struct slice text) {
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] == '"' || text.data[i] == '\\')
            buffer_add_byte(out, '\\');
        buffer_add_byte(out, text.data[i]);
        if (text.data[i] == '&')
            buffer_add_text(out, "amp;");
    }
}

static void add_node(struct buffer *out, const struct profile_method *method) {
    buffer_printf(out, "node%zu[label = \"[%zu] ", method->rank, method->rank);
    add_quoted(out, method->spelling.class_name);
    if (method->spelling.name.size)
        buffer_add_byte(out, '.');
    add_quoted(out, method->spelling.name);
    buffer_printf(out, " (%" PRIu64 ", %" PRIu64 ", %" PRIu64 ")\"]\n", method->inclusive / US_PER_MS,
                  method->exclusive / US_PER_MS, method->calls[OUTERMOST]);
}

/* Breadth first, from the top level. `queue` and `is_queued` have room for every rank. */
static void add_reachable(struct buffer *out, const struct profile *profile, uint64_t threshold, size_t *queue,
                          bool *is_queued) {
    size_t count = 1;
    queue[0] = profile->methods[0].rank;
    is_queued[queue[0]] = true;
    for (size_t at = 0; at < count; at++) {
        const struct profile_method *caller = profile->by_inclusive[queue[at]];
        add_node(out, caller);
        for (size_t i = 0; i < caller->callees[OUTERMOST].count; i++) {
            const struct profile_method *callee = caller->callees[OUTERMOST].items[i].other;
            if (percent(callee->inclusive, caller->inclusive) < (double)threshold)
                continue;
            buffer_printf(out, "node%zu -> node%zu\n", caller->rank, callee->rank);
            if (!is_queued[callee->rank])
                queue[count++] = callee->rank;
            is_queued[callee->rank] = true;
        }
    }
}

static bool make_source(struct buffer *out, const struct profile *profile, uint64_t threshold) {
    size_t *queue = calloc(profile->count, sizeof *queue);
    bool *is_queued = calloc(profile->count, sizeof *is_queued);
    bool has_room = queue && is_queued;
    buffer_add_text(out, "digraph calls {\nnode [shape = box, height = 0.1];\n");
    if (has_room)
        add_reachable(out, profile, threshold, queue, is_queued);
    buffer_add_text(out, "}\n");
    free(queue);
    free(is_queued);
    return has_room && !out->failed;
}

/* Returns 0 or an errno. */
static int start_dot(pid_t *child, int input, int output) {
    char program[] = "dot", format[] = "-Tpng";
    char *arguments[] = {program, format, NULL};
    posix_spawn_file_actions_t actions;
    int problem = posix_spawn_file_actions_init(&actions);
    if (problem)
        return problem;
    problem = posix_spawn_file_actions_adddup2(&actions, input, STREAM_INPUT);
    problem = problem ? problem : posix_spawn_file_actions_adddup2(&actions, output, STREAM_OUTPUT);
    problem = problem ? problem : posix_spawnp(child, program, &actions, NULL, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    return problem;
}

static bool run_dot(struct trace_job *job, int input, const char *path) {
    pid_t child;
    int status, problem = start_dot(&child, input, job->stream);
    if (problem)
        return fail(&job->error, UNSTACK_SYSTEM, "%s: cannot run Graphviz's dot: %s", path, strerror(problem));
    while (waitpid(child, &status, 0) < 0)
        if (errno != EINTR)
            return fail_errno(&job->error, "dot");
    return (WIFEXITED(status) && WEXITSTATUS(status) == 0) ||
           fail(&job->error, UNSTACK_SYSTEM, "%s: Graphviz's dot failed to draw the graph", path);
}

/* The source goes through a nameless file, since a pipe would end this process if dot left early. */
static bool write_image(struct trace_job *job, const void *context) {
    static const char name[] = "the graph's temporary file";
    const struct graph *graph = context;
    FILE *input = tmpfile();
    if (!input)
        return fail_errno(&job->error, name);
    bool is_stored =
        fwrite(graph->source.data, graph->source.size, 1, input) == 1 && !fflush(input) && !fseek(input, 0, SEEK_SET);
    bool is_drawn = is_stored ? run_dot(job, fileno(input), graph->path) : fail_errno(&job->error, name);
    (void)fclose(input);
    return is_drawn;
}

static bool write_source(struct trace_job *job, const void *context) {
    buffer_add(&job->out, buffer_slice(&((const struct graph *)context)->source));
    return true;
}

static bool keep_source(struct trace_job *job, const struct graph *graph) {
    struct buffer path = {0};
    buffer_printf(&path, "%s.dot", graph->path);
    bool is_kept = !path.failed && job_write_file(job, buffer_text(&path), write_source, graph);
    buffer_free(&path);
    return is_kept;
}

bool write_graph(struct trace_job *job, const struct profile *profile, const struct graph_options *options) {
    struct graph graph = {.path = options->path};
    job_hide_progress(job);
    bool is_written = make_source(&graph.source, profile, options->threshold) &&
                      (!options->keeps_source || keep_source(job, &graph)) &&
                      job_write_file(job, options->path, write_image, &graph);
    buffer_free(&graph.source);
    return is_written;
}
