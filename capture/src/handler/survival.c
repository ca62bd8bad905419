#include "handler/survival.h"

#include "process/cached_walk.h"

#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

/* How many frames abort() and siglongjmp() can be from their system call, with a signal chain's wrappers between. */
enum { NEAR_FRAMES = 6, MAX_ABORT_BYTES = 512 };

static struct unstack_stack empty_stack(struct snapshot *snapshot) {
    return (struct unstack_stack){.pcs = snapshot->pcs, .capacity = COUNT_OF(snapshot->pcs)};
}

void unstack__snapshot_context(struct snapshot *snapshot, const void *ucontext) {
    snapshot->sp = unstack__context_register(ucontext, REG_SP);
    snapshot->stack = empty_stack(snapshot);
    unstack__walk_context(ucontext, false, &snapshot->stack);
}

__attribute__((noinline)) void unstack__snapshot_caller(struct snapshot *snapshot) {
    struct unwind_registers registers = {0};
    registers_of_caller(&registers);
    snapshot->sp = registers.r[REG_SP];
    snapshot->stack = empty_stack(snapshot);
    unstack__walk_own(&registers, &snapshot->stack);
}

/* Whether one of the first frames is in an exported function of those names. `known` caches the frame's address. */
static bool is_near(const struct snapshot *snapshot, size_t frames, const char *const *names, atomic_uintptr_t *known) {
    frames = frames < NEAR_FRAMES ? frames : NEAR_FRAMES;
    for (size_t i = 0; i < frames; i++)
        if (snapshot->pcs[i] && snapshot->pcs[i] == atomic_load(known))
            return true;
    for (size_t i = 0; i < frames; i++) {
        struct module module;
        char name[32] = "";
        uintptr_t address = snapshot->pcs[i] - (i > 0);
        unstack__cached_module(address, false, &module);
        if (module.kind == MODULE_ELF)
            unstack__function_at(&module, address, name, sizeof name);
        for (const char *const *wanted = names; *wanted; wanted++) {
            if (strcmp(name, *wanted) != 0)
                continue;
            atomic_store(known, snapshot->pcs[i]);
            return true;
        }
    }
    return false;
}

static bool is_whole(const struct unstack_stack *stack) {
    return stack->end == UNSTACK_END_OUTERMOST && stack->certain == stack->count;
}

enum aborting unstack__aborting(const struct snapshot *snapshot) {
    static const char *const names[] = {"abort", NULL};
    static atomic_uintptr_t in_abort;
    const struct unstack_stack *stack = &snapshot->stack;
    if (is_near(snapshot, stack->count, names, &in_abort))
        return ABORTING;
    /* A static program exports no names. */
    for (size_t i = 0; i < stack->count && i < NEAR_FRAMES; i++)
        if (stack->pcs[i] - plain_pc((uintptr_t)abort) < MAX_ABORT_BYTES)
            return MAYBE_ABORTING;
    return is_whole(stack) || stack->certain >= NEAR_FRAMES ? NOT_ABORTING : MAYBE_ABORTING;
}

static bool is_signal_frame_intact(const struct incident *incident) {
    uintptr_t sp;
    return unstack__read_checked((uintptr_t)incident->ucontext + (uintptr_t)unstack__context_offset(REG_SP), &sp,
                                 sizeof sp) &&
           sp == incident->sp;
}

bool unstack__has_survived(const struct incident *incident, const struct snapshot *snapshot, enum trigger trigger) {
    static const char *const names[] = {"siglongjmp",        "longjmp",        "_longjmp", "__longjmp_chk",
                                        "__libc_siglongjmp", "__libc_longjmp", NULL};
    static atomic_uintptr_t in_longjmp;
    const struct unstack_stack *stack = &snapshot->stack;
    if (incident->is_fatal)
        return false;
    /* The handlers' frames come before the interrupted one. The first proves nothing: system calls may share an
     * address. */
    size_t handler_frames = stack->count > 0;
    while (handler_frames < stack->count && stack->pcs[handler_frames] != incident->pc)
        handler_frames++;
    /* glibc's and bionic's siglongjmp() restore the mask first, and jump after. */
    if (trigger == AT_TRIPWIRE && is_near(snapshot, handler_frames, names, &in_longjmp))
        return true;
    bool is_about_to_recur = incident->expected && trigger != AT_FATAL_SIGNAL && stack->count &&
                             stack->pcs[0] == incident->pc && snapshot->sp == incident->sp;
    if (handler_frames < stack->count || is_about_to_recur)
        return false;
    if (incident->number == SIGABRT && trigger != AT_FATAL_SIGNAL && unstack__aborting(snapshot) == ABORTING)
        return false;
    if (incident->signal_stack)
        return snapshot->sp - incident->signal_stack >= incident->signal_stack_size;
    return snapshot->sp > (uintptr_t)incident->ucontext || is_whole(stack) || !is_signal_frame_intact(incident);
}
