/*
 * The form in which the interpreter runs a method. Its registers and jumps were checked when it was made. An
 * instruction that names a class, a member or a string starts as OP_LINK, and becomes itself when it first runs.
 */
#ifndef VM_OPS_H
#define VM_OPS_H

#include <stdint.h>

/* Each group from CMPL_FLOAT on is in the order of Dalvik's opcodes, which translate.c relies on. */
/* clang-format off */
#define VM_OPS(X) \
    X(NOP) X(LINK) X(REFUSED) X(CHARGE_ENTRY) X(HEAR_ENTRY) X(HEAR_EXIT) \
    X(MOVE) X(MOVE_WIDE) X(MOVE_EXCEPTION) X(RETURN_VOID) X(RETURN) X(RETURN_WIDE) \
    X(CONST) X(CONST_WIDE) X(CONST_OBJECT) X(MONITOR_ENTER) X(MONITOR_EXIT) X(CHECK_CAST) X(INSTANCE_OF) \
    X(ARRAY_LENGTH) X(NEW_INSTANCE) X(NEW_ARRAY) X(FILLED_NEW_ARRAY) X(FILL_ARRAY) X(THROW) \
    X(GOTO) X(PACKED_SWITCH) X(SPARSE_SWITCH) \
    X(IGET) X(IGET_WIDE) X(IPUT) X(IPUT_WIDE) X(IPUT_NARROW) X(IGET_STUB) X(IPUT_STUB) \
    X(SGET) X(SGET_WIDE) X(SGET_LIBRARY) X(SPUT) X(SPUT_WIDE) X(SPUT_NARROW) \
    X(INVOKE_VIRTUAL) X(INVOKE_DIRECT) X(INVOKE_STATIC) \
    X(CMPL_FLOAT) X(CMPG_FLOAT) X(CMPL_DOUBLE) X(CMPG_DOUBLE) X(CMP_LONG) \
    X(IF_EQ) X(IF_NE) X(IF_LT) X(IF_GE) X(IF_GT) X(IF_LE) \
    X(IF_EQZ) X(IF_NEZ) X(IF_LTZ) X(IF_GEZ) X(IF_GTZ) X(IF_LEZ) \
    X(AGET) X(AGET_WIDE) X(AGET_OBJECT) X(AGET_BOOLEAN) X(AGET_BYTE) X(AGET_CHAR) X(AGET_SHORT) \
    X(APUT) X(APUT_WIDE) X(APUT_OBJECT) X(APUT_BOOLEAN) X(APUT_BYTE) X(APUT_CHAR) X(APUT_SHORT) \
    X(NEG_INT) X(NOT_INT) X(NEG_LONG) X(NOT_LONG) X(NEG_FLOAT) X(NEG_DOUBLE) \
    X(INT_TO_LONG) X(INT_TO_FLOAT) X(INT_TO_DOUBLE) X(LONG_TO_INT) X(LONG_TO_FLOAT) X(LONG_TO_DOUBLE) \
    X(FLOAT_TO_INT) X(FLOAT_TO_LONG) X(FLOAT_TO_DOUBLE) X(DOUBLE_TO_INT) X(DOUBLE_TO_LONG) X(DOUBLE_TO_FLOAT) \
    X(INT_TO_BYTE) X(INT_TO_CHAR) X(INT_TO_SHORT) \
    X(ADD_INT) X(SUB_INT) X(MUL_INT) X(DIV_INT) X(REM_INT) X(AND_INT) X(OR_INT) X(XOR_INT) \
    X(SHL_INT) X(SHR_INT) X(USHR_INT) \
    X(ADD_LONG) X(SUB_LONG) X(MUL_LONG) X(DIV_LONG) X(REM_LONG) X(AND_LONG) X(OR_LONG) X(XOR_LONG) \
    X(SHL_LONG) X(SHR_LONG) X(USHR_LONG) \
    X(ADD_FLOAT) X(SUB_FLOAT) X(MUL_FLOAT) X(DIV_FLOAT) X(REM_FLOAT) \
    X(ADD_DOUBLE) X(SUB_DOUBLE) X(MUL_DOUBLE) X(DIV_DOUBLE) X(REM_DOUBLE) \
    X(ADD_LITERAL) X(RSUB_LITERAL) X(MUL_LITERAL) X(DIV_LITERAL) X(REM_LITERAL) \
    X(AND_LITERAL) X(OR_LITERAL) X(XOR_LITERAL) X(SHL_LITERAL) X(SHR_LITERAL) X(USHR_LITERAL)
/* clang-format on */

#define VM_OP_ENUMERATOR(name) OP_##name,
enum vm_op_code { VM_OPS(VM_OP_ENUMERATOR) };

/* Dalvik's opcodes, or the first of each group of them. */
enum dalvik_opcode {
    DALVIK_NOP = 0x00,
    DALVIK_MOVE = 0x01,
    DALVIK_MOVE_WIDE = 0x04,
    DALVIK_MOVE_OBJECT = 0x07,
    DALVIK_MOVE_RESULT = 0x0a,
    DALVIK_MOVE_RESULT_OBJECT = 0x0c,
    DALVIK_MOVE_EXCEPTION = 0x0d,
    DALVIK_RETURN_VOID = 0x0e,
    DALVIK_RETURN_OBJECT = 0x11,
    DALVIK_CONST = 0x12,
    DALVIK_CONST_WIDE = 0x16,
    DALVIK_CONST_STRING = 0x1a,
    DALVIK_CONST_CLASS = 0x1c,
    DALVIK_MONITOR_ENTER = 0x1d,
    DALVIK_CHECK_CAST = 0x1f,
    DALVIK_INSTANCE_OF = 0x20,
    DALVIK_ARRAY_LENGTH = 0x21,
    DALVIK_NEW_INSTANCE = 0x22,
    DALVIK_NEW_ARRAY = 0x23,
    DALVIK_FILLED_NEW_ARRAY = 0x24,
    DALVIK_FILL_ARRAY_DATA = 0x26,
    DALVIK_THROW = 0x27,
    DALVIK_GOTO = 0x28,
    DALVIK_PACKED_SWITCH = 0x2b,
    DALVIK_SPARSE_SWITCH = 0x2c,
    DALVIK_CMPL_FLOAT = 0x2d,
    DALVIK_IF_EQ = 0x32,
    DALVIK_IF_EQZ = 0x38,
    DALVIK_AGET = 0x44,
    DALVIK_APUT = 0x4b,
    DALVIK_IGET = 0x52,
    DALVIK_IPUT = 0x59,
    DALVIK_SGET = 0x60,
    DALVIK_SPUT = 0x67,
    DALVIK_INVOKE_VIRTUAL = 0x6e,
    DALVIK_INVOKE_RANGE = 0x74,
    DALVIK_NEG_INT = 0x7b,
    DALVIK_ADD_INT = 0x90,
    DALVIK_ADD_INT_2ADDR = 0xb0,
    DALVIK_ADD_INT_LIT16 = 0xd0,
    DALVIK_ADD_INT_LIT8 = 0xd8,
    DALVIK_INVOKE_POLYMORPHIC = 0xfa,
};

/* The order within each group of field and array opcodes, and of invokes. */
enum vm_variant { VARIANT_WORD, VARIANT_WIDE, VARIANT_OBJECT, VARIANT_BOOLEAN };
enum { VARIANT_COUNT = 7 }; /* byte, char and short follow boolean */
enum vm_invoke { INVOKE_VIRTUAL, INVOKE_SUPER, INVOKE_DIRECT, INVOKE_STATIC, INVOKE_INTERFACE, INVOKE_KINDS };

struct vm_op {
    uint8_t code;   /* an enum vm_op_code */
    uint8_t opcode; /* Dalvik's, with a range form made the plain one */
    /*
     * Registers. A call takes in the move-result after it, so `a` is where its result goes, and `b` is the size of the
     * caller's frame. An instance field's instruction keeps the field's index in `c`.
     */
    uint16_t a, b, c;
    int32_t literal; /* also a jump in ops, an index until it is linked, a field's offset, or a cost in steps */
    uint32_t pc;
    union {
        uint64_t wide;
        struct vm_object *object;
        struct vm_class *class;
        struct vm_field *field;
        struct vm_site *site;
        const struct vm_switch *cases;
        const struct vm_array_data *data;
    };
};

/* A call, or a filled-new-array. */
struct vm_site {
    struct vm_class *class; /* inline cache: the receiver class that `target` is for; or the array's class */
    struct vm_method *target;
    const struct vm_symbol *symbol;
    struct vm_selector *selector;
    uint32_t count;
    uint16_t arguments[];
};

struct vm_switch {
    uint32_t count;
    struct vm_case {
        int32_t key, jump;
    } cases[];
};

struct vm_array_data {
    uint32_t count, element_bytes;
    char bytes[];
};

/* Handlers are listed in the order that they are tried. */
struct vm_handler {
    uint32_t start, end; /* dex pcs */
    uint32_t type;       /* DEX_NO_INDEX catches everything */
    uint32_t target;     /* an index of the ops */
    struct vm_class *class;
};

/* Each frame has two extra registers, which receive unused results. */
enum { SPARE_REGISTERS = 2 };

#endif
