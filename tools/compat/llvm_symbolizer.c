/* The drop-in for llvm-symbolizer, which sanitizers and their scripts talk to through a pipe. */
#include "tools/compat/symbolizer_options.h"

#include "base/scan.h"

static const char help[] = "Usage: unstack llvm-symbolizer [OPTION]... [REQUEST]...\n"
                           "Answers each request, or each line of standard input: [CODE|DATA|FRAME] [FILE] ADDRESS.\n"
                           "An address is decimal unless it starts with 0x. Quote a FILE that holds spaces.\n"
                           "\n"
                           "  -e, --obj, --exe FILE         the library or program, for requests that name none\n"
                           "      --functions=none          leave out function names\n"
                           "      --no-demangle             leave names mangled\n"
                           "      --no-inlines              leave out the callers of inlined code\n"
                           "  -a, --addresses               show each address before its answer\n"
                           "  -p, --pretty-print            one line for each frame\n"
                           "  -s, --basenames               show files without their folders\n"
                           "      --adjust-vma ADDRESS      subtract this load address first\n"
                           "      --relative-address        addresses count from the file's first segment\n"
                           "      --debug-file-directory DIR  look for debug files here too\n"
                           "      --output-style STYLE      LLVM (default), GNU or JSON\n"
                           "  -h, --help\n"
                           "  -v, --version\n";

static enum request_kind scan_kind(struct slice *line) {
    if (scan_text(line, "DATA "))
        return REQUEST_DATA;
    if (scan_text(line, "FRAME "))
        return REQUEST_FRAME;
    scan_text(line, "CODE ");
    return REQUEST_CODE;
}

static struct slice unquoted(struct slice path) {
    char quote = scan_peek(path);
    bool is_quoted = path.size >= 2 && (quote == '"' || quote == '\'') && path.data[path.size - 1] == quote;
    return is_quoted ? slice_first(slice_from(path, 1), path.size - 2) : path;
}

/* The address is the last word, so a path with spaces is read even where a script forgot to quote it. */
static bool parse(struct slice line, struct symbolizer_request *request) {
    request->kind = scan_kind(&line);
    line = slice_trim(line);
    struct slice rest = line;
    if (request->object.size && symbolizer_parse_number(scan_word(&rest), &request->address))
        return true;
    struct slice path = slice_trim(slice_before_last(line, " "));
    scan_text(&path, "FILE:");
    request->object = unquoted(path);
    return symbolizer_parse_number(slice_after_last(line, " "), &request->address);
}

int llvm_symbolizer_main(int argc, char **argv) {
    static const struct symbolizer_command command = {
        .name = "llvm-symbolizer",
        .help = help,
        .defaults = {.style = STYLE_LLVM, .shows_function = true, .shows_inlines = true, .demangles = true},
        .dialect.parse = parse};
    return symbolizer_main(&command, argc, argv);
}
