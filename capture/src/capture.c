/* Capturing and formatting. Each function that captures saves its own registers, so that the first frame is its
 * caller's. */
#include "process/cached_walk.h"
#include "process/kernel.h"
#include "process/threads.h"
#include "report/frames.h"

#include <errno.h>

__attribute__((noinline)) size_t unstack_capture(uintptr_t *pcs, size_t capacity) {
    struct unstack_stack stack = {.pcs = pcs, .capacity = capacity};
    struct unwind_registers registers;
    registers_of_caller(&registers);
    unstack__walk_own(&registers, &stack);
    return stack.count;
}

__attribute__((noinline)) void unstack_capture_stack(struct unstack_stack *stack) {
    struct unwind_registers registers;
    registers_of_caller(&registers);
    unstack__walk_own(&registers, stack);
}

void unstack_capture_context(const void *ucontext, struct unstack_stack *stack) {
    unstack__walk_context(ucontext, true, stack);
}

__attribute__((noinline)) int unstack_capture_thread(int tid, unsigned timeout_ms, struct unstack_stack *stack) {
    struct unwind_registers registers;
    const void *ucontext;
    if (tid == unstack__own_tid()) {
        registers_of_caller(&registers);
        unstack__walk_own(&registers, stack);
        return 0;
    }
    int saved_errno = errno;
    *stack = (struct unstack_stack){.pcs = stack->pcs, .capacity = stack->capacity, .end = UNSTACK_END_UNREADABLE};
    /* One extra millisecond, because the clock may be about to tick. */
    int error = unstack__hold_thread(tid, unstack__now_ms() + timeout_ms + 1, &ucontext);
    if (!error) {
        unstack__walk_context(ucontext, false, stack);
        unstack__release_thread();
    }
    errno = saved_errno;
    return error;
}

static size_t format(const struct unstack_stack *stack, bool in_handler, bool says_why, char *out, size_t size) {
    struct text text = {out, size, 0, NULL};
    int saved_errno = errno;
    demangler *demangle = in_handler ? NULL : unstack__find_demangler();
    unstack__put_frames((struct frame_printer){&text, unstack__cache_finder(), demangle, false}, stack);
    if (says_why)
        unstack__put_end(&text, stack);
    errno = saved_errno;
    return unstack__finish(&text);
}

size_t unstack_format(const uintptr_t *pcs, size_t count, char *out, size_t size) {
    struct unstack_stack stack = {.pcs = (uintptr_t *)pcs, .count = count};
    return format(&stack, false, false, out, size);
}

size_t unstack_format_stack(const struct unstack_stack *stack, bool in_handler, char *out, size_t size) {
    return format(stack, in_handler, true, out, size);
}
