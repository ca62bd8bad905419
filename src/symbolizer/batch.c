/*
 * Many look-ups at once. Taken in the order of their addresses they run two to three times as fast, because neighbours
 * share their tables, and each core gets a stretch of that order.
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

static void answer(struct batch *batch, size_t number, struct query *query, struct unstack_error *error) {
    const struct symbolizer_options *options = query->module->options;
    struct worker *worker = &batch->workers[number];
    struct formatter *formatter = &worker->formatter;
    struct inline_chain chain;
    uint64_t address;
    chain.count = 0;
    query->has_failed = !query->is_void && module_locate(query->module, query->address, &address) &&
                        !binary_lookup(query->module->binary, address, &chain, error);
    choose_frames(options, &chain);
    query->worker = (uint16_t)number;
    query->first_frame = (uint32_t)worker->frames.count;
    for (const struct inline_frame *frame = chain.frames; frame < chain.frames + chain.count; frame++) {
        struct spelt_frame spelt = {
            spell_function(formatter, options, options->shows_function ? frame->function : NO_SLICE),
            spell_file(formatter, options, frame->file), frame->line, frame->column, frame->discriminator};
        formatter->arena.failed |= !ARRAY_PUSH(&worker->frames, spelt);
    }
    query->frame_count = (uint32_t)worker->frames.count - query->first_frame;
}

void batch_answer_one(struct batch *batch, struct query *query, struct unstack_error *error) {
    answer(batch, 0, query, error);
    if (batch->workers[0].formatter.arena.failed) {
        query->has_failed = true;
        fail_no_memory(error);
    }
}

/* One pass of a radix sort of the queries' numbers. */
static void order_by_digit(const struct batch *batch, unsigned shift, const uint32_t *from, uint32_t *to) {
    const struct query *queries = batch->queries.items;
    uint32_t starts[DIGITS + 1] = {0};
    for (size_t i = 0; i < batch->queries.count; i++)
        starts[(queries[i].address >> shift) % DIGITS + 1]++;
    for (size_t digit = 1; digit < DIGITS; digit++)
        starts[digit] += starts[digit - 1];
    for (size_t i = 0; i < batch->queries.count; i++)
        to[starts[(queries[from[i]].address >> shift) % DIGITS]++] = from[i];
}

struct symbolizer_batch_job {
    struct batch *batch;
    const uint32_t *order;
    size_t parts;
};

static void answer_part(void *context, size_t part) {
    enum { AHEAD = 4 };
    const struct symbolizer_batch_job *job = context;
    struct query *queries = job->batch->queries.items;
    size_t count = job->batch->queries.count, end = count * (part + 1) / job->parts;
    struct unstack_error asked_again_in_order;
    for (size_t i = count * part / job->parts; i < end; i++) {
        if (i + AHEAD < end)
            __builtin_prefetch(&queries[job->order[i + AHEAD]], true);
        answer(job->batch, part, &queries[job->order[i]], &asked_again_in_order);
    }
}

static size_t parts_for(size_t count) {
    size_t parts = count / QUERIES_WORTH_A_THREAD;
    if (parts <= 1)
        return 1;
    size_t cores = processor_count(), most = cores < BATCH_WORKERS ? cores : BATCH_WORKERS;
    return parts < most ? parts : most;
}

bool batch_answer(struct batch *batch) {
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
    struct symbolizer_batch_job job = {batch, order, parts_for(count)};
    run_in_parallel(job.parts, answer_part, &job);
    free(order);
    for (size_t i = 0; i < BATCH_WORKERS; i++)
        if (batch->workers[i].formatter.arena.failed)
            return false;
    return true;
}

void batch_forget(struct batch *batch) {
    for (size_t i = 0; i < BATCH_WORKERS; i++) {
        formatter_forget(&batch->workers[i].formatter);
        free(batch->workers[i].frames.items);
    }
    free(batch->queries.items);
    *batch = (struct batch){0};
}
