/* DWARF's call frame instructions (DWARF 5, section 6.4.2). */
#include "unwind/eh_frame.h"

enum {
    CFA_NOP,
    CFA_SET_LOC,
    CFA_ADVANCE_LOC1,
    CFA_ADVANCE_LOC2,
    CFA_ADVANCE_LOC4,
    CFA_OFFSET_EXTENDED,
    CFA_RESTORE_EXTENDED,
    CFA_UNDEFINED,
    CFA_SAME_VALUE,
    CFA_REGISTER,
    CFA_REMEMBER_STATE,
    CFA_RESTORE_STATE,
    CFA_DEF_CFA,
    CFA_DEF_CFA_REGISTER,
    CFA_DEF_CFA_OFFSET,
    CFA_DEF_CFA_EXPRESSION,
    CFA_EXPRESSION,
    CFA_OFFSET_EXTENDED_SF,
    CFA_DEF_CFA_SF,
    CFA_DEF_CFA_OFFSET_SF,
    CFA_VAL_OFFSET,
    CFA_VAL_OFFSET_SF,
    CFA_VAL_EXPRESSION,
};
enum { CFA_NEGATE_RA_STATE_WITH_PC = 0x2c, CFA_NEGATE_RA_STATE, CFA_ARGS_SIZE, CFA_NEGATIVE_OFFSET_EXTENDED };

/* These three hold their first operand in the low six bits. */
enum { CFA_ADVANCE_LOC = 0x40, CFA_OFFSET = 0x80, CFA_RESTORE = 0xc0, OPERAND_BITS = 0x3f };

/* Compilers nest one deep. Each level costs a row of a signal handler's small stack. */
enum { MAX_REMEMBERED = 3, MAX_INSTRUCTIONS = 1 << 20 };

struct program {
    const struct frame_entry *entry;
    struct cursor code;
    unwind_word location;
    struct unwind_row *row;
    struct unwind_row initial, remembered[MAX_REMEMBERED];
    size_t depth;
};

/* Vector registers have rules too, which no caller's frame depends on. */
static void set_rule(struct program *program, unwind_word reg, enum unwind_rule rule, unwind_offset value) {
    if (is_register(program->code.memory, reg)) {
        program->row->rules[reg] = (uint8_t)rule;
        program->row->values[reg] = value;
    }
}

static void restore_rule(struct program *program, unwind_word reg) {
    if (is_register(program->code.memory, reg))
        set_rule(program, reg, program->initial.rules[reg], program->initial.values[reg]);
}

static unwind_offset read_factored(struct program *program, bool is_signed) {
    unwind_word count =
        is_signed ? (unwind_word)unstack__read_sleb(&program->code) : unstack__read_uleb(&program->code);
    return (unwind_offset)(count * (unwind_word)program->entry->data_factor);
}

static unwind_offset skip_expression(struct program *program) {
    unwind_word start = program->code.at;
    unstack__split(&program->code, unstack__read_uleb(&program->code));
    return (unwind_offset)start;
}

static void run_register_instruction(struct program *program, unsigned opcode) {
    unwind_word reg = unstack__read_uleb(&program->code);
    switch (opcode) {
    case CFA_OFFSET_EXTENDED:
    case CFA_OFFSET_EXTENDED_SF:
        set_rule(program, reg, UNWIND_RULE_AT_OFFSET, read_factored(program, opcode == CFA_OFFSET_EXTENDED_SF));
        break;
    case CFA_NEGATIVE_OFFSET_EXTENDED:
        set_rule(program, reg, UNWIND_RULE_AT_OFFSET, (unwind_offset) - (unwind_word)read_factored(program, false));
        break;
    case CFA_VAL_OFFSET:
    case CFA_VAL_OFFSET_SF:
        set_rule(program, reg, UNWIND_RULE_IS_OFFSET, read_factored(program, opcode == CFA_VAL_OFFSET_SF));
        break;
    case CFA_RESTORE_EXTENDED:
        restore_rule(program, reg);
        break;
    case CFA_UNDEFINED:
    case CFA_SAME_VALUE:
        set_rule(program, reg, opcode == CFA_UNDEFINED ? UNWIND_RULE_UNDEFINED : UNWIND_RULE_SAME, 0);
        break;
    case CFA_REGISTER:
        set_rule(program, reg, UNWIND_RULE_IN_REGISTER, (unwind_offset)unstack__read_uleb(&program->code));
        break;
    case CFA_EXPRESSION:
    case CFA_VAL_EXPRESSION:
        set_rule(program, reg, opcode == CFA_EXPRESSION ? UNWIND_RULE_AT_EXPRESSION : UNWIND_RULE_IS_EXPRESSION,
                 skip_expression(program));
        break;
    case CFA_ARGS_SIZE:
        break;
    default:
        cursor_fail(&program->code);
    }
}

static void define_cfa(struct program *program, unsigned opcode) {
    struct unwind_row *row = program->row;
    if (opcode == CFA_DEF_CFA || opcode == CFA_DEF_CFA_SF || opcode == CFA_DEF_CFA_REGISTER) {
        unwind_word reg = unstack__read_uleb(&program->code);
        row->cfa_register = (uint8_t)reg;
        if (!is_register(program->code.memory, reg))
            cursor_fail(&program->code);
    }
    if (opcode == CFA_DEF_CFA || opcode == CFA_DEF_CFA_OFFSET)
        row->cfa_value = (unwind_offset)unstack__read_uleb(&program->code);
    else if (opcode != CFA_DEF_CFA_REGISTER)
        row->cfa_value = read_factored(program, true);
}

static void run_instruction(struct program *program, unsigned opcode) {
    switch (opcode) {
    case CFA_NOP:
    case CFA_NEGATE_RA_STATE: /* every return address is stripped, signed or not */
    case CFA_NEGATE_RA_STATE_WITH_PC:
        break;
    case CFA_SET_LOC:
        program->location = unstack__read_encoded(&program->code, program->entry->encoding);
        break;
    case CFA_ADVANCE_LOC1:
    case CFA_ADVANCE_LOC2:
    case CFA_ADVANCE_LOC4:
        program->location +=
            (unwind_word)unstack__read_unsigned(&program->code, (size_t)1 << (opcode - CFA_ADVANCE_LOC1)) *
            program->entry->code_factor;
        break;
    case CFA_REMEMBER_STATE:
        if (program->depth < MAX_REMEMBERED)
            program->remembered[program->depth++] = *program->row;
        else
            cursor_fail(&program->code);
        break;
    case CFA_RESTORE_STATE:
        if (program->depth > 0)
            *program->row = program->remembered[--program->depth];
        else
            cursor_fail(&program->code);
        break;
    case CFA_DEF_CFA:
    case CFA_DEF_CFA_SF:
    case CFA_DEF_CFA_REGISTER:
    case CFA_DEF_CFA_OFFSET:
    case CFA_DEF_CFA_OFFSET_SF:
        define_cfa(program, opcode);
        break;
    case CFA_DEF_CFA_EXPRESSION:
        program->row->cfa_register = UNWIND_CFA_IS_EXPRESSION;
        program->row->cfa_value = skip_expression(program);
        break;
    default:
        run_register_instruction(program, opcode);
    }
}

static bool run(struct program *program, struct cursor code, unwind_word address) {
    program->code = code;
    for (size_t count = 0; program->code.at < code.end && program->location <= address; count++) {
        unsigned opcode = cursor_u8(&program->code), operand = opcode & OPERAND_BITS;
        if (count == MAX_INSTRUCTIONS)
            return false;
        if (opcode >= CFA_RESTORE)
            restore_rule(program, operand);
        else if (opcode >= CFA_OFFSET)
            set_rule(program, operand, UNWIND_RULE_AT_OFFSET, read_factored(program, false));
        else if (opcode >= CFA_ADVANCE_LOC)
            program->location += operand * program->entry->code_factor;
        else
            run_instruction(program, opcode);
    }
    return !program->code.failed;
}

bool unstack__run_frame_program(struct frame_entry *entry, unwind_word address, struct unwind_row *row) {
    struct program program = {.entry = entry, .location = entry->start, .row = row};
    *row = (struct unwind_row){.cfa_register = abi_of(entry->program.memory).sp,
                               .return_register = entry->return_register,
                               .is_signal_frame = entry->is_signal_frame};
    if (!run(&program, entry->common_program, address))
        return false;
    program.initial = *row;
    return run(&program, entry->program, address);
}
