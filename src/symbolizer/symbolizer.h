/* Looks up addresses in bulk, and prints the answers in the layouts of addr2line and llvm-symbolizer. */
#ifndef SYMBOLIZER_SYMBOLIZER_H
#define SYMBOLIZER_SYMBOLIZER_H

#include "base/array.h"
#include "base/table.h"
#include "platform/sink.h"
#include "symbols/files/binary.h"

enum symbolizer_style { STYLE_LLVM, STYLE_GNU, STYLE_JSON };

struct symbolizer_options {
    const char *object;  /* or NULL, if each request names its own */
    const char *section; /* addresses are offsets into this, if it is not NULL */
    uint64_t load_address;
    slice_list debug_folders; /* C strings too */
    enum symbolizer_style style;
    bool shows_address, shows_function, shows_inlines, demangles, is_pretty, shows_base_name, is_relative;
};

enum request_kind { REQUEST_CODE, REQUEST_DATA, REQUEST_FRAME };

struct symbolizer_request {
    enum request_kind kind;
    struct slice object;
    uint64_t address;
    bool lacks_address; /* the request is then answered as a miss */
};

/* One file that requests have named. */
struct symbolizer_module {
    const struct symbolizer_options *options;
    struct slice path;     /* a C string too */
    struct binary *binary; /* NULL if it cannot be read */
    const char *failure;   /* the error, if it cannot */
    uint64_t base, size;   /* of the section or file that requested addresses count from */
};

/* Turns a requested address into the file's. False if the file is not open or the address lies outside the range. */
static inline bool module_locate(const struct symbolizer_module *module, uint64_t asked, uint64_t *address) {
    uint64_t offset = asked - module->options->load_address;
    *address = module->base + offset;
    return module->binary && offset < module->size;
}

/* The printed form of each function and file name, which repeat often. One thread uses a cache at a time. */
struct name_cache {
    struct arena arena; /* `failed` is set whenever the cache runs out of memory */
    struct buffer demangled, inert;
    struct table functions, files;
};

/* The results last until name_cache_clear(), which must come before the binary that holds the text is released. */
const struct slice *name_cache_function(struct name_cache *names, const struct symbolizer_options *options,
                                        struct slice name);
const struct slice *name_cache_file(struct name_cache *names, const struct symbolizer_options *options,
                                    struct slice path);
void name_cache_clear(struct name_cache *names);

struct printed_frame {
    const struct slice *function, *file;
    uint32_t line, column, discriminator;
};

/* A request for code that waits in a batch. */
struct batch_query {
    const struct symbolizer_module *module;
    uint64_t address; /* as asked */
    bool lacks_address;

    /* The answer: a range of one worker's `frames`. */
    bool has_failed;
    uint16_t worker;
    uint32_t first_frame, frame_count;
};

struct batch_worker {
    _Alignas(128) struct name_cache names; /* on cache lines of its own */
    ARRAY_OF(struct printed_frame) frames;
};

enum { BATCH_QUERIES = 32768, BATCH_WORKERS = 4 };

struct symbolizer_batch {
    ARRAY_OF(struct batch_query) queries;
    struct batch_worker workers[BATCH_WORKERS];
};

/* Answers all the queries, in no order. False when out of memory. */
bool batch_answer(struct symbolizer_batch *batch);

/* Answers one query on this thread. A failure sets `has_failed` and `error`, and may leave a partial answer. */
void batch_answer_one(struct symbolizer_batch *batch, struct batch_query *query, struct unstack_error *error);

void batch_clear(struct symbolizer_batch *batch); /* frees the batch and zeroes it */

struct symbolizer {
    const struct sink *sink;
    struct symbolizer_options options;
    struct buffer out;
    bool has_failed;
    bool cannot_write; /* the output has failed */
    bool is_in_list;   /* the JSON answers to arguments form one array */
    size_t checked;    /* how many requests were checked for folded functions */

    /* The members below are cleared together when too many files are open. */
    struct arena arena;
    ARRAY_OF(struct symbolizer_module *) modules;
    struct table remarks; /* already made, so that none repeats */
    struct symbolizer_batch batch;
    struct name_cache names; /* for DATA requests */
};

/* How addr2line and llvm-symbolizer differ, apart from their options. */
struct symbolizer_dialect {
    bool needs_its_file; /* so nothing is answered if that file cannot be read */
    /* False if the line is no request. The request starts with the file of the options. */
    bool (*parse)(struct slice line, struct symbolizer_request *request);
};

/*
 * Answers `requests`, a list that ends in NULL, or each line of standard input if the list is empty.
 * False if anything failed, after a remark to the sink.
 */
bool symbolize(const struct symbolizer_options *options, const struct symbolizer_dialect *dialect, char **requests,
               const struct sink *sink);

/* The layouts of answers: print.c */

void print_code(struct symbolizer *symbolizer, const struct symbolizer_request *request,
                const struct printed_frame *frames, size_t count);
void print_data(struct symbolizer *symbolizer, const struct symbolizer_request *request,
                const struct binary_symbol *symbol, const struct inline_frame *place);
void print_locals(struct symbolizer *symbolizer, const struct symbolizer_request *request);
void print_json_error(struct symbolizer *symbolizer, struct slice object, const char *message);

#endif
