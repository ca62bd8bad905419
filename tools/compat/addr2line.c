/* The drop-in for GNU addr2line and llvm-addr2line. */
#include "tools/compat/symbolizer_options.h"

#include "base/scan.h"

static const char help[] = "Usage: unstack addr2line [OPTION]... [ADDRESS]...\n"
                           "Prints the source line of each hexadecimal address, or of each line of standard input.\n"
                           "\n"
                           "  -e, --exe, --obj FILE         the library or program (default: a.out)\n"
                           "  -f, -F, --functions           show function names\n"
                           "  -C, --demangle                make C++ and Rust names readable\n"
                           "  -i, --inlines                 show the callers of inlined code too\n"
                           "  -a, --addresses               show each address before its answer\n"
                           "  -p, --pretty-print            one line for each frame\n"
                           "  -s, --basenames               show files without their folders\n"
                           "  -j, --section NAME            addresses are offsets into this section\n"
                           "      --adjust-vma ADDRESS      subtract this load address first\n"
                           "      --debug-file-directory DIR  look for debug files here too\n"
                           "      --output-style STYLE      GNU (default), LLVM or JSON\n"
                           "  -h, --help\n"
                           "  -v, --version\n";

/* As with GNU's, what is no address is answered as a miss: perf sends "," to find the end of an answer. */
static bool parse(struct slice line, struct symbolizer_request *request) {
    struct slice word = scan_word(&line);
    scan_text(&word, "0X");
    request->lacks_address = !scan_hex(&word, &request->address) || word.size;
    if (request->lacks_address)
        request->address = 0;
    return true;
}

int addr2line_main(int argc, char **argv) {
    static const struct symbolizer_command command = {.name = "addr2line",
                                                      .help = help,
                                                      .defaults = {.object = "a.out", .style = STYLE_GNU},
                                                      .dialect = {.needs_its_file = true, .parse = parse}};
    return symbolizer_main(&command, argc, argv);
}
