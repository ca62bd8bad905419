/* The DWARF expressions that unwind tables may hold (DWARF 5, section 2.5.1). */
#include "unwind/internal.h"

enum { OP_ADDR = 0x03, OP_DEREF = 0x06 };
enum {
    OP_CONST1U = 0x08,
    OP_CONST1S,
    OP_CONST2U,
    OP_CONST2S,
    OP_CONST4U,
    OP_CONST4S,
    OP_CONST8U,
    OP_CONST8S,
    OP_CONSTU,
    OP_CONSTS,
    OP_DUP,
    OP_DROP,
    OP_OVER,
    OP_PICK,
    OP_SWAP,
    OP_ROT,
    OP_XDEREF,
    OP_ABS,
    OP_AND,
    OP_DIV,
    OP_MINUS,
    OP_MOD,
    OP_MUL,
    OP_NEG,
    OP_NOT,
    OP_OR,
    OP_PLUS,
    OP_PLUS_UCONST,
    OP_SHL,
    OP_SHR,
    OP_SHRA,
    OP_XOR,
    OP_BRA,
    OP_EQ,
    OP_GE,
    OP_GT,
    OP_LE,
    OP_LT,
    OP_NE,
    OP_SKIP,
    OP_LIT0,
};
enum { OP_REG0 = 0x50, OP_BREG0 = 0x70, OP_REGX = 0x90, OP_BREGX = 0x92, OP_DEREF_SIZE = 0x94, OP_NOP = 0x96 };
enum { STACK_WORDS = 16, MAX_STEPS = 1000 };

struct evaluation {
    struct cursor code;
    unwind_word start;
    const struct unwind_registers *registers;
    unwind_word stack[STACK_WORDS];
    size_t depth;
};

static void push(struct evaluation *state, unwind_word value) {
    if (state->depth < STACK_WORDS)
        state->stack[state->depth++] = wrapped(state->code.memory, value);
    else
        cursor_fail(&state->code);
}

static unwind_word peek(struct evaluation *state, size_t below_top) {
    if (below_top < state->depth)
        return state->stack[state->depth - 1 - below_top];
    cursor_fail(&state->code);
    return 0;
}

static unwind_word pop(struct evaluation *state) {
    unwind_word value = peek(state, 0);
    state->depth -= state->depth > 0;
    return value;
}

static void push_register(struct evaluation *state, unwind_word reg, bool has_offset) {
    if (is_register(state->code.memory, reg))
        push(state, state->registers->r[reg] + (unwind_word)(has_offset ? unstack__read_sleb(&state->code) : 0));
    else
        cursor_fail(&state->code);
}

static void dereference(struct evaluation *state, size_t size) {
    struct cursor target = cursor_at(state->code.memory, pop(state));
    push(state, (unwind_word)unstack__read_unsigned(&target, size));
    if (target.failed)
        cursor_fail(&state->code);
}

static void branch(struct evaluation *state, bool is_taken) {
    unwind_word distance = (unwind_word)unstack__read_signed(&state->code, 2), target = state->code.at + distance;
    if (target < state->start || target > state->code.end)
        cursor_fail(&state->code);
    else if (is_taken && !state->code.failed)
        state->code.at = target;
}

/* Moves the top of the stack down, beneath the `count` values under it. */
static void sink_top(struct evaluation *state, size_t count) {
    unwind_word top = peek(state, 0);
    peek(state, count);
    for (size_t i = 1; i <= count && !state->code.failed; i++) {
        state->stack[state->depth - i] = state->stack[state->depth - i - 1];
        state->stack[state->depth - i - 1] = top;
    }
}

static bool compare(unsigned opcode, unwind_offset a, unwind_offset b) {
    bool if_less = opcode == OP_LT || opcode == OP_LE || opcode == OP_NE;
    bool if_greater = opcode == OP_GT || opcode == OP_GE || opcode == OP_NE;
    return a < b ? if_less : a > b ? if_greater : opcode == OP_EQ || opcode == OP_GE || opcode == OP_LE;
}

static unwind_word combine(struct evaluation *state, unsigned opcode, unwind_word a, unwind_word b) {
    const struct unwind_memory *memory = state->code.memory;
    unwind_word last_bit = abi_of(memory).word_size * 8u - 1;
    unwind_offset signed_a = sign_extended(memory, a), signed_b = sign_extended(memory, b);
    if (opcode >= OP_EQ && opcode <= OP_NE)
        return compare(opcode, signed_a, signed_b);
    if (opcode == OP_DIV && b)
        return signed_b == -1 ? -a : (unwind_word)(signed_a / signed_b);
    if (opcode == OP_MOD && b)
        return a % b;
    switch (opcode) {
    case OP_AND:
        return a & b;
    case OP_OR:
        return a | b;
    case OP_XOR:
        return a ^ b;
    case OP_PLUS:
        return a + b;
    case OP_MINUS:
        return a - b;
    case OP_MUL:
        return a * b;
    case OP_SHL:
        return b > last_bit ? 0 : a << b;
    case OP_SHR:
        return b > last_bit ? 0 : a >> b;
    case OP_SHRA:
        return (unwind_word)(signed_a >> (b > last_bit ? last_bit : b));
    default:
        cursor_fail(&state->code);
        return 0;
    }
}

static void run_arithmetic(struct evaluation *state, unsigned opcode) {
    unwind_word top = pop(state);
    if (opcode == OP_ABS || opcode == OP_NEG)
        push(state, opcode == OP_NEG || sign_extended(state->code.memory, top) < 0 ? -top : top);
    else if (opcode == OP_NOT)
        push(state, ~top);
    else if (opcode == OP_PLUS_UCONST)
        push(state, top + unstack__read_uleb(&state->code));
    else if (opcode != OP_DROP)
        push(state, combine(state, opcode, pop(state), top));
}

static unwind_word read_constant(struct cursor *code, unsigned opcode) {
    if (opcode == OP_CONSTU || opcode == OP_CONSTS)
        return opcode == OP_CONSTU ? unstack__read_uleb(code) : (unwind_word)unstack__read_sleb(code);
    size_t size = opcode == OP_ADDR ? abi_of(code->memory).word_size : (size_t)1 << ((opcode - OP_CONST1U) / 2);
    return (unwind_word)(opcode % 2 ? (uint64_t)unstack__read_signed(code, size) : unstack__read_unsigned(code, size));
}

static void run(struct evaluation *state, unsigned opcode) {
    if (opcode == OP_ADDR || (opcode >= OP_CONST1U && opcode <= OP_CONSTS))
        push(state, read_constant(&state->code, opcode));
    else if (opcode >= OP_LIT0 && opcode < OP_REG0)
        push(state, opcode - OP_LIT0);
    else if (opcode >= OP_REG0 && opcode < OP_REGX)
        push_register(state, (opcode - OP_REG0) % (OP_BREG0 - OP_REG0), opcode >= OP_BREG0);
    else if (opcode == OP_REGX || opcode == OP_BREGX)
        push_register(state, unstack__read_uleb(&state->code), opcode == OP_BREGX);
    else if (opcode == OP_DEREF || opcode == OP_DEREF_SIZE)
        dereference(state, opcode == OP_DEREF ? abi_of(state->code.memory).word_size : cursor_u8(&state->code));
    else if (opcode == OP_DUP || opcode == OP_OVER || opcode == OP_PICK)
        push(state, peek(state, opcode == OP_PICK ? cursor_u8(&state->code) : opcode == OP_OVER));
    else if (opcode == OP_SWAP || opcode == OP_ROT)
        sink_top(state, opcode == OP_SWAP ? 1 : 2);
    else if (opcode == OP_SKIP || opcode == OP_BRA)
        branch(state, opcode == OP_SKIP || pop(state));
    else if (opcode != OP_NOP)
        run_arithmetic(state, opcode);
}

bool unstack__evaluate(struct unwind_memory *memory, unwind_word expression, const struct unwind_registers *registers,
                       const unwind_word *cfa, unwind_word *result) {
    struct cursor block = cursor_at(memory, expression);
    struct evaluation state = {.code = unstack__split(&block, unstack__read_uleb(&block)), .registers = registers};
    state.start = state.code.at;
    if (cfa)
        push(&state, *cfa);
    for (size_t steps = 0; state.code.at < state.code.end; steps++) {
        if (steps == MAX_STEPS)
            return false;
        run(&state, cursor_u8(&state.code));
    }
    *result = peek(&state, 0);
    return !state.code.failed;
}
