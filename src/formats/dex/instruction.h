/* One instruction, taken apart. Its registers, indexes and branches are as the file has them: none is checked. */
#ifndef FORMATS_DEX_INSTRUCTION_H
#define FORMATS_DEX_INSTRUCTION_H

#include "formats/dex/code.h"
#include "formats/dex/opcodes.h"

enum { DEX_LISTED_REGISTERS = 5 };

/* What follows the registers. */
enum dex_operand { DEX_OPERAND_NONE, DEX_OPERAND_LITERAL, DEX_OPERAND_BRANCH, DEX_OPERAND_INDEX };

struct dex_instruction {
    uint32_t pc, units;
    uint16_t opcode; /* an index of dex_opcodes */
    uint8_t register_count;
    bool is_range; /* the registers count up from the first, which alone is listed */
    uint16_t registers[DEX_LISTED_REGISTERS];
    enum dex_operand operand;
    int64_t value;  /* a literal, extended and shifted; a branch, in units from `pc`; or an index */
    uint32_t proto; /* of invoke-polymorphic, else DEX_NO_INDEX */
    struct {
        uint32_t count; /* of cases or elements */
        uint16_t element_bytes;
        struct slice data;
    } payload;
};

/* `pc` is taken for an instruction's start. On success the instruction lies within the code, and `units` is not 0. */
bool dex_decode(const struct dex_code *code, uint32_t pc, struct dex_instruction *instruction,
                struct unstack_error *error);

struct dex_case {
    int32_t key;
    int32_t branch; /* in units from the switch instruction, not from its data */
};

/* `index` is below data->payload.count. Elements are sign-extended. */
struct dex_case dex_switch_case(const struct dex_instruction *data, uint32_t index);
int64_t dex_array_element(const struct dex_instruction *data, uint32_t index);

/* The low `bits` of a value, 1 to 64, as a signed number. */
static inline int64_t dex_sign_extend(uint64_t value, unsigned bits) {
    uint64_t sign = (uint64_t)1 << (bits - 1) % 64;
    return (int64_t)(((value & (sign - 1 + sign)) ^ sign) - sign);
}

#endif
