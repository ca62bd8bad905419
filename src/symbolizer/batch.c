/*
 * Many look-ups at once. Taken in the order of their addresses they run two to three times as fast, because neighbours
 * share their tables, and each core gets a range of that order.
 */
#include "symbolizer/symbolizer.h"

enum { QUERIES_WORTH_A_THREAD = 512, NEAR_BITS = 6, DIGIT_BITS = 11, DIGITS = 1 << DIGIT_BITS };

/* Leaves the frames that are printed, of which there is always one. */
static void choose_frames(const struct symbolizer_options *options, struct inline_chain *chain) {
    if (chain->count == 0)
        chain->frames[chain->count++] = (struct inline_frame){0};
    if (options->shows_inlines)
        return;
    /* Without inlined calls, GNU names the innermost function and LLVM the real one. */
    if (options->style != STYLE_GNU)
        chain->frames[0].function = chain->frames[chain->count - 1].function;
    chain->count = 1;
}

static void answer(struct symbolizer_batch *batch, size_t number, struct batch_query *query,
                   struct unstack_error *error) {
    const struct symbolizer_options *options = query->module->options;
    struct batch_worker *worker = &batch->workers[number];
    struct name_cache *names = &worker->names;
    struct inline_chain chain;
    uint64_t address;
    chain.count = 0;
    query->has_failed = !query->lacks_address && module_locate(query->module, query->address, &address) &&
                        !binary_lookup(query->module->binary, address, &chain, error);
    choose_frames(options, &chain);
    query->worker = (uint16_t)number;
    query->first_frame = (uint32_t)worker->frames.count;
    for (const struct inline_frame *frame = chain.frames; frame < chain.frames + chain.count; frame++) {
        struct printed_frame printed = {
            name_cache_function(names, options, options->shows_function ? frame->function : NO_SLICE),
            name_cache_file(names, options, frame->file), frame->line, frame->column, frame->discriminator};
        names->arena.failed |= !ARRAY_PUSH(&worker->frames, printed);
    }
    query->frame_count = (uint32_t)worker->frames.count - query->first_frame;
}

void batch_answer_one(struct symbolizer_batch *batch, struct batch_query *query, struct unstack_error *error) {
    answer(batch, 0, query, error);
    if (batch->workers[0].names.arena.failed) {
        query->has_failed = true;
        fail_no_memory(error);
    }
}

/* One pass of a radix sort of the queries' numbers. */
static void order_by_digit(const struct symbolizer_batch *batch, unsigned shift, const uint32_t *from, uint32_t *to) {
    const struct batch_query *queries = batch->queries.items;
    uint32_t starts[DIGITS + 1] = {0};
    for (size_t i = 0; i < batch->queries.count; i++)
        starts[(queries[i].address >> shift) % DIGITS + 1]++;
    for (size_t digit = 1; digit < DIGITS; digit++)
        starts[digit] += starts[digit - 1];
    for (size_t i = 0; i < batch->queries.count; i++)
        to[starts[(queries[from[i]].address >> shift) % DIGITS]++] = from[i];
}

struct batch_split {
    struct symbolizer_batch *batch;
    const uint32_t *order;
    size_t parts;
};

static void answer_part(void *context, size_t part) {
    enum { AHEAD = 4 };
    const struct batch_split *split = context;
    struct batch_query *queries = split->batch->queries.items;
    size_t count = split->batch->queries.count, end = count * (part + 1) / split->parts;
    struct unstack_error ignored;
    for (size_t i = count * part / split->parts; i < end; i++) {
        if (i + AHEAD < end)
            __builtin_prefetch(&queries[split->order[i + AHEAD]], true);
        answer(split->batch, part, &queries[split->order[i]], &ignored);
    }
}

static size_t parts_for(size_t count) {
    size_t parts = count / QUERIES_WORTH_A_THREAD;
    if (parts <= 1)
        return 1;
    size_t cores = processor_count(), most = cores < BATCH_WORKERS ? cores : BATCH_WORKERS;
    return parts < most ? parts : most;
}

bool batch_answer(struct symbolizer_batch *batch) {
    size_t count = batch->queries.count;
    uint32_t *order = calloc(2 * count + 1, sizeof *order);
    if (!order)
        return false;
    for (uint32_t i = 0; i < count; i++)
        order[i] = i;
    /* The order need not be exact, so the lowest and the highest bits are left out. */
    if (count > 1) {
        order_by_digit(batch, NEAR_BITS, order, order + count);
        order_by_digit(batch, NEAR_BITS + DIGIT_BITS, order + count, order);
    }
    for (size_t i = 0; i < BATCH_WORKERS; i++)
        batch->workers[i].frames.count = 0;
    struct batch_split split = {batch, order, parts_for(count)};
    run_in_parallel(split.parts, answer_part, &split);
    free(order);
    for (size_t i = 0; i < BATCH_WORKERS; i++)
        if (batch->workers[i].names.arena.failed)
            return false;
    return true;
}

void batch_clear(struct symbolizer_batch *batch) {
    for (size_t i = 0; i < BATCH_WORKERS; i++) {
        name_cache_clear(&batch->workers[i].names);
        free(batch->workers[i].frames.items);
    }
    free(batch->queries.items);
    *batch = (struct symbolizer_batch){0};
}
