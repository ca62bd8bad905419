/* Resolving what an instruction names, when it first runs. So code that never runs may name anything. */
#include "formats/dex/opcodes.h"
#include "vm/machine.h"

static enum vm_op_code settle(struct vm_op *op, enum vm_op_code code) {
    op->code = (uint8_t)code;
    return code;
}

/* While the class's initialiser runs, the instruction stays unlinked: if that fails, each later use must throw. */
static enum vm_op_code link_when_initialized(struct vm *vm, struct vm_op *op, enum vm_op_code code,
                                             struct vm_class *class) {
    vm_initialize(vm, class);
    return class->state == CLASS_READY ? settle(op, code) : code;
}

static enum vm_op_code link_type(struct vm *vm, const struct dex *dex, struct vm_op *op) {
    if (op->opcode == DALVIK_NEW_INSTANCE) {
        if (!op->class)
            op->class = vm_class_at(vm, dex, (uint32_t)op->literal);
        vm_check_instantiable(vm, op->class);
        return link_when_initialized(vm, op, OP_NEW_INSTANCE, op->class);
    }
    struct vm_class *class = vm_class_at(vm, dex, (uint32_t)op->literal);
    if (op->opcode == DALVIK_CONST_CLASS) {
        op->object = &vm_class_mirror(vm, class)->object;
        return settle(op, OP_CONST_OBJECT);
    }
    if (op->opcode >= DALVIK_NEW_ARRAY && !class->element)
        vm_malformed(vm, "%s is no array type", vm_shown_class(vm, class));
    if (op->opcode == DALVIK_FILLED_NEW_ARRAY) {
        if (class->shape != SHAPE_REFERENCES && class->element->kind != 'I')
            vm_malformed(vm, "filled-new-array cannot make a %s", vm_shown_class(vm, class));
        op->site->class = class;
        return settle(op, OP_FILLED_NEW_ARRAY);
    }
    op->class = class;
    if (op->opcode == DALVIK_NEW_ARRAY)
        return settle(op, OP_NEW_ARRAY);
    return settle(op, op->opcode == DALVIK_CHECK_CAST ? OP_CHECK_CAST : OP_INSTANCE_OF);
}

static struct vm_field *resolve_field(struct vm *vm, const struct dex *dex, const struct vm_op *op) {
    static const char *const kinds[VARIANT_COUNT] = {"IF", "JD", "L[", "Z", "B", "C", "S"};
    struct vm_class *owner;
    const struct vm_symbol *symbol = vm_symbol_at(vm, dex, DEX_FIELDS, op->c, &owner);
    struct vm_field *field = vm_find_field(vm, owner, symbol);
    if (!field->kind || !strchr(kinds[(op->opcode - DALVIK_IGET) % VARIANT_COUNT], field->kind))
        vm_malformed(vm, "%s does not fit %s", dex_opcodes[op->opcode].name, vm_shown_member(vm, owner, symbol));
    bool is_static = field->flags & VM_STATIC;
    if (!field->is_stub && is_static != (op->opcode >= DALVIK_SGET))
        vm_throw_new(vm, "java.lang.IncompatibleClassChangeError", "%s.%s is %s", owner->name, symbol->name.data,
                     is_static ? "static" : "not static");
    return field;
}

static enum vm_op_code link_instance_field(struct vm *vm, const struct dex *dex, struct vm_op *op) {
    struct vm_field *field = resolve_field(vm, dex, op);
    bool is_put = op->opcode >= DALVIK_IPUT, is_wide = is_wide_kind(field->kind);
    if (field->is_stub) {
        op->field = field;
        return settle(op, is_put ? OP_IPUT_STUB : OP_IGET_STUB);
    }
    op->class = field->class;
    op->literal = (int32_t)field->offset;
    if (!is_put)
        return settle(op, is_wide ? OP_IGET_WIDE : OP_IGET);
    if (op->opcode - DALVIK_IPUT >= VARIANT_BOOLEAN)
        return settle(op, OP_IPUT_NARROW);
    return settle(op, is_wide ? OP_IPUT_WIDE : OP_IPUT);
}

static enum vm_op_code link_static_field(struct vm *vm, const struct dex *dex, struct vm_op *op) {
    if (!op->field)
        op->field = resolve_field(vm, dex, op);
    struct vm_field *field = op->field;
    bool is_put = op->opcode >= DALVIK_SPUT, is_wide = is_wide_kind(field->kind);
    enum vm_op_code code = is_wide ? OP_SGET_WIDE : OP_SGET;
    if (field->is_stub)
        return settle(op, is_put ? OP_NOP : code);
    if (field->class->declaration && is_put)
        vm_unsupported(vm, "writing to %s", vm_shown_member(vm, field->class, field->symbol));
    if (field->class->declaration)
        code = OP_SGET_LIBRARY;
    else if (is_put)
        code = op->opcode - DALVIK_SPUT >= VARIANT_BOOLEAN ? OP_SPUT_NARROW : is_wide ? OP_SPUT_WIDE : OP_SPUT;
    return link_when_initialized(vm, op, code, field->class);
}

/* In a class, `super` means the caller's own superclass, whichever ancestor the instruction names. */
static struct vm_class *class_to_search(const struct vm_method *caller, enum vm_invoke kind, struct vm_class *named) {
    bool is_superclass =
        named->origin == ORIGIN_MISSING ? is_subclass(caller->class, named) : !(named->flags & VM_INTERFACE);
    return kind == INVOKE_SUPER && is_superclass ? caller->class->super : named;
}

/* The verifier has matched the site's registers with the selector's descriptor, which each target shares. */
static enum vm_op_code link_call(struct vm *vm, const struct vm_method *caller, struct vm_op *op) {
    struct vm_site *site = op->site;
    enum vm_invoke kind = (enum vm_invoke)(op->opcode - DALVIK_INVOKE_VIRTUAL);
    if (!site->selector) {
        struct vm_class *owner;
        const struct vm_symbol *symbol =
            vm_symbol_at(vm, caller->class->dex, DEX_METHODS, (uint32_t)op->literal, &owner);
        if (symbol != site->symbol)
            vm_malformed(vm, "the file changed while it ran");
        site->selector = vm_selector(vm, owner, symbol);
    }
    if (kind == INVOKE_VIRTUAL || kind == INVOKE_INTERFACE)
        return settle(op, OP_INVOKE_VIRTUAL);
    if (!site->target)
        site->target = vm_resolve_method(vm, class_to_search(caller, kind, site->selector->class), site->symbol,
                                         kind == INVOKE_STATIC);
    if (kind != INVOKE_STATIC)
        return settle(op, OP_INVOKE_DIRECT);
    return site->target->stub ? settle(op, OP_INVOKE_STATIC)
                              : link_when_initialized(vm, op, OP_INVOKE_STATIC, site->target->class);
}

static enum vm_op_code link_op(struct vm *vm, const struct vm_method *method, struct vm_op *op) {
    const struct dex *dex = method->class->dex;
    if (op->opcode >= DALVIK_INVOKE_VIRTUAL)
        return link_call(vm, method, op);
    if (op->opcode >= DALVIK_IGET)
        return op->opcode >= DALVIK_SGET ? link_static_field(vm, dex, op) : link_instance_field(vm, dex, op);
    if (op->opcode >= DALVIK_CONST_CLASS)
        return link_type(vm, dex, op);
    op->object = &vm_string_constant(vm, dex, (uint32_t)op->literal)->object;
    return settle(op, OP_CONST_OBJECT);
}

enum vm_op_code vm_link(struct vm *vm, const struct vm_method *method, struct vm_op *op) {
    size_t scope = vm_scope(vm);
    vm_charge(vm, 4);
    enum vm_op_code code = link_op(vm, method, op);
    vm_release(vm, scope);
    return code;
}
