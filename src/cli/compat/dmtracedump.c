/* unstack dmtracedump: the command line of the Android SDK's tool. */
#include "cli/compat/dmtracedump.h"

#include "base/scan.h"

#include <getopt.h>

static const char help[] = "Usage: unstack dmtracedump [-ho] [-s URL] [-d OTHER] [-g IMAGE [-k] [-t PERCENT]] TRACE\n"
                           "Prints the profile of an Android method trace, in CPU time if the trace has it.\n"
                           "\n"
                           "  -o          list the events instead; overrides the other options\n"
                           "  -h          write HTML\n"
                           "  -d OTHER    show what changed from the trace OTHER to TRACE instead\n"
                           "  -s URL      have the HTML load sortable.js from URL, which ends in a slash\n"
                           "  -g IMAGE    also draw the call graph as a PNG file, with Graphviz's dot\n"
                           "  -k          keep the graph's source as IMAGE.dot\n"
                           "  -t PERCENT  draw a callee if it takes this share of its caller's time. Default: 20\n"
                           "      --help\n"
                           "      --version\n";

enum { OPTION_HELP = 256, OPTION_VERSION };
enum { GO_ON = -1, DEFAULT_THRESHOLD = 20, HIGHEST_THRESHOLD = 99 };

struct request {
    const char *path, *other_path;
    struct page_options page;
    struct graph_options graph;
    bool is_dump;
};

/* dmtracedump takes its default for a number out of range, so scripts that pass one must go on working. */
static int set_threshold(struct graph_options *graph, const char *text) {
    struct slice rest = slice_of(text);
    bool is_negative = scan_text(&rest, "-");
    if (!scan_decimal(&rest, &graph->threshold))
        return usage_error("dmtracedump", "-t takes a number from 0 to 99, not %s", text);
    if (is_negative || graph->threshold > HIGHEST_THRESHOLD) {
        remark("-t %s is not from 0 to 99; using %d", text, DEFAULT_THRESHOLD);
        graph->threshold = DEFAULT_THRESHOLD;
    }
    return GO_ON;
}

static int take_option(struct request *request, int option, char **argv) {
    switch (option) {
    case 'd':
        request->other_path = optarg;
        return GO_ON;
    case 'g':
        request->graph.path = optarg;
        return GO_ON;
    case 'h':
        request->page.is_html = true;
        return GO_ON;
    case 'k':
        request->graph.keeps_source = true;
        return GO_ON;
    case 'o':
        request->is_dump = true;
        return GO_ON;
    case 's':
        request->page.script_prefix = optarg;
        return GO_ON;
    case 't':
        return set_threshold(&request->graph, optarg);
    case OPTION_HELP:
        return print_text(help);
    case OPTION_VERSION:
        return print_version();
    default:
        return option_error("dmtracedump", option, argv);
    }
}

static int parse(struct request *request, int argc, char **argv) {
    static const struct option options[] = {
        {"help", no_argument, NULL, OPTION_HELP}, {"version", no_argument, NULL, OPTION_VERSION}, {0}};
    for (int option; (option = getopt_long(argc, argv, ":d:g:hkos:t:", options, NULL)) != -1;) {
        int status = take_option(request, option, argv);
        if (status != GO_ON)
            return status;
    }
    if (argc - optind != 1)
        return usage_error("dmtracedump", "name one trace");
    request->path = argv[optind];
    return GO_ON;
}

static void remark_on_trace(void *context, const char *note) {
    remark("%s: %s", ((const struct trace *)context)->path, note);
}

/* dmtracedump reads the first clock of a record, which is CPU time where there are two. */
static bool open_input(struct trace_job *job, struct trace_input *input, const char *path) {
    if (!job_open(job, input, path, &job->arguments->symbols))
        return false;
    if (input->trace.has_clock[TRACE_CPU])
        input->selection.clock = TRACE_CPU;
    progress_hide(&job->progress);
    trace_notes(&input->trace, remark_on_trace, &input->trace);
    return true;
}

static bool write_profile(struct trace_job *job, const struct request *request, const struct profile *profile) {
    bool is_written = request->page.is_html ? write_html_profile(job, profile, request->page.script_prefix)
                                            : write_text_profile(job, profile);
    return is_written && job_flush(job) && (!request->graph.path || write_graph(job, profile, &request->graph));
}

static bool compare_with_other(struct trace_job *job, const struct request *request, const struct profile *profile) {
    if (!open_input(job, &job->old_input, request->other_path))
        return false;
    if (job->input.selection.clock != job->old_input.selection.clock)
        job_remark(job, "comparing %s time in %s with %s time in %s", clock_name(job->input.selection.clock),
                   request->path, clock_name(job->old_input.selection.clock), request->other_path);
    if (request->graph.path)
        job_remark(job, "-g has no effect with -d");
    struct profile other;
    bool is_written =
        profile_build(&other, &job->old_input.selection) && write_difference(job, &other, profile, &request->page);
    arena_free(&other.arena);
    return is_written;
}

static bool run(struct trace_job *job, const struct request *request) {
    if (!open_input(job, &job->input, request->path))
        return false;
    if (request->is_dump)
        return write_event_dump(job);
    struct profile profile;
    bool is_written = profile_build(&profile, &job->input.selection) &&
                      (request->other_path ? compare_with_other : write_profile)(job, request, &profile);
    arena_free(&profile.arena);
    return is_written;
}

int dmtracedump_main(int argc, char **argv) {
    struct request request = {.graph.threshold = DEFAULT_THRESHOLD};
    int status = parse(&request, argc, argv);
    if (status != GO_ON)
        return status;
    const struct trace_arguments everything = {.filter.to = UINT64_MAX};
    struct trace_job job;
    job_start(&job, &everything);
    return job_end(&job, run(&job, &request));
}
