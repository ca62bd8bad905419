/*
 * .ARM.exidx and .ARM.extab (Exception Handling ABI for the Arm Architecture, sections 6 and 10). Their instructions
 * undo a prologue. Run with the stack pointer kept as "register plus offset", they give a row like any other.
 */
#include "unwind/unwind.h"

enum { ARM_SP = 13, ARM_LR = 14, ARM_PC = 15 };
enum { ENTRY_BYTES = 8, CANNOT_UNWIND = 1, FINISH = 0xb0 };
#define IS_COMPACT UINT32_C(0x80000000)

/* Instructions are packed into words, from the top byte down. */
struct instructions {
    struct cursor words;
    uint32_t word;
    unsigned bytes_left; /* in `word` */
    bool has_failed;
};

static uintptr_t from_place(uintptr_t place, uint32_t word) {
    return place + (uintptr_t)(intptr_t)((int32_t)(word << 1) >> 1);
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
    uintptr_t place = cursor.at;
    struct instructions code = {.word = cursor_u32(&cursor), .bytes_left = 3};
    if (!(code.word & IS_COMPACT)) {
        cursor.at = from_place(place, code.word);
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
static void pop_registers(struct row *row, unsigned mask) {
    for (unsigned reg = 0; reg < REG_COUNT; reg++) {
        if ((uint64_t)mask >> reg & 1) {
            row->rules[reg] = RULE_AT_OFFSET;
            row->values[reg] = row->cfa_value;
            row->cfa_value += 4;
        }
    }
}

static bool change_base(struct row *row, unsigned reg) {
    for (unsigned i = 0; i < REG_COUNT; i++)
        if (row->rules[i] != RULE_SAME)
            return false;
    row->cfa_register = (uint8_t)reg;
    row->cfa_value = 0;
    return reg != ARM_SP && reg != ARM_PC && reg < REG_COUNT;
}

static intptr_t read_large_step(struct instructions *code) {
    uint32_t words = 0;
    for (unsigned shift = 0, byte = 0x80; byte & 0x80 && shift < 21; shift += 7) {
        byte = next_byte(code);
        words |= (byte & 0x7f) << shift;
    }
    return 0x204 + (intptr_t)words * 4;
}

/* How many bytes an instruction that pops floating-point or coprocessor registers takes off the stack, or 0. */
static intptr_t size_of_other_pop(struct instructions *code, unsigned opcode) {
    bool has_range = opcode == 0xb3 || opcode == 0xc6 || opcode == 0xc8 || opcode == 0xc9;
    if (opcode == 0xc7)
        return (intptr_t)4 * __builtin_popcount(next_byte(code));
    if (!has_range && !(opcode >= 0xb8 && opcode <= 0xc5) && !(opcode >= 0xd0 && opcode <= 0xd7))
        return 0;
    intptr_t count = (intptr_t)(has_range ? next_byte(code) & 0xf : opcode & 7) + 1;
    /* FSTMFDX stores one word more than VPUSH. */
    return 8 * count + (opcode < 0xc0 ? 4 : 0);
}

static bool run_instruction(struct instructions *code, unsigned opcode, struct row *row) {
    if (opcode < 0x80) {
        row->cfa_value += (intptr_t)((opcode & 0x3f) * 4 + 4) * (opcode & 0x40 ? -1 : 1);
    } else if (opcode < 0x90) {
        unsigned mask = ((opcode & 0xf) << 8 | next_byte(code)) << 4;
        pop_registers(row, mask);
        return mask != 0;
    } else if (opcode < 0xa0) {
        return change_base(row, opcode & 0xf);
    } else if (opcode < FINISH) {
        pop_registers(row, ((2u << (opcode & 7)) - 1) << 4 | (opcode & 8 ? 1u << ARM_LR : 0));
    } else if (opcode == 0xb1) {
        unsigned mask = next_byte(code);
        pop_registers(row, mask);
        return mask && mask < 0x10;
    } else {
        intptr_t size = opcode == 0xb2 ? read_large_step(code) : size_of_other_pop(code, opcode);
        row->cfa_value += size;
        return size != 0;
    }
    return true;
}

static bool run(struct instructions code, struct row *row) {
    *row = (struct row){.cfa_register = ARM_SP};
    for (unsigned opcode; !code.has_failed && has_more(&code) && (opcode = next_byte(&code)) != FINISH;)
        code.has_failed = !run_instruction(&code, opcode, row);
    row->return_register = ARM_LR;
    for (unsigned reg = 0; reg < REG_COUNT; reg++) {
        row->values[reg] -= row->rules[reg] == RULE_AT_OFFSET ? row->cfa_value : 0;
        if (reg == ARM_PC && row->rules[reg] == RULE_AT_OFFSET)
            row->return_register = ARM_PC;
    }
    return !code.has_failed && !code.words.failed;
}

enum row_kind unstack__exidx_row(struct memory *memory, struct unwind_table table, uintptr_t address, struct row *row) {
    struct cursor cursor = cursor_at(memory, 0);
    uintptr_t low = 0;
    for (uintptr_t high = table.size / ENTRY_BYTES; low < high && !cursor.failed;) {
        uintptr_t middle = low + (high - low) / 2, place = table.address + middle * ENTRY_BYTES;
        cursor.at = place;
        if (from_place(place, cursor_u32(&cursor)) > address)
            high = middle;
        else
            low = middle + 1;
    }
    if (cursor.failed || low == 0)
        return cursor.failed ? ROW_BAD_TABLE : ROW_GUESSED;
    cursor.at = table.address + low * ENTRY_BYTES - 4;
    struct cursor ahead = cursor;
    if (cursor_u32(&ahead) == CANNOT_UNWIND)
        return ROW_GUESSED;
    return run(find_instructions(cursor), row) ? ROW_FROM_TABLE : ROW_BAD_TABLE;
}
