/* From a method's bytecode to its ops. Whatever the file says is read once, checked, and copied. */
#include "formats/dex/instruction.h"
#include "vm/translation.h"

#include <inttypes.h>

enum { MAX_UNCHARGED_UNITS = 256 }; /* a longer method is charged on entry: see interpret.c */

void vm_reject(const struct vm_translation *translation, uint32_t pc, const char *why) {
    vm_malformed(translation->vm, "%s at +%u: %s", vm_shown_method(translation->vm, translation->method),
                 pc * DEX_UNIT_BYTES, why);
}

void *vm_method_scratch(const struct vm_translation *translation, uint64_t count, size_t size) {
    translation->vm->scratch_bytes += count * size;
    if (translation->vm->scratch_bytes > MAX_VM_VERIFIER_BYTES)
        vm_stop(translation->vm, UNSTACK_LIMIT, "verifying %s takes more than the limit of %" PRIu64 " MiB",
                vm_shown_method(translation->vm, translation->method), MAX_VM_VERIFIER_BYTES >> 20);
    vm_charge(translation->vm, count * size / sizeof(uint64_t));
    void *memory = arena_alloc(&translation->vm->scratch, (size_t)count + 1, size);
    vm_require_memory(translation->vm, memory);
    return memory;
}

/* Runs of opcodes, up to the next row, that become one code or a run of codes. */
static const struct opcode_run {
    uint8_t first, code;
    bool counts_up;
} translations[] = {
    {DALVIK_NOP, OP_NOP, false},
    {DALVIK_MOVE, OP_MOVE, false},
    {DALVIK_MOVE_WIDE, OP_MOVE_WIDE, false},
    {DALVIK_MOVE_OBJECT, OP_MOVE, false},
    {DALVIK_MOVE_EXCEPTION, OP_MOVE_EXCEPTION, true},
    {DALVIK_RETURN_OBJECT, OP_RETURN, false},
    {DALVIK_CONST, OP_CONST, false},
    {DALVIK_CONST_WIDE, OP_CONST_WIDE, false},
    {DALVIK_CONST_STRING, OP_LINK, false},
    {DALVIK_MONITOR_ENTER, OP_MONITOR_ENTER, true},
    {DALVIK_CHECK_CAST, OP_LINK, false},
    {DALVIK_ARRAY_LENGTH, OP_ARRAY_LENGTH, false},
    {DALVIK_NEW_INSTANCE, OP_LINK, false},
    {DALVIK_FILL_ARRAY_DATA, OP_FILL_ARRAY, true},
    {DALVIK_GOTO, OP_GOTO, false},
    {DALVIK_PACKED_SWITCH, OP_PACKED_SWITCH, true},
    {DALVIK_CMPL_FLOAT, OP_CMPL_FLOAT, true},
    {DALVIK_AGET, OP_AGET, true},
    {DALVIK_IGET, OP_LINK, false},
    {DALVIK_NEG_INT, OP_NEG_INT, true},
    {DALVIK_ADD_INT_2ADDR, OP_ADD_INT, true},
    {DALVIK_ADD_INT_LIT16, OP_ADD_LITERAL, true},
    {DALVIK_ADD_INT_LIT8, OP_ADD_LITERAL, true},
    {DALVIK_INVOKE_POLYMORPHIC, OP_REFUSED, false},
};

static uint8_t code_of(unsigned opcode) {
    const struct opcode_run *row = translations + COUNT_OF(translations) - 1;
    while (row->first > opcode)
        row--;
    return (uint8_t)(row->code + (row->counts_up ? opcode - row->first : 0));
}

static struct dex_instruction decode(const struct vm_translation *translation, int64_t pc) {
    struct dex_instruction instruction;
    struct unstack_error ignored;
    if (pc < 0 || pc >= dex_code_units(&translation->method->code) ||
        !dex_decode(&translation->method->code, (uint32_t)pc, &instruction, &ignored))
        vm_reject(translation, (uint32_t)pc, "an instruction or its data does not lie within the method");
    return instruction;
}

static struct dex_instruction decode_data(const struct vm_translation *translation, const struct vm_op *op,
                                          unsigned opcode) {
    struct dex_instruction data = decode(translation, (int64_t)op->pc + op->literal);
    if (data.opcode != opcode)
        vm_reject(translation, op->pc, "its data is of another kind");
    return data;
}

static void add_site(const struct vm_translation *translation, struct vm_op *op,
                     const struct dex_instruction *instruction) {
    struct vm *vm = translation->vm;
    const struct vm_method *method = translation->method;
    struct vm_site *site = vm_permanent(vm, 1, sizeof *site + instruction->register_count * sizeof(uint16_t));
    site->count = instruction->register_count;
    for (uint32_t i = 0; i < site->count; i++) {
        uint32_t number = instruction->is_range ? instruction->registers[0] + i : instruction->registers[i];
        if (number >= method->code.registers)
            vm_reject(translation, op->pc, "a register is out of range");
        site->arguments[i] = (uint16_t)number;
    }
    if (instruction->is_range && op->code != OP_REFUSED)
        op->opcode =
            (uint8_t)(op->opcode - (dex_is_invoke(op->opcode) ? DALVIK_INVOKE_RANGE - DALVIK_INVOKE_VIRTUAL : 1));
    if (dex_is_invoke(op->opcode) && op->code != OP_REFUSED)
        site->symbol = vm_symbol_at(vm, method->class->dex, DEX_METHODS, (uint32_t)op->literal, NULL);
    op->site = site;
    op->a = method->code.registers;
    op->b = (uint16_t)method->frame_size;
    op->c = instruction->registers[0];
}

static struct vm_op *add_op(struct vm_translation *translation, uint8_t code, uint32_t pc) {
    translation->ops[translation->count] = (struct vm_op){.code = code, .pc = pc};
    return &translation->ops[translation->count++];
}

static void add_instruction(struct vm_translation *translation, const struct dex_instruction *instruction) {
    unsigned opcode = instruction->opcode;
    bool is_return = opcode >= DALVIK_RETURN_VOID && opcode <= DALVIK_RETURN_OBJECT;
    translation->op_at[instruction->pc] = translation->count + 1;
    if (is_return && translation->vm->options.listeners)
        add_op(translation, OP_HEAR_EXIT, instruction->pc);
    struct vm_op *op = add_op(translation, code_of(opcode), instruction->pc);
    bool has_two_addresses = opcode >= DALVIK_ADD_INT_2ADDR && opcode < DALVIK_ADD_INT_LIT16;
    op->opcode = (uint8_t)opcode;
    op->a = instruction->registers[0];
    op->b = instruction->registers[has_two_addresses ? 0 : 1];
    op->c = instruction->registers[has_two_addresses ? 1 : 2];
    op->literal = (int32_t)instruction->value;
    if (is_return)
        op->literal = (int32_t)(translation->count + translation->method->frame_size / REGISTERS_PER_STEP) -
                      (int32_t)translation->method->entry_charge;
    if (op->code == OP_CONST_WIDE)
        op->wide = (uint64_t)instruction->value;
    else if (dex_opcodes[opcode].index_kind == DEX_INDEX_FIELD)
        op->c = (uint16_t)instruction->value;
    else if (dex_format_has_arguments(dex_opcodes[opcode].format))
        add_site(translation, op, instruction);
}

static void take_result(struct vm_translation *translation, const struct dex_instruction *move, unsigned previous) {
    if (!dex_format_has_arguments(dex_opcodes[previous].format))
        vm_reject(translation, move->pc, "move-result follows no call");
    translation->ops[translation->count - 1].a = move->registers[0];
    translation->fused_result[translation->count - 1] = (uint8_t)move->opcode;
}

/* Payloads and the end of the method become an op that the verifier rejects if it is reachable. */
static void add_instructions(struct vm_translation *translation) {
    uint32_t units = dex_code_units(&translation->method->code);
    unsigned previous = DALVIK_NOP;
    if (translation->vm->options.listeners)
        add_op(translation, OP_HEAR_ENTRY, 0);
    if (translation->method->entry_charge)
        add_op(translation, OP_CHARGE_ENTRY, 0)->literal = (int32_t)translation->method->entry_charge;
    for (uint32_t pc = 0; pc < units;) {
        struct dex_instruction instruction = decode(translation, pc);
        if (dex_is_payload(instruction.opcode))
            add_op(translation, OP_REFUSED, pc);
        else if (!dex_opcodes[instruction.opcode].name)
            vm_reject(translation, pc, "the opcode is not in use");
        else if (instruction.opcode >= DALVIK_MOVE_RESULT && instruction.opcode <= DALVIK_MOVE_RESULT_OBJECT)
            take_result(translation, &instruction, previous);
        else
            add_instruction(translation, &instruction);
        previous = instruction.opcode;
        pc += instruction.units;
    }
    add_op(translation, OP_REFUSED, units);
}

static uint32_t target_at(const struct vm_translation *translation, uint32_t from, int64_t pc) {
    if (pc < 0 || pc >= dex_code_units(&translation->method->code) || !translation->op_at[pc])
        vm_reject(translation, from, "a jump leads to no instruction");
    translation->starts_block[translation->op_at[pc] - 1] = true;
    return translation->op_at[pc] - 1;
}

static int32_t jump_from(const struct vm_translation *translation, const struct vm_op *op, int32_t units) {
    return (int32_t)(translation->ops + target_at(translation, op->pc, (int64_t)op->pc + units) - op);
}

static void add_cases(const struct vm_translation *translation, struct vm_op *op) {
    bool is_packed = op->code == OP_PACKED_SWITCH;
    struct dex_instruction data =
        decode_data(translation, op, is_packed ? DEX_OP_PACKED_SWITCH_DATA : DEX_OP_SPARSE_SWITCH_DATA);
    struct vm_switch *table =
        vm_permanent(translation->vm, 1, sizeof *table + data.payload.count * sizeof *table->cases);
    table->count = data.payload.count;
    for (uint32_t i = 0; i < table->count; i++) {
        struct dex_case found = dex_switch_case(&data, i);
        if (i > 0 && found.key <= table->cases[i - 1].key)
            vm_reject(translation, op->pc, "the cases are out of order");
        table->cases[i] = (struct vm_case){found.key, jump_from(translation, op, found.branch)};
    }
    op->literal = table->count ? table->cases[0].key : 0;
    op->cases = table;
}

static void add_array_data(const struct vm_translation *translation, struct vm_op *op) {
    struct dex_instruction found = decode_data(translation, op, DEX_OP_ARRAY_DATA);
    struct vm_array_data *data = vm_permanent(translation->vm, 1, sizeof *data + found.payload.data.size);
    data->count = found.payload.count;
    data->element_bytes = found.payload.element_bytes;
    memcpy(data->bytes, found.payload.data.data, found.payload.data.size);
    op->data = data;
}

static void resolve_jumps(const struct vm_translation *translation) {
    for (struct vm_op *op = translation->ops; op < translation->ops + translation->count; op++) {
        if (op->code == OP_GOTO || (op->code >= OP_IF_EQ && op->code <= OP_IF_LEZ))
            op->literal = jump_from(translation, op, op->literal);
        else if (op->code == OP_PACKED_SWITCH || op->code == OP_SPARSE_SWITCH)
            add_cases(translation, op);
        else if (op->code == OP_FILL_ARRAY)
            add_array_data(translation, op);
    }
}

static void add_handlers(const struct vm_translation *translation) {
    struct vm_method *method = translation->method;
    for (uint16_t i = 0; i < method->code.try_count; i++) {
        struct dex_try block = dex_try_block(&method->code, i);
        for (struct dex_handler found; dex_next_handler(&block, &found);) {
            struct vm_handler handler = {block.start, block.start + block.units, found.type,
                                         target_at(translation, block.start, found.pc), NULL};
            VM_PUSH(translation->vm, &method->handlers, handler);
        }
        vm_require(translation->vm, dex_try_check(&block, vm_error(translation->vm)));
    }
}

static void require_body(struct vm *vm, const struct vm_method *method) {
    if (method->class->declaration)
        vm_stop_missing(vm, method->class, method->symbol);
    if (method->flags & VM_ABSTRACT)
        vm_throw_new(vm, "java.lang.AbstractMethodError", "abstract method %s.%s", method->class->name,
                     method->symbol->text.data);
    if (method->flags & VM_NATIVE) {
        buffer_printf(&vm->outcome->lacking, "%s.%s", method->class->name, method->symbol->text.data);
        vm_stop(vm, UNSTACK_UNSUPPORTED, "the method %s is native, and no native library is ever loaded",
                vm_shown_method(vm, method));
    }
}

static void read_header(const struct vm_translation *translation) {
    struct vm_method *method = translation->method;
    const struct dex_code *code = &method->code;
    vm_require(translation->vm,
               dex_code(method->class->dex, method->code_offset, &method->code, vm_error(translation->vm)));
    if (!code->instructions.size)
        vm_reject(translation, 0, "it has no code");
    if (code->ins != method->argument_registers || code->ins > code->registers ||
        code->registers > UINT16_MAX - SPARE_REGISTERS)
        vm_reject(translation, 0, "its registers do not fit its parameters");
    method->frame_size = (uint32_t)code->registers + SPARE_REGISTERS;
    method->first_argument = (uint32_t)(code->registers - code->ins);
}

void vm_translate(struct vm *vm, struct vm_method *method) {
    struct vm_translation translation = {.vm = vm, .method = method};
    require_body(vm, method);
    read_header(&translation);
    uint64_t units = dex_code_units(&method->code), max_ops = (vm->options.listeners ? 2 : 1) * units + 3;
    translation.ops = vm_method_scratch(&translation, max_ops, sizeof *translation.ops);
    translation.fused_result = vm_method_scratch(&translation, max_ops, sizeof *translation.fused_result);
    translation.starts_block = vm_method_scratch(&translation, max_ops, sizeof *translation.starts_block);
    translation.op_at = vm_method_scratch(&translation, units, sizeof *translation.op_at);
    method->entry_charge = units > MAX_UNCHARGED_UNITS ? (uint32_t)max_ops : 0;
    add_instructions(&translation);
    resolve_jumps(&translation);
    add_handlers(&translation);
    vm_verify(&translation);
    method->ops = memcpy(vm_permanent(vm, translation.count, sizeof *translation.ops), translation.ops,
                         translation.count * sizeof *translation.ops);
    arena_free(&vm->scratch);
    vm->scratch_bytes = 0;
}
