#include "process/cached_walk.h"

#include "process/row_cache.h"
#include "process/thread_stack.h"

#include <errno.h>

#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

enum { SLOTS = 4096 };

enum step_flag {
    FROM_FP = 1, /* the base register is the frame pointer, and not the stack pointer */
    IS_GUESS = 2,
    IS_OUTERMOST = 4,
    NEEDS_ALL_REGISTERS = 8,
    IS_NO_CODE = 16,
};

/* A row in one word. */
union step {
    struct {
        uint16_t return_words; /* from the base register up to the return address */
        uint8_t cfa_words;     /* from there up to the CFA */
        uint8_t fp_words;      /* from there down to the saved frame pointer; 0 if it was not saved */
        uint16_t flags;
        module_handle handle;
    };
    uint64_t word;
};

/* The key is kept XORed with the step, so that halves from two writers match no address. */
static struct slot {
    _Alignas(16) atomic_uint_least64_t check;
    atomic_uint_least64_t step;
} slots[SLOTS];

static bool is_words(intptr_t bytes, intptr_t least, intptr_t most) {
    return bytes % WORD == 0 && bytes >= least * WORD && bytes <= most * WORD;
}

static union step step_of(const struct unwind_row *row) {
    if (row->kind == UNWIND_ROW_FROM_TABLE && row->rules[row->return_register] == UNWIND_RULE_UNDEFINED)
        return (union step){.flags = IS_OUTERMOST};
    if (row->kind == UNWIND_ROW_NO_CODE)
        return (union step){.flags = IS_NO_CODE};
    bool saves_fp = row->rules[REG_FP] == UNWIND_RULE_AT_OFFSET, is_from_fp = row->cfa_register == REG_FP;
    uintptr_t saved_at = (uintptr_t)row->values[row->return_register];
    intptr_t to_return = (intptr_t)((uintptr_t)row->cfa_value + saved_at), to_cfa = (intptr_t)-saved_at;
    intptr_t to_fp = saves_fp ? (intptr_t)(saved_at - (uintptr_t)row->values[REG_FP]) : 0;
    bool has_simple_rules = row->kind != UNWIND_ROW_BAD_TABLE && !row->is_signal_frame &&
                            (is_from_fp || row->cfa_register == REG_SP) && row->rules[REG_SP] == UNWIND_RULE_SAME &&
                            row->rules[row->return_register] == UNWIND_RULE_AT_OFFSET &&
                            (saves_fp || row->rules[REG_FP] == UNWIND_RULE_SAME);
    /* All that a step reads lies between its base and its CFA, so the walk need check only those two. */
    if (!has_simple_rules || !is_words(to_return, 0, UINT16_MAX) || !is_words(to_cfa, 1, UINT8_MAX) ||
        !is_words(to_fp, saves_fp, UINT8_MAX) || to_fp > to_return)
        return (union step){.flags = NEEDS_ALL_REGISTERS};
    return (union step){.return_words = (uint16_t)(to_return / WORD),
                        .cfa_words = (uint8_t)(to_cfa / WORD),
                        .fp_words = (uint8_t)(to_fp / WORD),
                        .flags =
                            (uint16_t)((is_from_fp ? FROM_FP : 0) | (row->kind == UNWIND_ROW_GUESSED ? IS_GUESS : 0))};
}

static inline bool read_slot(const struct slot *slot, uint64_t key, union step *step) {
    step->word = atomic_load_explicit(&slot->step, memory_order_relaxed);
    return (atomic_load_explicit(&slot->check, memory_order_relaxed) ^ step->word) == key;
}

/* No hashing: each cycle here delays the next frame, and a pc's low bits are as good as random. */
static inline size_t index_of(uintptr_t pc) {
    return pc / MIN_CALL_LENGTH % SLOTS;
}

/* The epoch makes all older entries miss. Its top bit keeps a key from ever being that of an empty slot. */
static inline uint64_t epoch_salt(void) {
    return (uint64_t)(unstack__module_epoch() | 0x8000) << 48;
}

/* Makes a step and caches it in the first of its two slots, whose old entry moves to the second. */
__attribute__((noinline)) static union step make_step(struct cached_unwinder *cached, uintptr_t pc, bool is_guessed) {
    struct slot *first = &slots[index_of(pc)], *second = &slots[index_of(pc) ^ 1];
    struct unwind_row row;
    cached->unwinder.find_row(&cached->unwinder, (struct unwind_place){.pc = pc, .is_guessed = is_guessed}, &row);
    uint64_t key = pc ^ epoch_salt();
    union step step = step_of(&row), old;
    step.handle = cached->handle;
    if (row.kind == UNWIND_ROW_NO_CODE || step.handle == NO_HANDLE)
        return step;
    if (!read_slot(first, key, &old)) {
        atomic_store_explicit(&second->check, atomic_load(&first->check), memory_order_relaxed);
        atomic_store_explicit(&second->step, old.word, memory_order_relaxed);
    }
    atomic_store_explicit(&first->step, step.word, memory_order_relaxed);
    atomic_store_explicit(&first->check, key ^ step.word, memory_order_relaxed);
    return step;
}

static union step find_step(struct cached_unwinder *cached, uintptr_t pc, bool is_guessed) {
    uint64_t key = pc ^ epoch_salt();
    union step step;
    bool is_cached = read_slot(&slots[index_of(pc)], key, &step) || read_slot(&slots[index_of(pc) ^ 1], key, &step);
    return is_cached && (!step.handle || unstack__check_handle(cached, step.handle))
               ? step
               : make_step(cached, pc, is_guessed);
}

struct position {
    uintptr_t pc, sp, fp;
};

/* False, with nothing changed, if the frame does not lie on the stack. */
NOT_SANITIZED static inline bool take_step(struct position *at, union step step, uintptr_t high) {
    uintptr_t base = at->sp;
    if (step.flags & FROM_FP) {
        base = at->fp;
        if (UNLIKELY(base < at->sp || base > high || base % sizeof base))
            return false;
    }
    const uintptr_t *saved = (const uintptr_t *)pointer_to(base) + step.return_words;
    uintptr_t cfa = (uintptr_t)(saved + step.cfa_words);
    if (UNLIKELY(cfa - base > high - base))
        return false;
    *at = (struct position){plain_pc(*saved) | (*saved & 1), cfa, step.fp_words ? saved[-step.fp_words] : at->fp};
    return true;
}

/* The hot loop: frames that are cached, have tables, and belong to the module `handle`, which is checked already. */
NOT_SANITIZED static size_t walk_cached_frames(struct position *position, uintptr_t high, module_handle handle,
                                               uintptr_t *pcs, size_t room) {
    const uint64_t salt = epoch_salt(), wanted = (union step){.handle = handle}.word;
    const uint64_t mask = (union step){.flags = (uint16_t)~FROM_FP, .handle = UINT16_MAX}.word;
    struct position at = *position;
    size_t count = 0;
    for (union step step; count < room; count++) {
        uintptr_t pc = at.pc;
        if (UNLIKELY(!read_slot(&slots[index_of(pc)], pc ^ salt, &step) || (step.word & mask) != wanted ||
                     !take_step(&at, step, high)))
            break;
        pcs[count] = plain_pc(pc);
    }
    *position = at;
    return count;
}

static bool finish(struct unstack_stack *stack, enum unstack_end end) {
    stack->certain = stack->certain < stack->count ? stack->certain : stack->count;
    stack->end = end;
    return true;
}

/* Gives the same stack as unstack__walk(), or returns false if a frame needs more than pc, sp and fp. */
static bool walk_quickly(struct cached_unwinder *cached, const struct unwind_registers *registers,
                         struct unstack_stack *stack) {
    struct position at = {registers->r[REG_PC], registers->r[REG_SP], registers->r[REG_FP]};
    *stack = (struct unstack_stack){.pcs = stack->pcs, .capacity = stack->capacity, .certain = SIZE_MAX};
    for (bool is_listed = false, is_guessed = false;; is_listed = true) {
        if (plain_pc(at.pc) == 0)
            return finish(stack, is_guessed ? UNSTACK_END_NO_TABLE : UNSTACK_END_OUTERMOST);
        union step step = find_step(cached, at.pc, is_guessed);
        if (step.flags & (IS_NO_CODE | NEEDS_ALL_REGISTERS))
            return (step.flags & IS_NO_CODE) && is_guessed && finish(stack, UNSTACK_END_NO_TABLE);
        if (is_listed && stack->count == stack->capacity)
            return finish(stack, UNSTACK_END_FULL);
        if (is_listed)
            stack->pcs[stack->count++] = plain_pc(at.pc);
        if (step.flags & IS_OUTERMOST)
            return finish(stack, UNSTACK_END_OUTERMOST);
        is_guessed = step.flags & IS_GUESS;
        if (is_guessed && stack->certain > stack->count)
            stack->certain = stack->count;
        if ((is_guessed && at.fp - at.sp >= UNWIND_MAX_GUESSED_FRAME) ||
            !take_step(&at, step, cached->memory.trusted_high))
            return is_guessed && finish(stack, UNSTACK_END_NO_TABLE);
        size_t room = stack->capacity - stack->count;
        size_t more =
            room ? walk_cached_frames(&at, cached->memory.trusted_high, step.handle, stack->pcs + stack->count, room)
                 : 0;
        stack->count += more;
        is_guessed &= more == 0;
    }
}

void unstack__walk(struct unwinder *unwinder, struct unwind_registers *registers, bool is_interrupted,
                   struct unstack_stack *stack) {
    struct unwind_walk walk = unwind_start(unwinder, registers, is_interrupted);
    stack->count = stack->certain = 0;
    stack->starts_interrupted = is_interrupted;
    for (bool is_listed = is_interrupted; unstack__next_frame(&walk); is_listed = true) {
        if (is_listed && stack->count == stack->capacity) {
            walk.end = UNSTACK_END_FULL;
            break;
        }
        if (is_listed)
            stack->pcs[stack->count++] = plain_pc(walk.place.pc);
        if (walk.is_certain)
            stack->certain = stack->count;
    }
    stack->end = walk.end;
}

void unstack__walk_own(struct unwind_registers *registers, struct unstack_stack *stack) {
    struct cached_unwinder cached;
    uintptr_t sp = registers->r[REG_SP], high = unstack__stack_end(sp);
    unstack__cached_unwinder_init(&cached, sp, high);
    int saved_errno = errno;
    if (high <= sp || !walk_quickly(&cached, registers, stack))
        unstack__walk(&cached.unwinder, registers, false, stack);
    errno = saved_errno;
}

void unstack__walk_context(const void *ucontext, bool is_own_thread, struct unstack_stack *stack) {
    struct cached_unwinder cached;
    struct unwind_registers registers;
    int saved_errno = errno;
    unstack__registers_of_context(ucontext, &registers);
    uintptr_t sp = registers.r[REG_SP];
    unstack__cached_unwinder_init(&cached, sp, is_own_thread ? unstack__stack_end(sp) : sp);
    unstack__walk(&cached.unwinder, &registers, true, stack);
    errno = saved_errno;
}
