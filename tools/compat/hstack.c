/* unstack hstack: the flags and the result files of Huawei's tool. */
#include "base/array.h"
#include "platform/os.h"
#include "tools/common/session.h"

static const char help[] =
    "Usage: unstack hstack (-i PATH | -c STACK) [-s PATH] [--so PATH] [-n PATH] [-o PATH]\n"
    "Decodes HarmonyOS crash stacks, as Huawei's hstack does. Each PATH may be a file or a folder.\n"
    "\n"
    "  -i, --input PATH             crash logs; each result is named _LOG\n"
    "  -c, --crash STACK            one frame, or several lines; the result is printed\n"
    "  -s, --sourcemapDir PATH      source maps\n"
    "      --so, --soDir PATH       native libraries; this or -s is required\n"
    "  -n, --nameObfuscation PATH   name caches\n"
    "  -o, --output PATH            the folder for the results, or the file for a single one;\n"
    "                               default: beside the logs\n"
    "  -v, --version\n"
    "  -h, --help\n";

struct hstack_job {
    struct session session;
    struct arena arena;
    const char *input, *stack, *output;
    slice_list names; /* of the logs in the input folder */
};

/* Decodes the log at `path`, or else the stack from the command line, into a file that appears only when whole. */
static void decode_into(struct hstack_job *job, const char *path, const char *result) {
    struct session *session = &job->session;
    struct new_file file;
    struct unstack_error error;
    if (!new_file_start(&file, result, &error)) {
        session_fail(session, &error);
        return;
    }
    new_file_guard(&file);
    session_redirect(session, file.stream, result);
    size_t frames = path ? session_decode(session, path) : session_decode_text(session, "-c", slice_of(job->stack));
    if (frames == 0 || session->cannot_go_on)
        new_file_discard(&file);
    else if (!new_file_commit(&file, &error))
        session_fail(session, &error);
}

static void decode_to_folder(struct hstack_job *job, const char *path, struct slice folder) {
    struct unstack_error error;
    struct slice result =
        arena_printf(&job->arena, "%.*s/_%.*s", SLICE_ARG(folder), SLICE_ARG(path_name(slice_of(path))));
    if (job->arena.failed ? fail_no_memory(&error) : file_is_replaceable(result.data, &error))
        decode_into(job, path, result.data);
    else
        session_fail(&job->session, &error);
}

/* Results of an earlier run may lie among the logs. */
static bool note_log(void *context, const char *name, enum file_kind kind) {
    struct hstack_job *job = context;
    struct slice kept = arena_copy(&job->arena, slice_of(name));
    return kind != FILE_REGULAR || name[0] == '_' || name[0] == '.' || ARENA_PUSH(&job->arena, &job->names, kept);
}

static bool decode_folder(struct hstack_job *job, struct unstack_error *error) {
    if (!folder_list(job->input, note_log, job, error))
        return false;
    if (job->arena.failed)
        return fail_no_memory(error);
    ARRAY_SORT(&job->names, slice_order);
    for (size_t i = 0; i < job->names.count && !job->session.cannot_go_on; i++)
        decode_to_folder(job, arena_printf(&job->arena, "%s/%s", job->input, job->names.items[i].data).data,
                         slice_of(job->output ? job->output : job->input));
    return job->names.count || fail(error, UNSTACK_INVALID, "%s: the folder holds no logs", job->input);
}

static bool decode_input(struct hstack_job *job, struct unstack_error *error) {
    struct file_stamp input, output;
    struct slice target = slice_of(job->output);
    if (!file_stamp(job->input, &input, error))
        return false;
    if (input.kind == FILE_FOLDER)
        return decode_folder(job, error);
    if (job->output && !new_file_spares(job->output, &input, error))
        return false;
    bool exists = job->output && file_stamp(job->output, &output, error);
    if (exists ? output.kind != FILE_FOLDER : slice_contains(path_name(target), "."))
        decode_into(job, job->input, job->output);
    else
        decode_to_folder(job, job->input, job->output ? target : path_folder(slice_of(job->input)));
    return true;
}

static void decode(struct hstack_job *job) {
    struct unstack_error error;
    job->session.options.omit_summary = job->stack;
    job->session.remarks_on_doubts = true;
    if (job->stack && job->output)
        decode_into(job, NULL, job->output);
    else if (job->stack)
        session_decode_text(&job->session, "-c", slice_of(job->stack));
    else if (!decode_input(job, &error))
        session_fail(&job->session, &error);
}

static int run(struct hstack_job *job, const word_list *symbols) {
    if (!job->input == !job->stack)
        return usage_error("hstack", "give either -i or -c");
    if (!session_start(&job->session))
        return EXIT_BAD_INPUT;
    for (size_t i = 0; i < symbols->count; i++)
        session_add_symbols(&job->session, symbols->items[i]);
    decode(job);
    arena_free(&job->arena);
    return session_end(&job->session, false);
}

int hstack_main(int argc, char **argv) {
    struct hstack_job job = {0};
    word_list symbols = {0};
    bool has_code_symbols = false;
    const struct command_option options[] = {
        {"input", 'i', .text = &job.input},
        {"crash", 'c', .text = &job.stack},
        {"output", 'o', .text = &job.output},
        {"sourcemapDir", 's', .flag = &has_code_symbols, .list = &symbols},
        {"so", .flag = &has_code_symbols, .list = &symbols},
        {"soDir", .flag = &has_code_symbols, .list = &symbols},
        {"nameObfuscation", 'n', .list = &symbols},
        {"version", 'v', .prints = VERSION_TEXT},
        {"help", 'h', .prints = help},
        {0},
    };
    struct command_line line = {.command = "hstack"};
    int status = read_command_line(&line, options, argc, argv);
    if (status == GO_ON && line.operand_count)
        status = usage_error("hstack", "unexpected argument %s", line.operands[0]);
    if (status == GO_ON)
        status = has_code_symbols ? run(&job, &symbols) : usage_error("hstack", "give -s, --so or both");
    arena_free(&line.arena);
    return status;
}
