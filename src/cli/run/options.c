/* unstack dex run, which is the program unstack-run: its options. */
#include "base/scan.h"
#include "cli/run/run.h"
#include "vm/bounds.h"

#include <getopt.h>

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

enum { OPERAND = 1 }; /* what getopt_long() returns for one, as the option string starts with - */

enum {
    OPTION_STUB = 256,
    OPTION_TRACE,
    OPTION_GC_STRESS,
    OPTION_STEPS,
    OPTION_DEPTH,
    OPTION_HEAP,
    OPTION_OUTPUT,
    OPTION_TRACE_BYTES,
};

enum { KEEP_GOING = -1 };

static const struct option options[] = {
    {"symbols", required_argument, NULL, 's'},
    {"stub", required_argument, NULL, OPTION_STUB},
    {"trace", required_argument, NULL, OPTION_TRACE},
    {"gc-stress", no_argument, NULL, OPTION_GC_STRESS},
    {"max-steps", required_argument, NULL, OPTION_STEPS},
    {"max-depth", required_argument, NULL, OPTION_DEPTH},
    {"max-heap", required_argument, NULL, OPTION_HEAP},
    {"max-output", required_argument, NULL, OPTION_OUTPUT},
    {"max-trace", required_argument, NULL, OPTION_TRACE_BYTES},
    {"help", no_argument, NULL, 'h'},
    {0},
};

static int stored(bool has_room) {
    if (!has_room)
        remark("out of memory");
    return has_room ? KEEP_GOING : EXIT_BAD_INPUT;
}

/* K, M and G are powers of `thousand`. */
static int take_limit(const char *option, uint64_t thousand, uint64_t most, uint64_t *limit) {
    static const char suffixes[] = "KMG";
    struct slice text = slice_of(optarg);
    bool is_valid = scan_decimal(&text, limit) && *limit > 0;
    const char *suffix = text.size == 1 ? strchr(suffixes, text.data[0] & ~0x20) : NULL;
    for (const char *at = suffixes; suffix && at <= suffix; at++)
        is_valid = is_valid && !__builtin_mul_overflow(*limit, thousand, limit);
    if (!is_valid || (text.size && !(suffix && *suffix)))
        return usage_error("dex run", "%s %s: expected a number above 0, which K, M or G may follow", option, optarg);
    if (*limit > most)
        return usage_error("dex run", "%s %s: the most is %llu", option, optarg, (unsigned long long)most);
    return KEEP_GOING;
}

static int take_stub(struct run_request *request) {
    struct slice text = slice_of(optarg), target = slice_before(text, "=");
    struct vm_stub stub = {.class_name = slice_before_last(slice_before(target, "("), "."),
                           .value = slice_after(text, "=")};
    stub.member = slice_from(target, stub.class_name.size + 1);
    if (!slice_contains(text, "=") || !stub.class_name.size || !slice_before(stub.member, "(").size)
        return usage_error("dex run", "--stub %s: expected Class.member=VALUE", optarg);
    return stored(ARRAY_PUSH(&request->stubs, stub));
}

static int take_option(struct run_request *request, int option, char **argv) {
    switch (option) {
    case OPERAND:
        return stored(ARRAY_PUSH(&request->operands, optarg));
    case 's':
        return stored(ARRAY_PUSH(&request->symbols, optarg));
    case OPTION_STUB:
        return take_stub(request);
    case OPTION_TRACE:
        request->trace_path = optarg;
        return KEEP_GOING;
    case OPTION_GC_STRESS:
        request->options.stresses_collector = true;
        return KEEP_GOING;
    case OPTION_STEPS:
        return take_limit("--max-steps", 1000, UINT64_MAX, &request->options.most_steps);
    case OPTION_DEPTH:
        return take_limit("--max-depth", 1000, LIMIT_VM_DEPTH, &request->options.most_depth);
    case OPTION_HEAP:
        return take_limit("--max-heap", 1024, UINT64_MAX, &request->options.most_heap_bytes);
    case OPTION_OUTPUT:
        return take_limit("--max-output", 1024, UINT64_MAX, &request->options.most_output_bytes);
    case OPTION_TRACE_BYTES:
        return take_limit("--max-trace", 1024, UINT64_MAX, &request->most_trace_bytes);
    default:
        return option == 'h' ? print_text(help) : option_error("dex run", option, argv);
    }
}

static bool is_negative_number(struct slice word) {
    return scan_text(&word, "-") &&
           (is_digit(scan_peek(word)) || slice_starts(word, ".") || slice_is(word, "Infinity"));
}

static int parse(struct run_request *request, int argc, char **argv) {
    int status = KEEP_GOING;
    for (bool takes_options = true; status == KEEP_GOING && optind < argc;) {
        if (!takes_options || is_negative_number(slice_of(argv[optind]))) {
            const char *word = argv[optind++];
            status = stored(ARRAY_PUSH(&request->operands, word));
            continue;
        }
        int option = getopt_long(argc, argv, "-:hs:", options, NULL);
        takes_options = option != -1;
        status = takes_options ? take_option(request, option, argv) : KEEP_GOING;
    }
    if (status == KEEP_GOING && request->operands.count < OPERAND_ARGUMENTS)
        return usage_error("dex run", "expected: unstack dex run FILE Class.method [ARG...]");
    return status;
}

int main(int argc, char **argv) {
    struct run_request request = {.most_trace_bytes = DEFAULT_VM_TRACE_BYTES,
                                  .options = {.most_steps = DEFAULT_VM_STEPS,
                                              .most_depth = DEFAULT_VM_DEPTH,
                                              .most_heap_bytes = DEFAULT_VM_HEAP_BYTES,
                                              .most_output_bytes = DEFAULT_VM_OUTPUT_BYTES}};
    os_survive_truncation();
    int status = parse(&request, argc, argv);
    if (status == KEEP_GOING)
        status = run_method(&request);
    free(request.operands.items);
    free(request.symbols.items);
    free(request.stubs.items);
    return status;
}
