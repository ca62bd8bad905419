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

struct hstack_command {
    struct session session;
    struct arena arena;
    const char *input, *stack, *output;
    slice_list names; /* of the logs in the input folder */
};

/* Decodes the log at `path`, or else the stack from the command line, into a file that appears only when whole. */
static void decode_into(struct hstack_command *command, const char *path, const char *result) {
    struct session *session = &command->session;
    struct new_file file;
    struct unstack_error error;
    if (!new_file_start(&file, result, &error)) {
        session_fail(session, &error);
        return;
    }
    new_file_guard(&file);
    session_redirect(session, file.stream, result);
    size_t frames = path ? session_decode(session, path) : session_decode_text(session, "-c", slice_of(command->stack));
    if (frames == 0 || session->must_stop)
        new_file_discard(&file);
    else if (!new_file_commit(&file, &error))
        session_fail(session, &error);
}

static void decode_to_folder(struct hstack_command *command, const char *path, struct slice folder) {
    struct unstack_error error;
    struct slice result =
        arena_printf(&command->arena, "%.*s/_%.*s", SLICE_ARG(folder), SLICE_ARG(path_name(slice_of(path))));
    if (command->arena.failed ? fail_no_memory(&error) : file_is_replaceable(result.data, &error))
        decode_into(command, path, result.data);
    else
        session_fail(&command->session, &error);
}

/* Results of an earlier run may lie among the logs. */
static bool note_log(void *context, const char *name, enum file_kind kind) {
    struct hstack_command *command = context;
    struct slice kept = arena_copy(&command->arena, slice_of(name));
    return kind != FILE_REGULAR || name[0] == '_' || name[0] == '.' ||
           ARENA_PUSH(&command->arena, &command->names, kept);
}

static bool decode_folder(struct hstack_command *command, struct unstack_error *error) {
    if (!folder_list(command->input, note_log, command, error))
        return false;
    if (command->arena.failed)
        return fail_no_memory(error);
    ARRAY_SORT(&command->names, slice_order);
    for (size_t i = 0; i < command->names.count && !command->session.must_stop; i++)
        decode_to_folder(command,
                         arena_printf(&command->arena, "%s/%s", command->input, command->names.items[i].data).data,
                         slice_of(command->output ? command->output : command->input));
    return command->names.count || fail(error, UNSTACK_INVALID, "%s: the folder holds no logs", command->input);
}

static bool decode_input(struct hstack_command *command, struct unstack_error *error) {
    struct file_stamp input, output;
    struct slice target = slice_of(command->output);
    if (!file_stamp(command->input, &input, error))
        return false;
    if (input.kind == FILE_FOLDER)
        return decode_folder(command, error);
    if (command->output && !new_file_check_not_input(command->output, &input, error))
        return false;
    bool exists = command->output && file_stamp(command->output, &output, error);
    if (exists ? output.kind != FILE_FOLDER : slice_contains(path_name(target), "."))
        decode_into(command, command->input, command->output);
    else
        decode_to_folder(command, command->input, command->output ? target : path_folder(slice_of(command->input)));
    return true;
}

static void decode(struct hstack_command *command) {
    struct unstack_error error;
    command->session.options.omit_summary = command->stack;
    command->session.remarks_on_doubts = true;
    if (command->stack && command->output)
        decode_into(command, NULL, command->output);
    else if (command->stack)
        session_decode_text(&command->session, "-c", slice_of(command->stack));
    else if (!decode_input(command, &error))
        session_fail(&command->session, &error);
}

static int run(struct hstack_command *command, const word_list *symbols) {
    if (!command->input == !command->stack)
        return usage_error("hstack", "give either -i or -c");
    if (!session_start(&command->session))
        return EXIT_BAD_INPUT;
    for (size_t i = 0; i < symbols->count; i++)
        session_add_symbols(&command->session, symbols->items[i]);
    decode(command);
    arena_free(&command->arena);
    return session_end(&command->session, false);
}

int hstack_main(int argc, char **argv) {
    struct hstack_command command = {0};
    word_list symbols = {0};
    bool has_code_symbols = false;
    const struct command_option options[] = {
        {"input", 'i', .text = &command.input},
        {"crash", 'c', .text = &command.stack},
        {"output", 'o', .text = &command.output},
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
        status = has_code_symbols ? run(&command, &symbols) : usage_error("hstack", "give -s, --so or both");
    arena_free(&line.arena);
    return status;
}
