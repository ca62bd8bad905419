/* unstack trace: its options, and the choice of subcommand. */
#include "base/scan.h"
#include "cli/trace/job.h"

#include <getopt.h>

static const char help[] =
    "Usage: unstack trace SUBCOMMAND [OPTION]...\n"
    "Reads Android method traces, plain or gzipped.\n"
    "\n"
    "  record PACKAGE                   record one through adb; it has its own options and --help\n"
    "  info FILE [--json]               the format, the threads, and what is missing\n"
    "  calls FILE [--depth N]           each thread's calls in order, with durations and exceptions\n"
    "  split FILE -o DIR [--depth N]    the same, one file for each thread; with a filter, a filtered twin too\n"
    "  find PATTERN FILE [--depth N]    each call whose name holds PATTERN in any case, its stack and its callees\n"
    "  top FILE [--method PATTERN]      calls, self and total time; for a method, its callers and callees\n"
    "  diff OLD NEW [--old-symbols PATH]\n"
    "                                   what changed, by method\n"
    "      top and diff take --json, --sort self|total|calls and --limit N (30; 0 for all)\n"
    "  export FILE --format folded|speedscope|chrome [-o OUTPUT]\n"
    "  view FILE [-o OUTPUT.html]       one page with a flame graph, a timeline, search and the top table\n"
    "\n"
    "For each of them:\n"
    "  -t, --thread THREAD    an ID, or a name with * and ?\n"
    "  -i, --include PATTERN  keep these calls and the callers that lead to them\n"
    "  -x, --exclude PATTERN  hide these calls; their time goes to their callers\n"
    "                         PATTERN is a package, a class, or a whole name with * and ?. These three may repeat.\n"
    "      --clock wall|cpu   default: wall, if the trace has it\n"
    "      --from TIME, --to TIME\n"
    "                         since the start, as 1.5s, 200ms or 80us; a plain number is milliseconds\n"
    "  -s, --symbols PATH     restore R8's names from a mapping, an AAB or a project's folder\n"
    "  -h, --help\n"
    "\n"
    "Examples:\n"
    "  unstack trace find onClick tap.trace -i com.example\n"
    "  unstack trace top tap.trace --thread main --clock cpu\n";

enum { DEFAULT_LIMIT = 30, GO_ON = -1 };

/* Each option has a letter, which the tables below use, but only those in SHORT_OPTIONS are offered by it. */
#define SHORT_OPTIONS ":t:i:x:s:o:h"
#define COMMON_OPTIONS "tixsCFT"
static const struct option options[] = {
    {"thread", required_argument, NULL, 't'},
    {"include", required_argument, NULL, 'i'},
    {"exclude", required_argument, NULL, 'x'},
    {"symbols", required_argument, NULL, 's'},
    {"old-symbols", required_argument, NULL, 'O'},
    {"clock", required_argument, NULL, 'C'},
    {"from", required_argument, NULL, 'F'},
    {"to", required_argument, NULL, 'T'},
    {"output", required_argument, NULL, 'o'},
    {"json", no_argument, NULL, 'J'},
    {"depth", required_argument, NULL, 'D'},
    {"method", required_argument, NULL, 'M'},
    {"sort", required_argument, NULL, 'S'},
    {"limit", required_argument, NULL, 'L'},
    {"format", required_argument, NULL, 'E'},
    {"help", no_argument, NULL, 'h'},
    {0},
};

static const struct subcommand {
    const char *name, *usage;
    const char *own_options;
    char needed_option;
    int operand_count; /* the last is the trace */
    bool (*run)(struct trace_job *job);
} subcommands[] = {
    {"info", "FILE", "J", 0, 1, trace_info},
    {"calls", "FILE", "D", 0, 1, trace_calls},
    {"split", "FILE -o DIR", "Do", 'o', 1, trace_split},
    {"find", "PATTERN FILE", "D", 0, 2, trace_find},
    {"top", "FILE", "JMSL", 0, 1, trace_top},
    {"diff", "OLD NEW", "JOSL", 0, 2, trace_diff},
    {"export", "FILE --format folded|speedscope|chrome", "Eo", 'E', 1, trace_export},
    {"view", "FILE", "o", 0, 1, trace_view},
};

/* Each take_*() returns what the value should have been, or NULL if it is good. */

static const char *take_number(struct slice text, uint64_t *number) {
    return scan_decimal(&text, number) && !text.size ? NULL : "a number";
}

static const char *take_time(struct slice text, uint64_t *ns) {
    return parse_time(text, "ms", ns) ? NULL : "a time such as 1.5s, 200ms or 80us";
}

/* Bars divide the words, which are in the order of their enum. */
static const char *take_choice(struct slice text, const char *words, unsigned *place) {
    struct slice rest = slice_of(words);
    for (*place = 0; rest.size; ++*place, rest = slice_after(rest, "|"))
        if (slice_equal(slice_before(rest, "|"), text))
            return NULL;
    return words;
}

static pattern_list *list_for(struct trace_arguments *arguments, int option) {
    pattern_list *const lists[] = {&arguments->filter.threads, &arguments->filter.includes, &arguments->filter.excludes,
                                   &arguments->symbols, &arguments->old_symbols};
    size_t place = slice_find_byte(slice_of("tixsO"), (char)option);
    return place == NOT_FOUND ? NULL : lists[place];
}

static const char *take_value(struct trace_arguments *arguments, int option, struct slice value) {
    switch (option) {
    case 'F':
        return take_time(value, &arguments->filter.from);
    case 'T':
        return take_time(value, &arguments->filter.to);
    case 'D':
        return take_number(value, &arguments->depth);
    case 'L':
        return take_number(value, &arguments->limit);
    case 'C':
        arguments->has_clock = true;
        return take_choice(value, "wall|cpu", &arguments->clock);
    case 'S':
        return take_choice(value, "self|total|calls", &arguments->sort);
    case 'E':
        return take_choice(value, "folded|speedscope|chrome", &arguments->format);
    case 'M':
        arguments->method = value;
        return value.size ? NULL : "a part of a method's name";
    case 'o':
        arguments->output = value.data;
        return value.size ? NULL : "a path";
    default:
        arguments->is_json |= option == 'J';
        return NULL;
    }
}

static const char *long_name(int letter) {
    const struct option *option = options;
    while (option->name && option->val != letter)
        option++;
    return option->name;
}

static int parse(const struct subcommand *command, struct trace_arguments *arguments, int argc, char **argv) {
    bool lacks_option = command->needed_option != 0;
    for (int option; (option = getopt_long(argc, argv, SHORT_OPTIONS, options, NULL)) != -1;) {
        if (option == 'h' || option == '?' || option == ':')
            return option == 'h' ? print_text(help) : option_error("trace", option, argv);
        if (!strchr(COMMON_OPTIONS, option) && !strchr(command->own_options, option))
            return usage_error("trace", "%s does not take --%s", command->name, long_name(option));
        pattern_list *list = list_for(arguments, option);
        if (list && !ARRAY_PUSH(list, slice_of(optarg))) {
            remark("out of memory");
            return EXIT_BAD_INPUT;
        }
        const char *expected = take_value(arguments, option, slice_of(optarg));
        if (expected)
            return usage_error("trace", "--%s %s: expected %s", long_name(option), optarg, expected);
        lacks_option &= option != command->needed_option;
    }
    if (lacks_option || argc - optind != command->operand_count)
        return usage_error("trace", "expected: unstack trace %s %s", command->name, command->usage);
    return arguments->filter.from > arguments->filter.to ? usage_error("trace", "--from lies after --to") : GO_ON;
}

static void remark_on_trace(void *context, const char *note) {
    remark("%s: %s", ((const struct trace *)context)->path, note);
}

static void remark_on_window(struct trace_job *job, const struct trace_input *input) {
    const struct trace_filter *filter = &job->arguments->filter;
    enum trace_clock clock = trace_main_clock(&input->trace);
    bool has_threads = false;
    for (size_t i = 0; i < input->trace.threads.count; i++) {
        const struct trace_thread *thread = &input->trace.threads.items[i];
        if (!input->selection.has_thread[i])
            continue;
        if (thread->first[clock] <= filter->to && thread->last[clock] >= filter->from)
            return;
        has_threads = true;
    }
    job_remark(job,
               has_threads ? "%s: no call lies between --from and --to; `unstack trace info` gives the span"
                           : "%s: it holds no calls",
               input->trace.path);
}

static void remark_on_input(struct trace_job *job, struct trace_input *input) {
    progress_hide(&job->progress);
    trace_notes(&input->trace, remark_on_trace, &input->trace);
    remark_on_window(job, input);
}

static int run(const struct subcommand *command, struct trace_arguments *arguments, char **operands) {
    struct trace_job job;
    if (command->run == trace_find)
        arguments->method = slice_of(operands[0]);
    job_start(&job, arguments);
    const pattern_list *old_symbols = arguments->old_symbols.count ? &arguments->old_symbols : &arguments->symbols;
    bool is_ok = (command->run != trace_diff || job_open(&job, &job.old_input, operands[0], old_symbols)) &&
                 job_open(&job, &job.input, operands[command->operand_count - 1], &arguments->symbols);
    if (is_ok && command->run == trace_diff)
        remark_on_input(&job, &job.old_input);
    if (is_ok && command->run != trace_info)
        remark_on_input(&job, &job.input);
    return job_end(&job, is_ok && command->run(&job));
}

static int parse_and_run(const struct subcommand *command, int argc, char **argv) {
    struct trace_arguments arguments = {.filter.to = UINT64_MAX, .depth = UINT64_MAX, .limit = DEFAULT_LIMIT};
    int status = parse(command, &arguments, argc, argv);
    if (status == GO_ON)
        status = run(command, &arguments, argv + optind);
    free(arguments.filter.threads.items);
    free(arguments.filter.includes.items);
    free(arguments.filter.excludes.items);
    free(arguments.symbols.items);
    free(arguments.old_symbols.items);
    return status;
}

int trace_main(int argc, char **argv) {
    const char *name = argc > 1 ? argv[1] : "";
    if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0)
        return print_text(help);
    if (strcmp(name, "record") == 0)
        return trace_record_main(argc - 1, argv + 1);
    for (size_t i = 0; i < COUNT_OF(subcommands); i++)
        if (strcmp(name, subcommands[i].name) == 0)
            return parse_and_run(&subcommands[i], argc - 1, argv + 1);
    return usage_error("trace", "say what to do first: record, info, calls, split, find, top, diff, export or view");
}
