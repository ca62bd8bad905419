#include "formats/dex/instruction.h"

/* After the opcode's byte, every format is a run of registers and then one operand, packed from the low bit up. */
static const struct layout {
    uint8_t units;
    uint8_t padding_bits;
    uint8_t register_bits[3];
    enum dex_operand operand;
    uint8_t operand_bits;
} layouts[] = {
    [DEX_10X] = {1, 0, {0}, DEX_OPERAND_NONE, 0},
    [DEX_12X] = {1, 0, {4, 4}, DEX_OPERAND_NONE, 0},
    [DEX_11N] = {1, 0, {4}, DEX_OPERAND_LITERAL, 4},
    [DEX_11X] = {1, 0, {8}, DEX_OPERAND_NONE, 0},
    [DEX_10T] = {1, 0, {0}, DEX_OPERAND_BRANCH, 8},
    [DEX_20T] = {2, 8, {0}, DEX_OPERAND_BRANCH, 16},
    [DEX_22X] = {2, 0, {8, 16}, DEX_OPERAND_NONE, 0},
    [DEX_21T] = {2, 0, {8}, DEX_OPERAND_BRANCH, 16},
    [DEX_21S] = {2, 0, {8}, DEX_OPERAND_LITERAL, 16},
    [DEX_21H] = {2, 0, {8}, DEX_OPERAND_LITERAL, 16},
    [DEX_21C] = {2, 0, {8}, DEX_OPERAND_INDEX, 16},
    [DEX_23X] = {2, 0, {8, 8, 8}, DEX_OPERAND_NONE, 0},
    [DEX_22B] = {2, 0, {8, 8}, DEX_OPERAND_LITERAL, 8},
    [DEX_22T] = {2, 0, {4, 4}, DEX_OPERAND_BRANCH, 16},
    [DEX_22S] = {2, 0, {4, 4}, DEX_OPERAND_LITERAL, 16},
    [DEX_22C] = {2, 0, {4, 4}, DEX_OPERAND_INDEX, 16},
    [DEX_30T] = {3, 8, {0}, DEX_OPERAND_BRANCH, 32},
    [DEX_32X] = {3, 8, {16, 16}, DEX_OPERAND_NONE, 0},
    [DEX_31I] = {3, 0, {8}, DEX_OPERAND_LITERAL, 32},
    [DEX_31T] = {3, 0, {8}, DEX_OPERAND_BRANCH, 32},
    [DEX_31C] = {3, 0, {8}, DEX_OPERAND_INDEX, 32},
    /* The formats of calls keep their registers on both sides of the index: see read_arguments(). */
    [DEX_35C] = {3, 8, {0}, DEX_OPERAND_INDEX, 16},
    [DEX_3RC] = {3, 8, {0}, DEX_OPERAND_INDEX, 16},
    [DEX_45CC] = {4, 8, {0}, DEX_OPERAND_INDEX, 16},
    [DEX_4RCC] = {4, 8, {0}, DEX_OPERAND_INDEX, 16},
    [DEX_51L] = {5, 0, {8}, DEX_OPERAND_LITERAL, 64},
};

static uint64_t take_bits(uint64_t *bits, unsigned count) {
    uint64_t taken = *bits & (((uint64_t)1 << count) - 1);
    *bits >>= count;
    return taken;
}

/* `high` is the first unit's high byte, and `rest` the units after it. */
static void read_operands(struct dex_instruction *instruction, const struct layout *layout, uint8_t high,
                          uint64_t rest) {
    uint64_t bits = (rest << 8 | high) >> layout->padding_bits;
    for (size_t i = 0; i < COUNT_OF(layout->register_bits) && layout->register_bits[i]; i++)
        instruction->registers[instruction->register_count++] = (uint16_t)take_bits(&bits, layout->register_bits[i]);
    instruction->operand = layout->operand;
    if (layout->operand == DEX_OPERAND_INDEX)
        instruction->value = (int64_t)take_bits(&bits, layout->operand_bits);
    else if (layout->operand != DEX_OPERAND_NONE)
        instruction->value = dex_sign_extend(layout->operand_bits == 64 ? rest : bits, layout->operand_bits);
}

static bool read_arguments(struct dex_instruction *instruction, enum dex_format format, uint8_t high, uint64_t rest) {
    uint16_t registers = (uint16_t)(rest >> 16);
    if (format == DEX_45CC || format == DEX_4RCC)
        instruction->proto = (uint16_t)(rest >> 32);
    instruction->is_range = format == DEX_3RC || format == DEX_4RCC;
    instruction->register_count = instruction->is_range ? high : high >> 4;
    if (instruction->is_range) {
        instruction->registers[0] = registers;
        return true;
    }
    uint64_t listed = registers | (high & 0xfU) << 16;
    for (size_t i = 0; i < DEX_LISTED_REGISTERS; i++)
        instruction->registers[i] = (uint16_t)take_bits(&listed, 4);
    return instruction->register_count <= DEX_LISTED_REGISTERS;
}

static void read_instruction(struct dex_instruction *instruction, uint8_t high, struct cursor *cursor) {
    enum dex_format format = dex_opcodes[instruction->opcode].format;
    uint64_t rest = cursor_uint(cursor, (size_t)(layouts[format].units - 1) * DEX_UNIT_BYTES);
    read_operands(instruction, &layouts[format], high, rest);
    if (format == DEX_21H)
        instruction->value *= (int64_t)1 << (instruction->opcode == DEX_OP_CONST_WIDE_HIGH16 ? 48 : 16);
    if (dex_format_has_arguments(format) && !read_arguments(instruction, format, high, rest))
        cursor_fail(cursor);
}

static void read_payload(struct dex_instruction *data, struct cursor *cursor) {
    uint64_t first = cursor_u16(cursor), size;
    if (data->opcode == DEX_OP_ARRAY_DATA) {
        data->payload.element_bytes = (uint16_t)first;
        data->payload.count = cursor_u32(cursor);
        size = first * data->payload.count;
        if (first != 1 && first != 2 && first != 4 && first != 8)
            cursor_fail(cursor);
    } else {
        data->payload.count = (uint32_t)first;
        size = sizeof(int32_t) * (data->opcode == DEX_OP_PACKED_SWITCH_DATA ? 1 + first : 2 * first);
    }
    data->payload.data = cursor_bytes(cursor, size + size % DEX_UNIT_BYTES);
}

bool dex_decode(const struct dex_code *code, uint32_t pc, struct dex_instruction *instruction,
                struct unstack_error *error) {
    uint64_t start = code->offset + (uint64_t)pc * DEX_UNIT_BYTES;
    struct cursor cursor = cursor_at(slice_first(code->file, code->offset + code->instructions.size), start);
    *instruction = (struct dex_instruction){.pc = pc, .opcode = cursor_u8(&cursor), .proto = DEX_NO_INDEX};
    uint8_t high = cursor_u8(&cursor);
    if (instruction->opcode == DEX_OP_NOP && high >= 1 && high <= 3) {
        instruction->opcode = (uint16_t)(DEX_OP_PACKED_SWITCH_DATA + high - 1);
        read_payload(instruction, &cursor);
    } else {
        read_instruction(instruction, high, &cursor);
    }
    instruction->units = (uint32_t)((cursor_position(&cursor) - start) / DEX_UNIT_BYTES);
    return cursor_check(&cursor, "an instruction", error);
}

static int32_t word_at(const struct dex_instruction *data, uint64_t index) {
    struct cursor cursor = cursor_at(data->payload.data, index * sizeof(int32_t));
    return (int32_t)cursor_u32(&cursor);
}

struct dex_case dex_switch_case(const struct dex_instruction *data, uint32_t index) {
    if (data->opcode == DEX_OP_PACKED_SWITCH_DATA)
        return (struct dex_case){(int32_t)((uint32_t)word_at(data, 0) + index), word_at(data, 1 + (uint64_t)index)};
    return (struct dex_case){word_at(data, index), word_at(data, (uint64_t)data->payload.count + index)};
}

int64_t dex_array_element(const struct dex_instruction *data, uint32_t index) {
    unsigned size = data->payload.element_bytes;
    struct cursor cursor = cursor_at(data->payload.data, (uint64_t)index * size);
    return dex_sign_extend(cursor_uint(&cursor, size), 8 * size);
}
