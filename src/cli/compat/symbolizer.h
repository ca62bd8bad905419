/* What the addr2line and llvm-symbolizer drop-ins share: their options, open files, and layouts of answers. */
#ifndef CLI_COMPAT_SYMBOLIZER_H
#define CLI_COMPAT_SYMBOLIZER_H

#include "base/array.h"
#include "base/table.h"
#include "cli/cli.h"
#include "symbols/binary.h"

enum output_style { STYLE_LLVM, STYLE_GNU, STYLE_JSON };

struct symbolizer_options {
    const char *object;  /* or NULL, if each request names its own */
    const char *section; /* addresses are offsets into this, if it is not NULL */
    uint64_t load_address;
    ARRAY_OF(const char *) debug_folders;
    enum output_style style;
    bool shows_address, shows_function, shows_inlines, demangles, is_pretty, shows_base_name, is_relative;
};

enum request_kind { REQUEST_CODE, REQUEST_DATA, REQUEST_FRAME };

struct request {
    enum request_kind kind;
    struct slice object;
    uint64_t address;
    bool is_void; /* it has no address, and is answered as a miss */
};

/* One file that requests have named. */
struct module {
    const struct symbolizer_options *options;
    const char *path;
    struct binary *binary; /* NULL if it cannot be read */
    const char *failure;   /* why not */
    uint64_t base, size;   /* of what addresses count from */
};

struct symbolizer {
    struct symbolizer_options options;
    struct buffer out, scratch;
    int status;
    bool is_in_list; /* the JSON answers to arguments form one array */

    /* All of these are forgotten together when too many files are open. */
    struct arena arena;
    ARRAY_OF(struct module *) modules;
    struct table remarks;          /* those made, so that each is made once */
    struct table functions, files; /* how each was printed */
};

/* What tells the two commands apart. */
struct dialect {
    const char *command, *help;
    struct symbolizer_options defaults;
    bool needs_its_file; /* and ends at once if that cannot be read */

    /* False if the line is no request. The request starts with the file of the options. */
    bool (*parse)(struct slice line, struct request *request);
};

int symbolizer_main(const struct dialect *dialect, int argc, char **argv);

/* False if the command is over, with that status. */
bool symbolizer_parse_options(const struct dialect *dialect, int argc, char **argv, struct symbolizer_options *options,
                              int *status);

/* Decimal, or hexadecimal after 0x, or octal after 0, as LLVM reads it. */
bool symbolizer_parse_number(struct slice text, uint64_t *number);

void print_code(struct symbolizer *symbolizer, const struct request *request, const struct inline_chain *chain);
void print_data(struct symbolizer *symbolizer, const struct request *request, const struct binary_symbol *symbol,
                const struct inline_frame *place);
void print_locals(struct symbolizer *symbolizer, const struct request *request);
void print_json_error(struct symbolizer *symbolizer, struct slice object, const char *message);

#endif
