/* The instruction set of DEX 039, to which 040 and 041 add nothing. */
#ifndef FORMATS_DEX_OPCODES_H
#define FORMATS_DEX_OPCODES_H

#include <stdbool.h>

/* As the bytecode's specification names them: units, registers, and a letter for what else there is. */
enum dex_format {
    DEX_10X,
    DEX_12X,
    DEX_11N,
    DEX_11X,
    DEX_10T,
    DEX_20T,
    DEX_22X,
    DEX_21T,
    DEX_21S,
    DEX_21H,
    DEX_21C,
    DEX_23X,
    DEX_22B,
    DEX_22T,
    DEX_22S,
    DEX_22C,
    DEX_30T,
    DEX_32X,
    DEX_31I,
    DEX_31T,
    DEX_31C,
    DEX_35C,
    DEX_3RC,
    DEX_45CC,
    DEX_4RCC,
    DEX_51L,
    DEX_PAYLOAD,
};

enum dex_index_kind {
    DEX_INDEX_NONE,
    DEX_INDEX_STRING,
    DEX_INDEX_TYPE,
    DEX_INDEX_FIELD,
    DEX_INDEX_METHOD,
    DEX_INDEX_CALL_SITE,
    DEX_INDEX_METHOD_HANDLE,
    DEX_INDEX_PROTO,
};

/* Those that the reader tells apart. Data among the instructions is a nop with a high byte; it gets numbers here too.
 */
enum {
    DEX_OP_NOP = 0x00,
    DEX_OP_CONST_WIDE_HIGH16 = 0x19,
    DEX_OP_PACKED_SWITCH = 0x2b,
    DEX_OP_SPARSE_SWITCH = 0x2c,
    DEX_OP_PACKED_SWITCH_DATA = 0x100,
    DEX_OP_SPARSE_SWITCH_DATA = 0x101,
    DEX_OP_ARRAY_DATA = 0x102,
    DEX_OPCODE_COUNT = 0x103,
};

struct dex_opcode {
    const char *name; /* NULL for an unused number, which takes one unit */
    enum dex_format format;
    enum dex_index_kind index_kind;
};

extern const struct dex_opcode dex_opcodes[DEX_OPCODE_COUNT];

/* Whether its registers are a list or a range of any length, as a call's are. */
static inline bool dex_format_has_arguments(enum dex_format format) {
    return format >= DEX_35C && format <= DEX_4RCC;
}

static inline bool dex_is_invoke(unsigned opcode) {
    return dex_opcodes[opcode].index_kind == DEX_INDEX_METHOD || dex_opcodes[opcode].index_kind == DEX_INDEX_CALL_SITE;
}

static inline bool dex_is_payload(unsigned opcode) {
    return dex_opcodes[opcode].format == DEX_PAYLOAD;
}

#endif
