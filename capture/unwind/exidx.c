/*
 * .ARM.exidx and .ARM.extab (Exception Handling ABI for the Arm Architecture, sections 6 and 10). Their instructions
 * undo a prologue. Run with the stack pointer kept as "register plus offset", they give a row like any other.
 */
#include "unwind/internal.h"

enum { ENTRY_BYTES = 8, CANNOT_UNWIND = 1, FINISH = 0xb0 };
#define IS_COMPACT UINT32_C(0x80000000)

/* Instructions are packed into words, from the top byte down. */
struct instructions {
    struct cursor words;
    uint32_t word;
    unsigned bytes_left; /* in `word` */
    bool has_failed;
};

/* Resolves a signed 31-bit offset from `place`. */
static uint32_t prel31_target(unwind_word place, uint32_t word) {
    return (uint32_t)place + (uint32_t)((int32_t)(word << 1) >> 1);
}

static bool has_more(const struct instructions *code) {
    return code->bytes_left || code->words.at < code->words.end;
}

static unsigned next_byte(struct instructions *code) {
    if (code->bytes_left == 0) {
        code->word = cursor_u32(&code->words);
        code->bytes_left = 4;
    }
    return code->word >> (8 * --code->bytes_left) & 0xff;
}

/* `cursor` is at an index entry's second word. */
static struct instructions find_instructions(struct cursor cursor) {
    unwind_word place = cursor.at;
    struct instructions code = {.word = cursor_u32(&cursor), .bytes_left = 3};
    if (!(code.word & IS_COMPACT)) {
        cursor.at = prel31_target(place, code.word);
        code.word = cursor_u32(&cursor);
    }
    unsigned more_words = 0;
    if (!(code.word & IS_COMPACT)) {
        /* After the address of GCC's or Clang's personality routine. */
        code.word = cursor_u32(&cursor);
        more_words = code.word >> 24;
    } else if (code.word >> 24 & 0x7f) {
        more_words = code.word >> 16 & 0xff;
        code.bytes_left = 2;
        code.has_failed = (code.word >> 24 & 0x7f) > 2;
    }
    code.words = unstack__split(&cursor, (uint64_t)more_words * 4);
    return code;
}

/* Offsets count from the base register until the end, when the CFA is known. */
static void pop_registers(struct unwind_row *row, unsigned mask) {
    for (unsigned reg = 0; reg < UNWIND_MAX_REGISTERS; reg++) {
        if ((uint64_t)mask >> reg & 1) {
            row->rules[reg] = UNWIND_RULE_AT_OFFSET;
            row->values[reg] = row->cfa_value;
            row->cfa_value += 4;
        }
    }
}

static bool change_base(struct unwind_row *row, unsigned reg) {
    for (unsigned i = 0; i < UNWIND_MAX_REGISTERS; i++)
        if (row->rules[i] != UNWIND_RULE_SAME)
            return false;
    row->cfa_register = (uint8_t)reg;
    row->cfa_value = 0;
    return reg != UNWIND_ARM_SP && reg != UNWIND_ARM_PC && reg < UNWIND_MAX_REGISTERS;
}

static unwind_offset read_large_step(struct instructions *code) {
    uint32_t words = 0;
    for (unsigned shift = 0, byte = 0x80; byte & 0x80 && shift < 21; shift += 7) {
        byte = next_byte(code);
        words |= (byte & 0x7f) << shift;
    }
    return 0x204 + (unwind_offset)words * 4;
}

/* How many bytes an instruction that pops floating-point or coprocessor registers takes off the stack, or 0. */
static unwind_offset size_of_other_pop(struct instructions *code, unsigned opcode) {
    bool has_range = opcode == 0xb3 || opcode == 0xc6 || opcode == 0xc8 || opcode == 0xc9;
    if (opcode == 0xc7)
        return (unwind_offset)4 * __builtin_popcount(next_byte(code));
    if (!has_range && !(opcode >= 0xb8 && opcode <= 0xc5) && !(opcode >= 0xd0 && opcode <= 0xd7))
        return 0;
    unwind_offset count = (unwind_offset)(has_range ? next_byte(code) & 0xf : opcode & 7) + 1;
    /* FSTMFDX stores one word more than VPUSH. */
    return 8 * count + (opcode < 0xc0 ? 4 : 0);
}

static bool run_instruction(struct instructions *code, unsigned opcode, struct unwind_row *row) {
    if (opcode < 0x80) {
        row->cfa_value += (unwind_offset)((opcode & 0x3f) * 4 + 4) * (opcode & 0x40 ? -1 : 1);
    } else if (opcode < 0x90) {
        unsigned mask = ((opcode & 0xf) << 8 | next_byte(code)) << 4;
        pop_registers(row, mask);
        return mask != 0;
    } else if (opcode < 0xa0) {
        return change_base(row, opcode & 0xf);
    } else if (opcode < FINISH) {
        pop_registers(row, ((2u << (opcode & 7)) - 1) << 4 | (opcode & 8 ? 1u << UNWIND_ARM_LINK : 0));
    } else if (opcode == 0xb1) {
        unsigned mask = next_byte(code);
        pop_registers(row, mask);
        return mask && mask < 0x10;
    } else {
        unwind_offset size = opcode == 0xb2 ? read_large_step(code) : size_of_other_pop(code, opcode);
        row->cfa_value += size;
        return size != 0;
    }
    return true;
}

static bool run(struct instructions code, struct unwind_row *row) {
    *row = (struct unwind_row){.cfa_register = UNWIND_ARM_SP};
    for (unsigned opcode; !code.has_failed && has_more(&code) && (opcode = next_byte(&code)) != FINISH;)
        code.has_failed = !run_instruction(&code, opcode, row);
    row->return_register = UNWIND_ARM_LINK;
    for (unsigned reg = 0; reg < UNWIND_MAX_REGISTERS; reg++) {
        row->values[reg] -= row->rules[reg] == UNWIND_RULE_AT_OFFSET ? row->cfa_value : 0;
        if (reg == UNWIND_ARM_PC && row->rules[reg] == UNWIND_RULE_AT_OFFSET)
            row->return_register = UNWIND_ARM_PC;
    }
    return !code.has_failed && !code.words.failed;
}

enum unwind_row_kind unstack__exidx_row(struct unwind_memory *memory, struct unwind_table table, unwind_word address,
                                        struct unwind_row *row) {
    struct cursor cursor = cursor_at(memory, 0);
    unwind_word low = 0;
    for (unwind_word high = table.size / ENTRY_BYTES; low < high && !cursor.failed;) {
        unwind_word middle = low + (high - low) / 2, place = table.address + middle * ENTRY_BYTES;
        cursor.at = place;
        if (prel31_target(place, cursor_u32(&cursor)) > address)
            high = middle;
        else
            low = middle + 1;
    }
    if (cursor.failed || low == 0)
        return cursor.failed ? UNWIND_ROW_BAD_TABLE : UNWIND_ROW_GUESSED;
    cursor.at = table.address + low * ENTRY_BYTES - 4;
    struct cursor ahead = cursor;
    if (cursor_u32(&ahead) == CANNOT_UNWIND)
        return UNWIND_ROW_GUESSED;
    return run(find_instructions(cursor), row) ? UNWIND_ROW_FROM_TABLE : UNWIND_ROW_BAD_TABLE;
}
