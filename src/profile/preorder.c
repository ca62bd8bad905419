/*
 * A call's end comes after everything that it called, and holding all of that back would hold the whole trace.
 * So a first pass notes the ends of the few calls with many callees, and a second holds back only the rest.
 */
#include "profile/preorder.h"

enum { MAX_HELD_CALLS = 4096 };

struct preorder {
    call_visitor *visit;
    void *context;
    uint64_t entered; /* a call's mark is its place in this count */
    call_list large;
    size_t next_large;
    call_list held;
};

static bool number_call(void *context, size_t thread, struct call *call) {
    (void)thread;
    call->mark = ((struct preorder *)context)->entered++;
    return true;
}

static bool note_if_large(void *context, size_t thread, const struct call *call) {
    (void)thread;
    struct preorder *preorder = context;
    return preorder->entered - call->mark <= MAX_HELD_CALLS || ARRAY_PUSH(&preorder->large, *call);
}

static int compare_marks(const void *a, const void *b) {
    return COMPARE(((const struct call *)a)->mark, ((const struct call *)b)->mark);
}

/* A large call has only large callers, so nothing is held when it starts. */
static bool visit_or_hold(void *context, size_t thread, struct call *call) {
    struct preorder *preorder = context;
    number_call(context, thread, call);
    if (preorder->next_large < preorder->large.count && preorder->large.items[preorder->next_large].mark == call->mark)
        return preorder->visit(preorder->context, &preorder->large.items[preorder->next_large++]);
    return ARRAY_PUSH(&preorder->held, *call);
}

static bool complete_held(void *context, size_t thread, const struct call *call) {
    (void)thread;
    struct preorder *preorder = context;
    uint64_t place = preorder->held.count ? call->mark - preorder->held.items[0].mark : 0;
    if (place >= preorder->held.count)
        return true;
    preorder->held.items[place] = *call;
    if (place > 0)
        return true;
    for (size_t i = 0; i < preorder->held.count; i++)
        if (!preorder->visit(preorder->context, &preorder->held.items[i]))
            return false;
    preorder->held.count = 0;
    return true;
}

bool preorder_calls(const struct selection *selection, size_t thread, call_visitor *visit, void *context) {
    struct preorder preorder = {.visit = visit, .context = context};
    bool is_ok = replay(selection, thread, (struct call_listener){number_call, note_if_large, &preorder});
    ARRAY_SORT(&preorder.large, compare_marks);
    preorder.entered = 0;
    is_ok = is_ok && replay(selection, thread, (struct call_listener){visit_or_hold, complete_held, &preorder});
    free(preorder.large.items);
    free(preorder.held.items);
    return is_ok;
}
