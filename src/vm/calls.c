/* Calls between C and bytecode. Each value that crosses is checked against its descriptor's type. */
#include "vm/machine.h"

enum { MAX_NATIVE_PARAMETERS = 20 }; /* Map.of() with ten pairs */

ALWAYS_INLINE void check_type(struct vm *vm, const struct vm_method *method, const void *object,
                              struct vm_class *type) {
    if (object && !is_subtype(vm, vm_class_of(object), type))
        vm_malformed(vm, "%s meets a %s in place of a %s", vm_shown_method(vm, method),
                     vm_shown_class(vm, vm_class_of(object)), vm_shown_class(vm, type));
}

ALWAYS_INLINE void push_frame(struct vm *vm, struct vm_method *method) {
    struct vm_frame *caller = vm->frame;
    vm_register *registers = caller->registers + (caller->op ? caller->method->frame_size : 0);
    if (UNLIKELY(caller == vm->last_frame || method->frame_size > vm->registers_end - registers))
        vm_overflow_stack(vm);
    *++vm->frame = (struct vm_frame){method, registers, method->ops};
}

/* A returned reference is no longer a GC root when this returns. */
ALWAYS_INLINE union vm_value run_native(struct vm *vm, struct vm_method *method, const union vm_value *args) {
    size_t scope = vm->heap.kept.count;
    push_frame(vm, method);
    vm->steps_left -= STEPS_OF_NATIVE_CALL;
    if (UNLIKELY(vm->options.listeners))
        vm_notify_listener(vm, VM_ENTERED, method);
    union vm_value result = method->function(vm, args);
    if (UNLIKELY(vm->options.listeners))
        vm_notify_listener(vm, VM_EXITED, method);
    vm->frame--;
    if (vm->heap.kept.count > scope)
        vm_release(vm, scope);
    return result;
}

void vm_call_native_at(struct vm *vm, struct vm_method *method, const struct vm_op *op, vm_register *registers) {
    union vm_value args[MAX_NATIVE_PARAMETERS];
    const uint16_t *argument = op->site->arguments;
    /* A stub reads no argument, and may have any number. */
    uint32_t count = method->stub ? 0 : method->parameter_count;
    if (UNLIKELY(count > MAX_NATIVE_PARAMETERS))
        vm_unsupported(vm, "a native with %u parameters", count);
    for (uint32_t i = 0; i < count; i++) {
        struct vm_class *type = method->parameters[i];
        args[i] = value_in(&registers[*argument], type->kind);
        if (is_reference_kind(type->kind))
            check_type(vm, method, args[i].ref, type);
        argument += is_wide_kind(type->kind) ? 2 : 1;
    }
    set_value(&registers[op->a], method->result->kind, run_native(vm, method, args));
}

static union vm_value run_bytecode(struct vm *vm, struct vm_method *method, const union vm_value *args) {
    if (!method->ops)
        vm_translate(vm, method);
    push_frame(vm, method);
    vm_register *registers = vm->frame->registers, result[2] = {0};
    memset(registers, 0, method->frame_size * sizeof *registers);
    registers += method->first_argument;
    for (uint32_t i = 0; i < method->parameter_count; i++) {
        set_value(registers, method->parameters[i]->kind, args[i]);
        registers += registers_of_kind(method->parameters[i]->kind);
    }
    vm_interpret(vm, result);
    return value_in(result, method->result->kind);
}

static void check_c_stack(struct vm *vm) {
    uintptr_t here = (uintptr_t)__builtin_frame_address(0), start = vm->c_stack_start;
    if ((start > here ? start - here : here - start) > MAX_VM_C_STACK_BYTES)
        vm_overflow_stack(vm);
}

union vm_value vm_call(struct vm *vm, struct vm_method *method, const union vm_value *args) {
    size_t scope = vm_scope(vm);
    check_c_stack(vm);
    vm_charge(vm, STEPS_OF_NATIVE_CALL);
    vm_prepare(vm, method);
    for (uint32_t i = 0; i < method->parameter_count; i++) {
        if (!is_reference_kind(method->parameters[i]->kind))
            continue;
        vm_keep(vm, args[i].ref);
        if (method->function && !method->stub)
            check_type(vm, method, args[i].ref, method->parameters[i]);
    }
    if (!(method->flags & VM_STATIC))
        vm_not_null(vm, args[0].ref);
    else if (!method->stub)
        vm_initialize(vm, method->class);
    union vm_value result = method->function ? run_native(vm, method, args) : run_bytecode(vm, method, args);
    vm_release(vm, scope);
    if (is_reference_kind(method->result->kind))
        check_type(vm, method, vm_keep(vm, result.ref), method->result);
    return result;
}

struct vm_class *vm_parameter_type(struct vm *vm, struct vm_method *method, size_t index) {
    vm_prepare(vm, method);
    index += !(method->flags & VM_STATIC);
    return index < method->parameter_count ? method->parameters[index] : NULL;
}

struct vm_class *vm_result_type(struct vm *vm, struct vm_method *method) {
    vm_prepare(vm, method);
    return method->result;
}
