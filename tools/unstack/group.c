/* unstack group */
#include "base/scan.h"
#include "feed/log_queue.h"
#include "group/groups.h"
#include "tools/common/progress.h"
#include "tools/common/session.h"

#include <inttypes.h>

static const char help[] =
    "Usage: unstack group [OPTION]... [LOG_OR_FOLDER]...\n"
    "Decodes many logs and sorts them into bugs, the commonest first. With no LOG, reads standard input.\n"
    "\n"
    "  -s, --symbols PATH      as for decoding; may be repeated. Default: the current project, and your store\n"
    "      --json              one JSON object\n"
    "      --html FILE         one page, with a decoded example of each bug; - is standard output\n"
    "      --table             the default, except with --jsonl\n"
    "      --jsonl             read records {\"id\": ..., \"log\" or \"log_base64\": ...}, one to a line; write JSON\n"
    "      --frames N          how many of the app's top functions tell bugs apart. Default: 3\n"
    "      --app PATTERN       the app's frames are those whose file or class matches; may be repeated\n"
    "      --release VERSION   the stored release that crashed, where the logs do not tell\n"
    "  -j, --jobs N            threads. Default: one for each processor\n"
    "  -h, --help\n"
    "\n"
    "Examples:\n"
    "  unstack group crashes/\n"
    "  unstack group --jsonl --html report.html < export.jsonl\n";

enum output { OUTPUT_TABLE, OUTPUT_JSON, OUTPUT_PAGE };
enum { MAX_JOBS = 256, MAX_REMARKS = 100 };

struct group_request {
    struct symbol_choice symbols;
    const char *page_path;
    enum output output;
    bool has_records;
    uint64_t frames, jobs;
};

struct group_job {
    struct session session;
    struct log_queue queue;
    struct groups groups;

    struct lock lock; /* over the terminal, the session's status, and these */
    struct progress progress;
    struct arena arena;
    struct table remarks;
    uint64_t logs_done;
};

struct group_worker {
    struct group_job *job;
    struct queued_log log;
    struct origin origin;
    struct buffer label;
};

/* Grouping */

/* A damaged symbol file would be told of for each of a million logs. */
static void remark_once(struct group_job *job, const char *message) {
    lock_acquire(&job->lock);
    if (job->remarks.count <= MAX_REMARKS && !table_get(&job->remarks, slice_of(message))) {
        progress_hide(&job->progress);
        remark("%s",
               job->remarks.count < MAX_REMARKS ? message : "there is more to remark on; --json lists each bad log");
        table_put(&job->remarks, arena_copy(&job->arena, slice_of(message)), job);
    }
    lock_release(&job->lock);
}

static void hear_remark(void *worker, const char *message) {
    remark_once(((struct group_worker *)worker)->job, message);
}

static void fail_job(struct group_job *job, const struct unstack_error *error) {
    lock_acquire(&job->lock);
    progress_hide(&job->progress);
    session_fail(&job->session, error);
    lock_release(&job->lock);
    if (error->code == UNSTACK_NO_MEMORY)
        log_queue_stop(&job->queue);
}

static bool take_report(void *context, struct report *report, struct unstack_error *error) {
    const struct group_worker *worker = context;
    return groups_add(&worker->job->groups, report, worker->origin, error);
}

static bool group_log(struct group_worker *worker, struct unstack_error *error) {
    struct group_job *job = worker->job;
    struct record *record = &worker->log.record;
    struct decoding decoding = {.symbols = job->session.symbols, .options = job->session.options, .take = take_report};
    decoding.options.remark = hear_remark;
    decoding.options.context = worker;
    worker->origin = (struct origin){.sequence = worker->log.sequence};
    if (!job->queue.has_records) {
        decoding.options.input = input_name(worker->log.path);
        worker->origin.label = slice_of(decoding.options.input);
        return decode_log(&decoding, worker->log.path, NO_SLICE, error);
    }
    bool is_parsed = record_parse(record, error);
    worker->label.size = 0;
    if (slice_is(buffer_slice(&record->id), "null"))
        buffer_printf(&worker->label, "%s:%" PRIu64, record->stream_name, record->line_number);
    if (worker->label.failed)
        return fail_no_memory(error);
    worker->origin.id = buffer_slice(&record->id);
    worker->origin.label = buffer_slice(worker->label.size ? &worker->label : &record->id);
    if (is_parsed && decode_log(&decoding, NULL, buffer_slice(&record->log), error))
        return true;
    record_blame(record, error);
    return false;
}

static void count_log(struct group_job *job) {
    lock_acquire(&job->lock);
    job->logs_done++;
    if (job->queue.has_records)
        progress_show(&job->progress, "grouped %" PRIu64 " logs", job->logs_done);
    else
        progress_show(&job->progress, "grouped %" PRIu64 " of %zu logs", job->logs_done, job->queue.paths.count);
    lock_release(&job->lock);
}

static void note_bad_log(struct group_worker *worker, struct unstack_error *error) {
    if (error->code != UNSTACK_NO_MEMORY)
        remark_once(worker->job, error->message);
    if (error->code == UNSTACK_NO_MEMORY ||
        !groups_add_bad_log(&worker->job->groups, worker->origin, error->message, error))
        fail_job(worker->job, error);
}

static void work(void *job, size_t part) {
    struct group_worker worker = {.job = job};
    (void)part;
    for (struct unstack_error error;;) {
        if (log_queue_take(&worker.job->queue, &worker.log, &error)) {
            if (!group_log(&worker, &error))
                note_bad_log(&worker, &error);
            count_log(job);
        } else if (error.code == UNSTACK_OK) {
            break;
        } else {
            fail_job(job, &error);
        }
    }
    record_free(&worker.log.record);
    buffer_free(&worker.label);
}

static bool write_page(const char *path, struct buffer *page, struct unstack_error *error) {
    return page->failed ? fail_no_memory(error) : file_write_whole(path, buffer_slice(page), error);
}

static bool print_groups(struct groups *groups, const struct group_request *request, struct unstack_error *error) {
    struct buffer out = {0};
    groups_sort(groups);
    if (request->output == OUTPUT_JSON)
        groups_print_json(groups, &out);
    else if (groups->reports)
        (request->output == OUTPUT_PAGE ? groups_print_page : groups_print_table)(groups, &out);
    bool is_to_file = request->output == OUTPUT_PAGE && strcmp(request->page_path, "-") != 0 && groups->reports;
    bool is_written = is_to_file ? write_page(request->page_path, &out, error) : flush_output(&out, error);
    buffer_free(&out);
    /* Records may be one partition of a larger job, which the JSON's list of errors serves better than a failure. */
    return is_written && (groups->reports || (request->has_records && request->output == OUTPUT_JSON) ||
                          fail(error, UNSTACK_UNSUPPORTED, "no log held a stack"));
}

/* `--html *.log`, with the page's name forgotten, must not cost a log. */
static bool may_write_page(const char *path, struct unstack_error *error) {
    char bytes[16];
    struct slice head = {bytes, sizeof bytes};
    struct unstack_error then_nothing_is_lost;
    return slice_ends(slice_of(path), ".html") || !file_read_head(path, bytes, &head.size, &then_nothing_is_lost) ||
           head.size == 0 || slice_starts(head, "<") ||
           fail(error, UNSTACK_INVALID, "--html %s: this file is no page, and is not overwritten", path);
}

static int run(const struct group_request *request, int count, char **paths) {
    struct group_job job = {.progress = progress_start()};
    struct unstack_error error;
    if (!session_start(&job.session))
        return EXIT_BAD_INPUT;
    lock_init(&job.lock);
    log_queue_init(&job.queue, request->has_records, job.session.symbols);
    groups_init(&job.groups, (size_t)request->frames, request->output == OUTPUT_PAGE);
    session_choose_symbols(&job.session, &request->symbols);
    for (int i = 0; i == 0 || i < count; i++)
        if (!log_queue_add(&job.queue, count ? paths[i] : "-", &error))
            session_fail(&job.session, &error);
    if (!job.session.cannot_go_on)
        run_in_parallel((size_t)request->jobs, work, &job);
    progress_hide(&job.progress);
    if (!job.session.cannot_go_on && !print_groups(&job.groups, request, &error))
        session_fail(&job.session, &error);
    groups_free(&job.groups);
    log_queue_free(&job.queue);
    table_free(&job.remarks);
    arena_free(&job.arena);
    lock_destroy(&job.lock);
    return session_end(&job.session, false);
}

/* Options */

static int choose_output(struct group_request *request, bool wants_table, bool wants_json) {
    struct unstack_error error;
    bool wants_page = request->page_path != NULL;
    if (wants_table + wants_json + wants_page > 1)
        return usage_error("group", "choose one of --table, --json and --html");
    if (wants_page && !may_write_page(request->page_path, &error))
        return usage_error("group", "%s", error.message);
    wants_json |= request->has_records && !wants_table;
    request->output = wants_page ? OUTPUT_PAGE : wants_json ? OUTPUT_JSON : OUTPUT_TABLE;
    return GO_ON;
}

int group_main(int argc, char **argv) {
    struct group_request request = {.frames = DEFAULT_SIGNATURE_FRAMES, .jobs = processor_count()};
    bool wants_table = false, wants_json = false;
    const struct command_option options[] = {
        {"symbols", 's', .list = &request.symbols.paths},
        {"release", .text = &request.symbols.release},
        {"app", .list = &request.symbols.app_patterns},
        {"json", .flag = &wants_json},
        {"html", .path = &request.page_path},
        {"table", .flag = &wants_table},
        {"jsonl", .flag = &request.has_records},
        {"frames", .number = &request.frames, .least = 1, .most = MAX_SIGNATURE_FRAMES},
        {"jobs", 'j', .number = &request.jobs, .least = 1, .most = MAX_JOBS},
        {"help", 'h', .prints = help},
        {0},
    };
    struct command_line line = {.command = "group", .expands_wildcards = true};
    int status = read_command_line(&line, options, argc, argv);
    if (status == GO_ON)
        status = choose_output(&request, wants_table, wants_json);
    if (status == GO_ON && line.operand_count == 0 && stream_is_terminal(STREAM_INPUT))
        status = usage_error("group", "give a folder of logs, or pipe records in with --jsonl");
    if (status == GO_ON)
        status = run(&request, line.operand_count, line.operands);
    arena_free(&line.arena);
    return status;
}
