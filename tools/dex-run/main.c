/* unstack dex run, which is the program unstack-run: its options. */
#include "base/scan.h"
#include "dex_run/run.h"
#include "tools/common/options.h"
#include "vm/bounds.h"

static const char help[] =
    "Usage: unstack dex run FILE Class.method[(DESCRIPTOR)] [ARG...] [OPTIONS]\n"
    "Runs one method of an app, with no phone. FILE is a DEX file, an APK, an AAB or a JAR.\n"
    "\n"
    "An ARG is read as its parameter's type: 42, -0x1f, 1.5, true, a character, any text, null, an enum's constant,\n"
    "hex for a byte[], [1,2,3] for an array, or new for an object. main(String[]) takes all of them.\n"
    "A negative number is never an option; put -- before other arguments that start with a dash.\n"
    "\n"
    "  -s, --symbols PATH          where the R8 mapping is: take and show the source's names\n"
    "  --stub Class.member=VALUE   the result of a method, or the value of a field; may be repeated\n"
    "  --trace FILE                write an ART method trace, for `unstack trace` and dmtracedump\n"
    "  --max-steps N               instructions, and other work in proportion (5G)\n"
    "  --max-depth N               frames, past which StackOverflowError is thrown (20K)\n"
    "  --max-heap BYTES            past which OutOfMemoryError is thrown (256M)\n"
    "  --max-output BYTES          past which the run stops (64M)\n"
    "  --max-trace BYTES           past which the trace ends early (256M)\n"
    "  --gc-stress                 collect at every allocation, to test the interpreter\n"
    "  -h, --help\n"
    "\n"
    "Examples:\n"
    "  unstack dex run app.apk com.example.Codec.decode text 3\n"
    "  unstack dex run app.apk com.example.Cart.total -s mapping.txt --trace total.trace\n"
    "  unstack dex run app.apk com.example.Compat.name --stub 'android.os.Build$VERSION.SDK_INT=34'\n";

static const char *take_stub(struct option_value value) {
    struct run_request *request = value.place;
    struct vm_stub stub;
    if (!run_read_stub(value.text, &stub))
        return "Class.member=VALUE";
    ARENA_PUSH(value.arena, &request->stubs, stub);
    return NULL;
}

static bool is_negative_number(struct slice word) {
    return scan_text(&word, "-") &&
           (is_digit(scan_peek(word)) || slice_starts(word, ".") || slice_is(word, "Infinity"));
}

enum { OPERAND_FILE, OPERAND_METHOD, OPERAND_ARGUMENTS };

static int run(struct run_request *request, const struct command_line *line) {
    static const int statuses[] = {
        [RUN_RETURNED] = EXIT_DONE, [RUN_FAILED] = EXIT_BAD_INPUT, [RUN_NO_OVERLOAD] = EXIT_USAGE};
    request->path = line->operands[OPERAND_FILE];
    request->method = line->operands[OPERAND_METHOD];
    request->words = line->operands + OPERAND_ARGUMENTS;
    request->word_count = (size_t)line->operand_count - OPERAND_ARGUMENTS;
    struct run_result result = run_method(request, &console, &console_errors);
    if (result.end == RUN_BAD_ARGUMENT)
        return point_to_help(line->command);
    return result.end == RUN_EXITED ? result.exit_code : statuses[result.end];
}

int main(int argc, char **argv) {
    struct run_request request = {.max_trace_bytes = DEFAULT_VM_TRACE_BYTES,
                                  .options = {.max_steps = DEFAULT_VM_STEPS,
                                              .max_depth = DEFAULT_VM_DEPTH,
                                              .max_heap_bytes = DEFAULT_VM_HEAP_BYTES,
                                              .max_output_bytes = DEFAULT_VM_OUTPUT_BYTES}};
    const struct command_option options[] = {
        {"symbols", 's', .take = take_slices, .place = &request.symbols},
        {"stub", .take = take_stub, .place = &request},
        {"trace", .path = &request.trace_path},
        {"gc-stress", .flag = &request.options.stresses_collector},
        {"max-steps", .number = &request.options.max_steps, .min = 1},
        {"max-depth", .number = &request.options.max_depth, .min = 1, .max = MAX_VM_DEPTH},
        {"max-heap", .bytes = &request.options.max_heap_bytes},
        {"max-output", .bytes = &request.options.max_output_bytes},
        {"max-trace", .bytes = &request.max_trace_bytes},
        {"help", 'h', .prints = help},
        {0},
    };
    os_survive_truncation();
    os_survive_size_limit();
    struct command_line line = {.command = "dex run", .is_operand = is_negative_number};
    int status = read_command_line(&line, options, argc, argv);
    if (status == GO_ON && line.operand_count < OPERAND_ARGUMENTS)
        status = usage_error("dex run", "expected: unstack dex run FILE Class.method [ARG...]");
    if (status == GO_ON)
        status = run(&request, &line);
    arena_free(&line.arena);
    return status;
}
