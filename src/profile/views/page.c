/* unstack trace view: the page of page/, with a trace's figures in it. page/model.js describes them. */
#include "formats/json/writer.h"
#include "profile/views/page_spans.h"
#include "profile/views/view.h"

enum { MAX_CALLS = 300000, MAX_PATHS = 100000 };

/* From cmake/TracePage.cmake. */
extern const unsigned char trace_page[];
#define DATA_MARK "TRACE_DATA"

/* What a method cost on the thread that is being summed. */
struct method_sum {
    struct cost cost;
    uint32_t running; /* its calls on the current path */
    bool has_run;     /* on any thread so far */
};

struct trace_view {
    struct call_tree tree;
    struct method_sum *sums; /* by method */
    uint32_t *summed;        /* room for the indexes of one thread's methods */
    struct spans calls, paths;
};

/* A string without "<", which could end the script element around it. */
static void add_string(struct buffer *out, const char *name, struct slice text) {
    struct buffer quoted = {0};
    json_string(&quoted, NULL, text);
    json_raw(out, name, "");
    for (size_t i = 0; i < quoted.size; i++)
        buffer_add(out, quoted.data[i] == '<' ? slice_of("\\u003c") : (struct slice){quoted.data + i, 1});
    out->failed |= quoted.failed;
    buffer_free(&quoted);
}

static void add_note(void *out, const char *note) {
    add_string(out, NULL, slice_of(note));
}

static void add_patterns(struct buffer *text, const char *option, const slice_list *patterns) {
    for (size_t i = 0; i < patterns->count; i++)
        buffer_printf(text, " %s %.*s", option, SLICE_ARG(patterns->items[i]));
}

static void add_edge(struct buffer *text, const char *option, uint64_t ns) {
    buffer_printf(text, " %s ", option);
    add_milliseconds(text, ns, 0);
    buffer_add_text(text, "ms");
}

/* A page is passed on without the command that made it, and without that command's remarks. */
static void add_notes(struct trace_job *job) {
    const struct trace_filter *filter = &job->arguments->filter;
    struct buffer text = {0};
    buffer_add_text(&text, "this is a part of the trace, chosen with");
    size_t bare_size = text.size;
    add_patterns(&text, "--thread", &filter->threads);
    add_patterns(&text, "--include", &filter->includes);
    add_patterns(&text, "--exclude", &filter->excludes);
    if (filter->from)
        add_edge(&text, "--from", filter->from);
    if (filter->to != UINT64_MAX)
        add_edge(&text, "--to", filter->to);

    json_open(&job->out, "notes", '[');
    trace_notes(&job->input.trace, add_note, &job->out);
    if (text.size > bare_size)
        add_string(&job->out, NULL, buffer_slice(&text));
    json_close(&job->out, ']');
    job->out.failed |= text.failed;
    buffer_free(&text);
}

struct thread_walk {
    const struct trace_view *view;
    size_t method_count;
};

/* Under recursion a moment counts once towards a method's total. */
static bool sum_path(void *context, const struct tree_node *node, bool is_leaving) {
    struct thread_walk *walk = context;
    struct method_sum *sum = &walk->view->sums[node->method];
    if (is_leaving) {
        sum->running--;
        return true;
    }
    if (sum->cost.calls == 0)
        walk->view->summed[walk->method_count++] = node->method;
    sum->cost =
        cost_sum(sum->cost, (struct cost){node->cost.calls, node->cost.self, sum->running ? 0 : node->cost.total});
    sum->running++;
    sum->has_run = true;
    return true;
}

static void add_costs(struct buffer *out, const struct trace_view *view, size_t thread) {
    struct thread_walk walk = {.view = view};
    tree_walk(&view->tree, thread, sum_path, &walk);
    json_open(out, "costs", '[');
    for (size_t i = 0; i < walk.method_count; i++) {
        struct cost *cost = &view->sums[view->summed[i]].cost;
        json_number(out, NULL, view->summed[i]);
        json_number(out, NULL, cost->calls);
        json_number(out, NULL, cost->self);
        json_number(out, NULL, cost->total);
        *cost = (struct cost){0};
    }
    json_close(out, ']');
}

/* Methods that the selection leaves out keep their place in the list, but not their names. Call add_threads() first. */
static bool add_methods(struct trace_job *job, const struct trace_view *view) {
    bool is_ok = true;
    json_open(&job->out, "methods", '[');
    for (size_t i = 0; is_ok && i < job->input.trace.methods.count; i++) {
        const struct trace_method *method = &job->input.trace.methods.items[i];
        json_open(&job->out, NULL, '{');
        add_string(&job->out, "name", view->sums[i].has_run ? method->name : NO_SLICE);
        add_string(&job->out, "signature", view->sums[i].has_run ? method->signature : NO_SLICE);
        json_close(&job->out, '}');
        is_ok = job_drain(job);
    }
    json_close(&job->out, ']');
    return is_ok;
}

static bool add_threads(struct trace_job *job, const struct trace_view *view) {
    const struct call_tree *tree = &view->tree;
    bool is_ok = true;
    json_open(&job->out, "threads", '[');
    for (size_t i = 0; is_ok && i < tree->thread_count; i++) {
        if (!tree->nodes.items[i].first_child)
            continue;
        json_open(&job->out, NULL, '{');
        json_number(&job->out, "index", i);
        json_number(&job->out, "id", job->input.trace.threads.items[i].id);
        add_string(&job->out, "name", job->input.trace.threads.items[i].name);
        json_number(&job->out, "total", tree->nodes.items[i].cost.total);
        add_costs(&job->out, view, i);
        json_close(&job->out, '}');
        is_ok = job_drain(job);
    }
    json_close(&job->out, ']');
    return is_ok;
}

/* Adds the row that starts at `at`, and returns where the next starts. `tree` is NULL for calls. */
static size_t add_row(struct buffer *out, const struct spans *spans, size_t at, const struct call_tree *tree) {
    const struct span *first = &spans->kept.items[at];
    json_open(out, NULL, '{');
    json_number(out, "thread", first->thread);
    json_number(out, "depth", first->depth);
    json_open(out, "spans", '[');
    for (uint64_t last_start = 0; at < spans->kept.count; at++) {
        const struct span *span = &spans->kept.items[at];
        if (span->thread != first->thread || span->depth != first->depth)
            break;
        json_number(out, NULL, span->start - last_start);
        json_number(out, NULL, span->duration);
        json_number(out, NULL, span->method);
        json_number(out, NULL, tree ? tree->nodes.items[span->detail].cost.calls : span->detail);
        last_start = span->start;
    }
    buffer_add_text(out, "]}");
    return at;
}

static bool add_spans(struct trace_job *job, const char *name, const struct spans *spans,
                      const struct call_tree *tree) {
    bool is_ok = true;
    json_open(&job->out, name, '{');
    json_number(&job->out, "kept", spans->kept.count);
    json_number(&job->out, "offered", spans->offered);
    json_number(&job->out, "longestDropped", spans->longest_dropped);
    json_open(&job->out, "rows", '[');
    for (size_t at = 0; is_ok && at < spans->kept.count; is_ok = job_drain(job))
        at = add_row(&job->out, spans, at, tree);
    buffer_add_text(&job->out, "]}");
    return is_ok;
}

static bool write_page(struct trace_job *job, const void *context) {
    const struct trace_view *view = context;
    struct slice page = slice_of((const char *)trace_page);
    buffer_add(&job->out, slice_before(page, DATA_MARK));
    buffer_add_byte(&job->out, '{');
    add_string(&job->out, "name", path_name(slice_of(job->input.trace.path)));
    add_string(&job->out, "clock", slice_of(clock_name(job->input.selection.clock)));
    add_notes(job);
    bool is_ok = add_threads(job, view) && add_methods(job, view) &&
                 add_spans(job, "paths", &view->paths, &view->tree) && add_spans(job, "calls", &view->calls, NULL);
    json_close(&job->out, '}');
    buffer_add(&job->out, slice_after(page, DATA_MARK));
    return is_ok;
}

static bool gather(struct trace_view *view, const struct selection *selection) {
    view->sums = calloc(selection->trace->methods.count + 1, sizeof *view->sums);
    view->summed = calloc(selection->trace->methods.count + 1, sizeof *view->summed);
    return view->sums && view->summed && tree_build(&view->tree, selection) &&
           spans_of_paths(&view->paths, &view->tree) && spans_of_calls(&view->calls, selection);
}

/* "some/tap.trace.gz" gives "tap.html". NULL when out of memory. */
static const char *default_output(struct buffer *path, const char *trace_path) {
    struct slice name = path_name(slice_of(trace_path));
    if (slice_ends(name, ".gz"))
        name = slice_before_last(name, ".");
    if (slice_ends(name, ".trace"))
        name = slice_before_last(name, ".");
    buffer_add(path, name);
    buffer_add_text(path, ".html");
    const char *text = buffer_text(path);
    return path->failed ? NULL : text;
}

bool trace_view(struct trace_job *job) {
    struct trace_view view = {.calls.limit = MAX_CALLS, .paths.limit = MAX_PATHS};
    struct buffer name = {0};
    const char *path = job->arguments->output ? job->arguments->output : default_output(&name, job->input.trace.path);
    bool is_ok = path && gather(&view, &job->input.selection) &&
                 (job->arguments->output ? job_write_file : job_write_own_file)(job, path, write_page, &view);
    if (is_ok)
        sink_remark(&job->sink, "wrote %s; open it in a browser", path);
    buffer_free(&name);
    free(view.calls.kept.items);
    free(view.paths.kept.items);
    free(view.sums);
    free(view.summed);
    tree_free(&view.tree);
    return is_ok;
}
