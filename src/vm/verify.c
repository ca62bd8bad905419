/*
 * Follows every path through a method, knowing of each register only whether it holds a number, half of a wide one,
 * or a reference. An object's class is checked where it is used, as the method runs, so nothing is loaded here.
 */
#include "base/scan.h"
#include "formats/dex/opcodes.h"
#include "vm/translation.h"

/* The uses that a register allows. Where paths merge, these are intersected. */
enum { AS_NUMBER = 1, AS_REFERENCE = 2, AS_LOW_HALF = 4, AS_HIGH_HALF = 8 };

struct verifier {
    const struct vm_translation *translation;
    uint32_t register_count;
    uint8_t *registers; /* before the current op */
    uint8_t **at_block; /* for each op that starts a block, once it is reached */
    uint32_t *pending, pending_count;
    bool *is_pending;
    const struct vm_op *op;
};

static _Noreturn void reject(const struct verifier *verifier, const char *why) {
    vm_reject(verifier->translation, verifier->op->pc, why);
}

static void check_range(const struct verifier *verifier, uint32_t number, char kind) {
    if (number + registers_of_kind(kind) > verifier->register_count)
        reject(verifier, "a register is out of range");
}

static void use(const struct verifier *verifier, uint32_t number, char kind) {
    check_range(verifier, number, kind);
    const uint8_t *held = &verifier->registers[number];
    if (is_wide_kind(kind) && (held[0] != AS_LOW_HALF || held[1] != AS_HIGH_HALF))
        reject(verifier, "a pair of registers holds no long or double");
    if (is_reference_kind(kind) && !(*held & AS_REFERENCE))
        reject(verifier, "a register holds no reference");
    if (!is_wide_kind(kind) && !is_reference_kind(kind) && !(*held & AS_NUMBER))
        reject(verifier, "a register holds no 32-bit number");
}

static void define(const struct verifier *verifier, uint32_t number, char kind) {
    check_range(verifier, number, kind);
    uint8_t *held = &verifier->registers[number];
    if (is_wide_kind(kind)) {
        held[0] = AS_LOW_HALF;
        held[1] = AS_HIGH_HALF;
    } else {
        *held = is_reference_kind(kind) ? AS_REFERENCE : AS_NUMBER;
    }
}

static void flow_to(struct verifier *verifier, int64_t index) {
    uint8_t **known = &verifier->at_block[index];
    bool has_changed = !*known;
    vm_charge(verifier->translation->vm, 1 + verifier->register_count / 4);
    if (!*known) {
        *known = vm_method_scratch(verifier->translation, verifier->register_count, 1);
        memcpy(*known, verifier->registers, verifier->register_count);
    }
    for (uint32_t i = 0; i < verifier->register_count; i++) {
        has_changed |= ((*known)[i] & ~verifier->registers[i]) != 0;
        (*known)[i] &= verifier->registers[i];
    }
    if (has_changed && !verifier->is_pending[index]) {
        verifier->is_pending[index] = true;
        verifier->pending[verifier->pending_count++] = (uint32_t)index;
    }
}

/*
 * Operands are four kinds: what an op writes to `a`, and what it reads from `a`, `b` and `c`. A space is none, and I
 * and J stand for float and double too.
 */
static const char *operands_of_arithmetic(unsigned code) {
    static const char *const unary[] = {"I I ", "I I ", "J J ", "J J ", "I I ", "J J ", "J I ",
                                        "I I ", "J I ", "I J ", "I J ", "J J ", "I I ", "J I ",
                                        "J I ", "I J ", "J J ", "I J ", "I I ", "I I ", "I I "};
    if (code < OP_ADD_INT)
        return unary[code - OP_NEG_INT];
    if (code >= OP_ADD_LITERAL)
        return "I I ";
    if (code >= OP_SHL_LONG && code <= OP_USHR_LONG)
        return "J JI";
    return (code >= OP_ADD_LONG && code < OP_ADD_FLOAT) || code >= OP_ADD_DOUBLE ? "J JJ" : "I II";
}

static const char *operands_of_access(unsigned opcode) {
    static const char *const groups[][VARIANT_BOOLEAN] = {
        {"I LI", "J LI", "L LI"}, {" ILI", " JLI", " LLI"}, {"I L ", "J L ", "L L "},
        {" IL ", " JL ", " LL "}, {"I   ", "J   ", "L   "}, {" I  ", " J  ", " L  "},
    };
    unsigned variant = (opcode - DALVIK_AGET) % VARIANT_COUNT;
    return groups[(opcode - DALVIK_AGET) / VARIANT_COUNT][variant < VARIANT_BOOLEAN ? variant : VARIANT_WORD];
}

static const char *operands_of(const struct vm_op *op) {
    /* Each row covers the codes up to the next row's. */
    static const struct operand_row {
        uint8_t first;
        char operands[5];
    } rows[] = {
        {DALVIK_NOP, "    "},
        {DALVIK_MOVE_WIDE, "J J "},
        {DALVIK_MOVE_EXCEPTION, "L   "},
        {DALVIK_RETURN_VOID, "    "},
        {DALVIK_CONST, "I   "},
        {DALVIK_CONST_WIDE, "J   "},
        {DALVIK_CONST_STRING, "L   "},
        {DALVIK_MONITOR_ENTER, " L  "},
        {DALVIK_INSTANCE_OF, "I L "},
        {DALVIK_NEW_INSTANCE, "L   "},
        {DALVIK_NEW_ARRAY, "L I "},
        {DALVIK_FILL_ARRAY_DATA, " L  "},
        {DALVIK_GOTO, "    "},
        {DALVIK_PACKED_SWITCH, " I  "},
        {DALVIK_CMPL_FLOAT, "I II"},
        {DALVIK_CMPL_FLOAT + 2, "I JJ"},
        {DALVIK_IF_EQ, " II "},
        {DALVIK_IF_EQZ, " I  "},
    };
    if (op->code >= OP_NEG_INT)
        return operands_of_arithmetic(op->code);
    if (op->opcode >= DALVIK_AGET && op->opcode < DALVIK_INVOKE_VIRTUAL)
        return operands_of_access(op->opcode);
    const struct operand_row *row = rows + COUNT_OF(rows) - 1;
    while (row->first > op->opcode)
        row--;
    return row->operands;
}

static void check_operands(const struct verifier *verifier, const struct vm_op *op) {
    const char *kinds = operands_of(op);
    const uint16_t read[] = {op->a, op->b, op->c};
    for (size_t i = 0; i < COUNT_OF(read); i++)
        if (kinds[i + 1] != ' ')
            use(verifier, read[i], kinds[i + 1]);
    if (kinds[0] != ' ')
        define(verifier, op->a, kinds[0]);
    if (op->code == OP_CONST && op->literal == 0)
        verifier->registers[op->a] = AS_NUMBER | AS_REFERENCE; /* a zero is null too */
}

/* As on Android, a register with conflicting types may still be copied. */
static void check_move(const struct verifier *verifier, const struct vm_op *op) {
    check_range(verifier, op->a > op->b ? op->a : op->b, 'I');
    if (verifier->registers[op->b])
        use(verifier, op->b, op->opcode >= DALVIK_MOVE_OBJECT ? 'L' : 'I');
    verifier->registers[op->a] = verifier->registers[op->b];
}

static void check_equality(const struct verifier *verifier, uint32_t left, uint32_t right) {
    check_range(verifier, left > right ? left : right, 'I');
    if (!(verifier->registers[left] & verifier->registers[right] & (AS_NUMBER | AS_REFERENCE)))
        reject(verifier, "the registers cannot be compared");
}

/* 0 for a word, 1 for a wide value and 2 for a reference: the order of the move-result and return opcodes. */
static int variant_of(char kind) {
    return kind == 'V' ? -1 : is_reference_kind(kind) ? VARIANT_OBJECT : is_wide_kind(kind);
}

static void check_return(const struct verifier *verifier, const struct vm_op *op) {
    char kind = verifier->translation->method->result->kind;
    if (op->opcode != DALVIK_RETURN_VOID + 1 + variant_of(kind))
        reject(verifier, "it returns another type than it declares");
    if (kind != 'V')
        use(verifier, op->a, kind);
}

static void use_argument(const struct verifier *verifier, const struct vm_site *site, uint32_t *used, char kind) {
    if (kind == 'V' || *used + registers_of_kind(kind) > site->count)
        reject(verifier, "the arguments do not fit the parameters");
    use(verifier, site->arguments[*used], kind);
    if (is_wide_kind(kind) && site->arguments[*used + 1] != site->arguments[*used] + 1)
        reject(verifier, "a wide argument is not in a pair of registers");
    *used += registers_of_kind(kind);
}

/* Returns the kind of the result. */
static char check_arguments(const struct verifier *verifier, const struct vm_op *op) {
    struct vm *vm = verifier->translation->vm;
    uint32_t used = 0;
    if (op->opcode == DALVIK_FILLED_NEW_ARRAY) {
        struct slice type;
        vm_require(vm, dex_type(verifier->translation->method->class->dex, (uint32_t)op->literal, &type, vm_error(vm)));
        while (used < op->site->count)
            use_argument(verifier, op->site, &used, is_reference_kind(scan_peek(slice_from(type, 1))) ? 'L' : 'I');
        return 'L';
    }
    struct slice types = slice_from(op->site->symbol->type, 1);
    vm_charge(vm, types.size);
    if (op->opcode - DALVIK_INVOKE_VIRTUAL != INVOKE_STATIC)
        use_argument(verifier, op->site, &used, 'L');
    while (!scan_text(&types, ")"))
        use_argument(verifier, op->site, &used, scan_peek(vm_next_type(vm, &types)));
    if (used != op->site->count)
        reject(verifier, "the arguments do not fit the parameters");
    return scan_peek(vm_next_type(vm, &types));
}

static void check_call(const struct verifier *verifier, const struct vm_op *op) {
    char kind = check_arguments(verifier, op);
    unsigned move = verifier->translation->fused_result[op - verifier->translation->ops];
    if (move && (int)move != DALVIK_MOVE_RESULT + variant_of(kind))
        reject(verifier, "the result is of another type than its move-result");
    if (move)
        define(verifier, op->a, kind);
}

/* Only these ops can reach a handler, and compilers rely on that. */
static bool may_throw(const struct vm_op *op) {
    static const uint8_t divisions[] = {OP_DIV_INT,  OP_REM_INT,     OP_DIV_LONG,
                                        OP_REM_LONG, OP_DIV_LITERAL, OP_REM_LITERAL};
    return (op->opcode >= DALVIK_CONST_STRING && op->opcode <= DALVIK_THROW) ||
           (op->opcode >= DALVIK_AGET && op->opcode < DALVIK_NEG_INT) || memchr(divisions, op->code, sizeof divisions);
}

static void flow_to_handlers(struct verifier *verifier, uint32_t pc) {
    const struct vm_method *method = verifier->translation->method;
    vm_charge(verifier->translation->vm, method->handlers.count);
    for (size_t i = 0; i < method->handlers.count; i++)
        if (pc >= method->handlers.items[i].start && pc < method->handlers.items[i].end)
            flow_to(verifier, method->handlers.items[i].target);
}

/* Returns whether control may go on to the next op. */
static bool follow_jumps(struct verifier *verifier, const struct vm_op *op) {
    int64_t index = op - verifier->translation->ops;
    if (op->code == OP_GOTO || (op->code >= OP_IF_EQ && op->code <= OP_IF_LEZ))
        flow_to(verifier, index + op->literal);
    if (op->code == OP_PACKED_SWITCH || op->code == OP_SPARSE_SWITCH)
        for (uint32_t i = 0; i < op->cases->count; i++)
            flow_to(verifier, index + op->cases->cases[i].jump);
    return op->code != OP_GOTO && op->code != OP_THROW;
}

static bool check_op(struct verifier *verifier, const struct vm_op *op) {
    verifier->op = op;
    vm_charge(verifier->translation->vm, STEPS_OF_LOOKUP);
    if (op->code == OP_REFUSED && op->opcode == DALVIK_NOP)
        reject(verifier, "control runs out of the instructions");
    if (op->code == OP_REFUSED)
        return false;
    if (op->opcode >= DALVIK_RETURN_VOID && op->opcode <= DALVIK_RETURN_OBJECT) {
        check_return(verifier, op);
        return false;
    }
    if (may_throw(op))
        flow_to_handlers(verifier, op->pc);
    if (dex_format_has_arguments(dex_opcodes[op->opcode].format))
        check_call(verifier, op);
    else if (op->code == OP_MOVE)
        check_move(verifier, op);
    else if (op->code == OP_IF_EQ || op->code == OP_IF_NE)
        check_equality(verifier, op->a, op->b);
    else if (op->code == OP_IF_EQZ || op->code == OP_IF_NEZ)
        check_equality(verifier, op->a, op->a);
    else
        check_operands(verifier, op);
    return follow_jumps(verifier, op);
}

static void check_block(struct verifier *verifier, uint32_t index) {
    verifier->is_pending[index] = false;
    memcpy(verifier->registers, verifier->at_block[index], verifier->register_count);
    while (check_op(verifier, &verifier->translation->ops[index++])) {
        if (verifier->translation->starts_block[index]) {
            flow_to(verifier, index);
            return;
        }
    }
}

void vm_verify(const struct vm_translation *translation) {
    const struct vm_method *method = translation->method;
    struct verifier verifier = {
        .translation = translation, .register_count = method->code.registers, .op = translation->ops};
    verifier.registers = vm_method_scratch(translation, verifier.register_count, 1);
    verifier.at_block = vm_method_scratch(translation, translation->count, sizeof *verifier.at_block);
    verifier.pending = vm_method_scratch(translation, translation->count, sizeof *verifier.pending);
    verifier.is_pending = vm_method_scratch(translation, translation->count, sizeof *verifier.is_pending);
    for (uint32_t i = 0, number = method->first_argument; i < method->parameter_count; i++) {
        define(&verifier, number, method->parameters[i]->kind);
        number += registers_of_kind(method->parameters[i]->kind);
    }
    flow_to(&verifier, 0);
    while (verifier.pending_count)
        check_block(&verifier, verifier.pending[--verifier.pending_count]);
}
