#include "process/cached_walk.h"

#include "process/row_cache.h"
#include "process/thread_stack.h"

#include <errno.h>

enum { SLOTS = 4096, LARGEST_SAVE_OFFSET = 255 * sizeof(uintptr_t) };

enum step_flag {
    FROM_FP = 1, /* the CFA counts from the frame pointer, and not from the stack pointer */
    IS_GUESS = 2,
    IS_OUTERMOST = 4,
    NEEDS_ALL_REGISTERS = 8,
    IS_NO_CODE = 16,
};

/* A row in one word. */
union step {
    struct {
        uint16_t cfa_words;
        uint8_t return_words, fp_words; /* below the CFA; the latter is 0 if the frame pointer was not saved */
        uint16_t flags;
        module_ticket ticket;
    };
    uint64_t word;
};

/* The key is kept XORed with the step, so that halves from two writers match no address. */
static struct slot {
    _Alignas(16) atomic_uint_least64_t check;
    atomic_uint_least64_t step;
} slots[SLOTS];

static bool is_saved_nearby(const struct row *row, unsigned reg) {
    intptr_t offset = row->values[reg];
    return row->rules[reg] == RULE_AT_OFFSET && offset < 0 && offset >= -(intptr_t)LARGEST_SAVE_OFFSET && offset % WORD == 0;
}

static union step step_of(const struct row *row) {
    bool is_simple = row->kind <= ROW_GUESSED && !row->is_signal_frame && row->rules[REG_SP] == RULE_SAME &&
                     (row->cfa_register == REG_SP || row->cfa_register == REG_FP) && row->cfa_value % WORD == 0 &&
                     (uintptr_t)row->cfa_value / WORD <= UINT16_MAX && is_saved_nearby(row, row->return_register) &&
                     (row->rules[REG_FP] == RULE_SAME || is_saved_nearby(row, REG_FP));
    if (row->kind == ROW_FROM_TABLE && row->rules[row->return_register] == RULE_UNDEFINED)
        return (union step){.flags = IS_OUTERMOST};
    if (!is_simple)
        return (union step){.flags = row->kind == ROW_NO_CODE ? IS_NO_CODE : NEEDS_ALL_REGISTERS};
    return (union step){.cfa_words = (uint16_t)(row->cfa_value / WORD),
                        .return_words = (uint8_t)(-row->values[row->return_register] / WORD),
                        .fp_words = (uint8_t)(row->rules[REG_FP] == RULE_SAME ? 0 : -row->values[REG_FP] / WORD),
                        .flags = (uint16_t)((row->cfa_register == REG_FP ? FROM_FP : 0) | (row->kind == ROW_GUESSED ? IS_GUESS : 0))};
}

static inline bool read_slot(const struct slot *slot, uint64_t key, union step *step) {
    step->word = atomic_load_explicit(&slot->step, memory_order_relaxed);
    return (atomic_load_explicit(&slot->check, memory_order_relaxed) ^ step->word) == key;
}

/* Addresses near each other never share a slot. */
static inline size_t index_of(uintptr_t pc) {
    return (pc / SHORTEST_CALL ^ pc >> 14) % SLOTS;
}

/* The epoch makes all older entries miss. Its top bit keeps a key from ever being that of an empty slot. */
static inline uint64_t epoch_salt(void) {
    return (uint64_t)(unstack__module_epoch() | 0x8000) << 48;
}

/* Everything but a hit in the first slot that needs no check. */
__attribute__((noinline)) static union step find_step(struct cached_unwinder *cached, uintptr_t pc, bool is_guessed) {
    size_t index = index_of(pc);
    uint64_t key = pc ^ epoch_salt();
    union step step, first;
    int saved_errno = errno;
    bool is_first = read_slot(&slots[index], key, &first);
    step = first;
    if (!(is_first || read_slot(&slots[index ^ 1], key, &step)) || !unstack__check_ticket(cached, step.ticket)) {
        struct row row;
        cached->unwinder.find_row(&cached->unwinder, (struct frame_place){.pc = pc, .is_guessed = is_guessed}, &row);
        step = step_of(&row);
        step.ticket = cached->ticket;
        if (row.kind != ROW_NO_CODE && step.ticket != NO_TICKET) {
            if (!is_first) {
                atomic_store_explicit(&slots[index ^ 1].check, atomic_load(&slots[index].check), memory_order_relaxed);
                atomic_store_explicit(&slots[index ^ 1].step, first.word, memory_order_relaxed);
            }
            atomic_store_explicit(&slots[index].step, step.word, memory_order_relaxed);
            atomic_store_explicit(&slots[index].check, key ^ step.word, memory_order_relaxed);
        }
    }
    errno = saved_errno;
    return step;
}

static inline bool finish(struct unstack_stack *stack, size_t count, size_t certain, enum unstack_end end) {
    stack->count = count;
    stack->certain = certain < count ? certain : count;
    stack->starts_interrupted = false;
    stack->end = end;
    return true;
}

/* Gives what unstack__walk() would, or returns false if it takes more than three registers to tell. */
NOT_SANITIZED static bool walk_quickly(struct cached_unwinder *cached, const struct registers *registers, struct unstack_stack *stack) {
    uintptr_t pc = registers->r[REG_PC], sp = registers->r[REG_SP], fp = registers->r[REG_FP];
    const uintptr_t high = cached->memory.trusted_high;
    const uint64_t salt = epoch_salt();
    uintptr_t *pcs = stack->pcs;
    size_t capacity = stack->capacity, certain = SIZE_MAX;
    union step step = {0};
    for (size_t count = 0;; count++) {
        const union step before = step;
        if (__builtin_expect(!read_slot(&slots[index_of(pc)], pc ^ salt, &step) || (step.ticket && step.ticket != before.ticket), 0))
            step = find_step(cached, pc, before.flags & IS_GUESS);
        if (step.flags & (IS_NO_CODE | NEEDS_ALL_REGISTERS))
            return (step.flags & IS_NO_CODE) && (before.flags & IS_GUESS) && finish(stack, count - 1, certain, UNSTACK_END_NO_TABLE);
        if (count > capacity)
            return finish(stack, capacity, certain, UNSTACK_END_FULL);
        if (count)
            pcs[count - 1] = plain_pc(pc);
        if (step.flags & IS_OUTERMOST)
            return finish(stack, count, certain, UNSTACK_END_OUTERMOST);
        uintptr_t cfa = (step.flags & FROM_FP ? fp : sp) + step.cfa_words * sizeof sp;
        uintptr_t return_at = cfa - step.return_words * sizeof sp, fp_at = cfa - step.fp_words * sizeof sp;
        if (step.flags & IS_GUESS) {
            certain = certain < count ? certain : count;
            if (fp % sizeof sp || fp - sp >= LARGEST_GUESSED_FRAME || cfa > high)
                return finish(stack, count, certain, UNSTACK_END_NO_TABLE);
        }
        if (cfa > high || cfa < sp || cfa % sizeof sp || return_at < sp || fp_at < sp)
            return false;
        pc = *(const uintptr_t *)pointer_to(return_at);
        pc = plain_pc(pc) | (pc & 1);
        fp = step.fp_words ? *(const uintptr_t *)pointer_to(fp_at) : fp;
        sp = cfa;
        if (plain_pc(pc) == 0)
            return finish(stack, count, certain, step.flags & IS_GUESS ? UNSTACK_END_NO_TABLE : UNSTACK_END_OUTERMOST);
    }
}

void unstack__walk_own(struct registers *registers, struct unstack_stack *stack) {
    struct cached_unwinder cached;
    uintptr_t sp = registers->r[REG_SP], high = unstack__stack_end(sp);
    unstack__cached_unwinder_init(&cached, sp, high);
    if (high > sp && walk_quickly(&cached, registers, stack))
        return;
    int saved_errno = errno;
    unstack__walk(&cached.unwinder, registers, false, stack);
    errno = saved_errno;
}

void unstack__walk_context(const void *ucontext, bool is_own_thread, struct unstack_stack *stack) {
    struct cached_unwinder cached;
    struct registers registers;
    int saved_errno = errno;
    unstack__registers_of_context(ucontext, &registers);
    uintptr_t sp = registers.r[REG_SP];
    unstack__cached_unwinder_init(&cached, sp, is_own_thread ? unstack__stack_end(sp) : sp);
    unstack__walk(&cached.unwinder, &registers, true, stack);
    errno = saved_errno;
}
