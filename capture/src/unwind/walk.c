/* Applies rows, frame after frame. */
#include "unwind/unwind.h"

static bool find_value(struct memory *memory, const struct row *row, unsigned reg, const struct registers *callee,
                       uintptr_t cfa, uintptr_t *value) {
    uintptr_t operand = (uintptr_t)row->values[reg], address;
    switch (row->rules[reg]) {
    case RULE_AT_OFFSET:
        return memory_word(memory, cfa + operand, value);
    case RULE_IS_OFFSET:
        *value = cfa + operand;
        return true;
    case RULE_IN_REGISTER:
        *value = operand < REG_COUNT ? callee->r[operand] : 0;
        return true;
    case RULE_AT_EXPRESSION:
        return unstack__evaluate(memory, operand, callee, &cfa, &address) && memory_word(memory, address, value);
    case RULE_IS_EXPRESSION:
        return unstack__evaluate(memory, operand, callee, &cfa, value);
    case RULE_UNDEFINED:
        *value = 0;
        return true;
    default:
        return true;
    }
}

static bool apply(struct memory *memory, const struct row *row, const struct registers *callee,
                  struct registers *caller) {
    uintptr_t cfa = (uintptr_t)row->cfa_value;
    if (row->cfa_register < REG_COUNT)
        cfa += callee->r[row->cfa_register];
    else if (!unstack__evaluate(memory, cfa, callee, NULL, &cfa))
        return false;
    *caller = *callee;
    caller->r[REG_SP] = cfa;
    for (unsigned reg = 0; reg < REG_COUNT; reg++)
        if (row->rules[reg] != RULE_SAME && !find_value(memory, row, reg, callee, cfa, &caller->r[reg]))
            return false;
    caller->r[REG_PC] = caller->r[row->return_register];
    return true;
}

static bool is_plausible_guess(const struct row *row, const struct registers *callee) {
    uintptr_t base = callee->r[row->cfa_register];
    return base % WORD == 0 && base - callee->r[REG_SP] < MAX_GUESSED_FRAME;
}

static bool stop(enum unstack_end *end, enum unstack_end reason) {
    *end = reason;
    return false;
}

/* Moves `registers` to the caller, or returns false and sets `end`. */
static bool step(struct memory *memory, const struct row *row, struct frame_place place, struct registers *registers,
                 enum unstack_end *end) {
    bool is_guess = row->kind == ROW_GUESSED;
    struct registers caller;
    if (row->kind == ROW_BAD_TABLE)
        return stop(end, UNSTACK_END_BAD_TABLE);
    /* A call through a bad pointer strikes before the callee does anything. */
    if (row->kind == ROW_NO_CODE && !place.is_interrupted)
        return stop(end, UNSTACK_END_NO_CODE);
    if (row->rules[row->return_register] == RULE_UNDEFINED)
        return stop(end, UNSTACK_END_OUTERMOST);
    if ((is_guess && !is_plausible_guess(row, registers)) || !apply(memory, row, registers, &caller))
        return stop(end, is_guess ? UNSTACK_END_NO_TABLE : UNSTACK_END_UNREADABLE);
    if (plain_pc(caller.r[REG_PC]) == 0 && !row->is_signal_frame)
        return stop(end, is_guess                   ? UNSTACK_END_NO_TABLE
                         : row->kind == ROW_NO_CODE ? UNSTACK_END_NO_CODE
                                                    : UNSTACK_END_OUTERMOST);
    if (caller.r[REG_SP] == registers->r[REG_SP] && plain_pc(caller.r[REG_PC]) == plain_pc(registers->r[REG_PC]))
        return stop(end, is_guess ? UNSTACK_END_NO_TABLE : UNSTACK_END_BAD_TABLE);
    *registers = caller;
    return true;
}

void unstack__walk(struct unwinder *unwinder, struct registers *registers, bool is_interrupted,
                   struct unstack_stack *stack) {
    struct frame_place place = {.is_interrupted = is_interrupted};
    struct row row;
    bool is_listed = is_interrupted, is_certain = true, was_in_code = true;
    stack->count = stack->certain = 0;
    stack->starts_interrupted = is_interrupted;
    for (bool goes_on = true; goes_on; is_listed = true) {
        place.pc = registers->r[REG_PC];
        unwinder->find_row(unwinder, place, &row);
        if (place.is_guessed && row.kind == ROW_NO_CODE) {
            goes_on = stop(&stack->end, was_in_code ? UNSTACK_END_NO_TABLE : UNSTACK_END_NO_CODE);
        } else if (is_listed && stack->count == stack->capacity) {
            goes_on = stop(&stack->end, UNSTACK_END_FULL);
        } else {
            if (is_listed)
                stack->pcs[stack->count++] = plain_pc(place.pc);
            if (is_certain)
                stack->certain = stack->count;
            goes_on = step(unwinder->memory, &row, place, registers, &stack->end);
            /* A smashed return address also lands in no code, and what lies on the stack then is anything. */
            place =
                (struct frame_place){.is_interrupted = row.is_signal_frame, .is_guessed = row.kind != ROW_FROM_TABLE};
            was_in_code = row.kind != ROW_NO_CODE;
            is_certain &= row.kind != ROW_GUESSED;
        }
    }
}
