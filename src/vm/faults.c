/* What an instruction throws when its operands are wrong. The messages are Android's, so they match a crash log's. */
#include "base/scan.h"
#include "formats/dex/opcodes.h"
#include "vm/machine.h"

static const char null_pointer[] = "java.lang.NullPointerException";

static const char *next_type_name(struct vm *vm, struct slice *types) {
    return vm_source_name(vm, vm_class_described(vm, vm_next_type(vm, types)));
}

static _Noreturn void throw_for_call(struct vm *vm, const struct vm_op *op) {
    static const char *const kinds[INVOKE_KINDS] = {"virtual", "super", "direct", "static", "interface"};
    const struct vm_selector *selector = op->site->selector;
    struct buffer *parameters = vm_buffer(vm);
    struct slice types = slice_from(selector->symbol->type, 1);
    while (!scan_text(&types, ")"))
        buffer_printf(parameters, "%s%s", parameters->size ? ", " : "", next_type_name(vm, &types));
    vm_throw_new(vm, null_pointer, "Attempt to invoke %s method '%s %s.%s(%s)' on a null object reference",
                 kinds[op->opcode - DALVIK_INVOKE_VIRTUAL], next_type_name(vm, &types),
                 vm_source_name(vm, selector->class), selector->symbol->name.data, buffer_text(parameters));
}

static _Noreturn void throw_for_field(struct vm *vm, const struct vm_op *op) {
    struct vm_class *owner;
    const struct vm_symbol *symbol = vm_symbol_at(vm, vm->frame->method->class->dex, DEX_FIELDS, op->c, &owner);
    struct slice type = symbol->type;
    vm_throw_new(vm, null_pointer, "Attempt to %s field '%s %s.%s' on a null object reference",
                 op->opcode < DALVIK_IPUT ? "read from" : "write to", next_type_name(vm, &type),
                 vm_find_field(vm, owner, symbol)->class->name, symbol->name.data);
}

static const char *message_for_null(unsigned opcode) {
    if (opcode >= DALVIK_AGET)
        return opcode < DALVIK_APUT ? "Attempt to read from null array" : "Attempt to write to null array";
    switch (opcode) {
    case DALVIK_ARRAY_LENGTH:
        return "Attempt to get length of null array";
    case DALVIK_FILL_ARRAY_DATA:
        return "Attempt to write to null array";
    case DALVIK_THROW:
        return "throw with null exception";
    default:
        return "Attempt to do a synchronize operation on a null object";
    }
}

void vm_fault(struct vm *vm, vm_register value) {
    const struct vm_op *op = vm->frame->op;
    if (value)
        vm_malformed(vm, "%s at +%u cannot use a %s", dex_opcodes[op->opcode].name, op->pc * DEX_UNIT_BYTES,
                     holds_object(value) ? vm_source_name(vm, object_in(value)->class) : "number");
    if (op->opcode >= DALVIK_INVOKE_VIRTUAL)
        throw_for_call(vm, op);
    if (op->opcode >= DALVIK_IGET)
        throw_for_field(vm, op);
    vm_throw_new(vm, null_pointer, "%s", message_for_null(op->opcode));
}

void vm_fault_index(struct vm *vm, const struct vm_array *array, int32_t index) {
    vm_throw_new(vm, "java.lang.ArrayIndexOutOfBoundsException", "length=%d; index=%d", array->length, index);
}
