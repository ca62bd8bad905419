/*
 * A call's end comes after everything that it called, and holding all of that back would hold the whole trace.
 * So a first pass notes the ends of the few calls with many callees, and a second holds back only the rest.
 */
#include "profile/outline.h"

enum { MAX_HELD_CALLS = 4096 };

struct outline {
    call_visitor *visit;
    void *context;
    uint64_t entered; /* a call's mark is its place in this count */
    call_list large;
    size_t next_large;
    call_list held;
};

static bool number_call(void *context, size_t thread, struct call *call) {
    (void)thread;
    call->mark = ((struct outline *)context)->entered++;
    return true;
}

static bool note_if_large(void *context, size_t thread, const struct call *call) {
    (void)thread;
    struct outline *outline = context;
    return outline->entered - call->mark <= MAX_HELD_CALLS || ARRAY_PUSH(&outline->large, *call);
}

static int compare_marks(const void *a, const void *b) {
    return COMPARE(((const struct call *)a)->mark, ((const struct call *)b)->mark);
}

/* A large call has only large callers, so nothing is held when it starts. */
static bool visit_or_hold(void *context, size_t thread, struct call *call) {
    struct outline *outline = context;
    number_call(context, thread, call);
    if (outline->next_large < outline->large.count && outline->large.items[outline->next_large].mark == call->mark)
        return outline->visit(outline->context, &outline->large.items[outline->next_large++]);
    return ARRAY_PUSH(&outline->held, *call);
}

static bool complete_held(void *context, size_t thread, const struct call *call) {
    (void)thread;
    struct outline *outline = context;
    uint64_t place = outline->held.count ? call->mark - outline->held.items[0].mark : 0;
    if (place >= outline->held.count)
        return true;
    outline->held.items[place] = *call;
    if (place > 0)
        return true;
    for (size_t i = 0; i < outline->held.count; i++)
        if (!outline->visit(outline->context, &outline->held.items[i]))
            return false;
    outline->held.count = 0;
    return true;
}

bool outline_thread(const struct selection *selection, size_t thread, call_visitor *visit, void *context) {
    struct outline outline = {.visit = visit, .context = context};
    bool is_ok = replay(selection, thread, (struct call_listener){number_call, note_if_large, &outline});
    ARRAY_SORT(&outline.large, compare_marks);
    outline.entered = 0;
    is_ok = is_ok && replay(selection, thread, (struct call_listener){visit_or_hold, complete_held, &outline});
    free(outline.large.items);
    free(outline.held.items);
    return is_ok;
}
