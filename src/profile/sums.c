#include "profile/sums.h"

/* Each share reads all the events, so more of them would gain little. */
enum { MAX_SHARES = 4, MIN_SHARED_EVENTS = 20000, BUCKETS = 1024 };

struct open_call {
    uint32_t method;
    uint32_t outer_in_bucket; /* a depth plus 1, or 0 */
    uint64_t in_callees;
};

/*
 * The stack doubles as a hash table of the running methods, which tells recursion without a search of it all.
 * Only a method's outermost call is in the table, so deep recursion makes no chain long.
 */
struct thread_sums {
    ARRAY_OF(struct open_call) stack;
    uint32_t *innermost; /* by bucket: a depth plus 1, or 0 */
};

/* The threads that one processor replays, and what their methods cost. */
struct share {
    struct selection selection;
    uint64_t events;
    struct cost *costs;
    struct thread_sums *threads;
    bool is_summed;
};

/* A call's mark is 0 unless it is recursive. */
static bool enter(void *context, size_t thread, struct call *call) {
    const struct share *share = context;
    struct thread_sums *state = &share->threads[thread];
    if (UNLIKELY(!state->innermost))
        state->innermost = calloc(BUCKETS, sizeof *state->innermost);
    if (!state->innermost)
        return false;
    __builtin_prefetch(&share->costs[call->method]);
    uint32_t *bucket = &state->innermost[call->method % BUCKETS];
    uint32_t outer = *bucket;
    while (outer && state->stack.items[outer - 1].method != call->method)
        outer = state->stack.items[outer - 1].outer_in_bucket;
    if (!ARRAY_PUSH(&state->stack, (struct open_call){call->method, *bucket, 0}))
        return false;
    call->mark = outer;
    *bucket = outer ? *bucket : (uint32_t)state->stack.count;
    return true;
}

static bool leave(void *context, size_t thread, const struct call *call) {
    const struct share *share = context;
    struct thread_sums *state = &share->threads[thread];
    struct open_call *stack = state->stack.items;
    size_t depth = --state->stack.count;
    state->innermost[call->method % BUCKETS] = stack[depth].outer_in_bucket;

    struct cost *cost = &share->costs[call->method];
    cost->calls++;
    cost->self += call->duration - stack[depth].in_callees;
    cost->total += call->mark ? 0 : call->duration;
    if (depth)
        stack[depth - 1].in_callees += call->duration;
    return true;
}

static void sum_share(void *context, size_t part) {
    struct share *share = (struct share *)context + part;
    const struct trace *trace = share->selection.trace;
    share->costs = calloc(trace->methods.count + 1, sizeof *share->costs);
    share->threads = calloc(trace->threads.count + 1, sizeof *share->threads);
    share->is_summed = share->costs && share->threads &&
                       replay(&share->selection, ALL_THREADS, (struct call_listener){enter, leave, share});
    for (size_t i = 0; share->threads && i < trace->threads.count; i++) {
        free(share->threads[i].stack.items);
        free(share->threads[i].innermost);
    }
    free(share->threads);
}

/* Gives each thread to the share with the fewest events so far. */
static bool deal_threads(const struct selection *selection, struct share *shares, size_t count) {
    const struct trace *trace = selection->trace;
    for (size_t i = 0; i < count; i++) {
        shares[i].selection = *selection;
        shares[i].selection.is_quiet = i > 0;
        shares[i].selection.has_thread = calloc(trace->threads.count + 1, sizeof(bool));
        if (!shares[i].selection.has_thread)
            return false;
    }
    for (size_t thread = 0; thread < trace->threads.count; thread++) {
        struct share *least = shares;
        for (size_t i = 1; i < count; i++)
            least = shares[i].events < least->events ? &shares[i] : least;
        least->selection.has_thread[thread] = selection->has_thread[thread];
        least->events += selection->has_thread[thread] ? trace->threads.items[thread].events : 0;
    }
    return true;
}

struct cost *sum_methods(const struct selection *selection) {
    struct share shares[MAX_SHARES] = {0};
    size_t count = 1;
    for (size_t most = processor_count(); count < most && count < MAX_SHARES; count++)
        if (selection->trace->events < count * MIN_SHARED_EVENTS)
            break;
    bool is_ok = deal_threads(selection, shares, count);
    if (is_ok)
        run_in_parallel(count, sum_share, shares);
    struct cost *sums = calloc(selection->trace->methods.count + 1, sizeof *sums);
    for (size_t i = 0; i < count; i++) {
        is_ok = is_ok && sums && shares[i].is_summed;
        for (size_t method = 0; is_ok && method < selection->trace->methods.count; method++)
            sums[method] = cost_sum(sums[method], shares[i].costs[method]);
        free(shares[i].costs);
        free(shares[i].selection.has_thread);
    }
    if (is_ok)
        return sums;
    free(sums);
    return NULL;
}
