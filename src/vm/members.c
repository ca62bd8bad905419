/* The fields and methods that a class itself declares, and the stubs that stand in for them. */
#include "base/scan.h"
#include "vm/machine.h"

const struct vm_symbol *vm_symbol(struct vm *vm, struct slice text) {
    struct vm_symbol *symbol = table_get(&vm->symbols, text);
    if (symbol)
        return symbol;
    symbol = VM_NEW(vm, struct vm_symbol);
    symbol->text = vm_permanent_text(vm, text);
    symbol->name = vm_permanent_text(vm, slice_before(slice_before(symbol->text, "("), ":"));
    symbol->type = slice_from(symbol->text, symbol->name.size);
    scan_text(&symbol->type, ":");
    symbol->id = (uint32_t)vm->symbols.count + 1;
    vm_require_memory(vm, table_put(&vm->symbols, symbol->text, symbol));
    return symbol;
}

const struct vm_symbol *vm_symbol_at(struct vm *vm, const struct dex *dex, enum dex_table table, uint32_t index,
                                     struct vm_class **owner) {
    struct dex_reference reference;
    vm_require(vm, dex_reference(dex, table, index, &reference, vm_error(vm)));
    if (owner)
        *owner = vm_class_at(vm, dex, reference.owner);
    vm_require(vm, dex_add_name(dex, reference.name, &vm->text, vm_error(vm)));
    size_t name_size = vm->text.size;
    buffer_add_text(&vm->text, table == DEX_FIELDS ? ":" : "");
    vm_require(vm, (table == DEX_FIELDS ? dex_add_type : dex_add_proto)(dex, reference.shape, &vm->text, vm_error(vm)));
    const struct vm_symbol *symbol = vm_symbol(vm, vm_take_text(vm));
    if (symbol->name.size != name_size || !symbol->type.size ||
        slice_starts(symbol->type, "(") != (table != DEX_FIELDS))
        vm_malformed(vm, "\"%s\" is no member's name", symbol->text.data);
    return symbol;
}

struct slice vm_next_type(struct vm *vm, struct slice *types) {
    struct slice start = *types;
    while (scan_text(types, "["))
        continue;
    size_t last = scan_peek(*types) == 'L' ? slice_find_byte(*types, ';') : 0;
    if (last == NOT_FOUND || !scan_peek(*types) || !strchr("LZBCSIFJDV", scan_peek(*types)))
        vm_malformed(vm, "\"%.*s\" starts with no type", SLICE_ARG(start));
    *types = slice_from(*types, last + 1);
    return slice_first(start, start.size - types->size);
}

static struct vm_stub *stub_for(struct vm *vm, const struct vm_class *class, const struct vm_symbol *symbol) {
    /* Of several stubs for one member, the last wins. */
    for (size_t i = vm->options.stub_count; i-- > 0;) {
        struct vm_stub *stub = &vm->options.stubs[i];
        if (slice_is(stub->class_name, class->name) && stub->member.size >= symbol->name.size &&
            slice_has_prefix(symbol->text, stub->member))
            return stub;
    }
    return NULL;
}

static union vm_value value_of_stub(struct vm *vm, struct vm_stub *stub, struct vm_class *type) {
    struct buffer *what = vm_buffer(vm);
    buffer_printf(what, "--stub %.*s.%.*s", SLICE_ARG(stub->class_name), SLICE_ARG(stub->member));
    stub->is_used = true;
    return type->kind == 'V' ? VM_VOID : vm_parse_value(vm, type, stub->value, buffer_text(what));
}

/* Fields */

static struct vm_field *add_field(struct vm *vm, struct vm_class *class, const struct vm_symbol *symbol,
                                  uint32_t flags) {
    struct vm_field *field = VM_NEW(vm, struct vm_field);
    *field = (struct vm_field){.class = class, .symbol = symbol, .flags = flags, .kind = symbol->type.data[0]};
    VM_PUSH(vm, &vm->fields, field);
    vm_require_memory(vm, id_map_put(&vm->declared_fields, id_pair(class->id, symbol->id), (uint32_t)vm->fields.count));
    return field;
}

static void add_app_field(struct vm *vm, struct vm_class *class, struct dex_member member) {
    bool is_static = member.kind == DEX_STATIC_FIELD;
    uint32_t flags = (member.access_flags & ~(uint32_t)VM_STATIC) | (is_static ? VM_STATIC : 0);
    struct vm_field *field = add_field(vm, class, vm_symbol_at(vm, class->dex, DEX_FIELDS, member.index, NULL), flags);
    if (is_static) {
        VM_PUSH(vm, &class->statics, field);
        return;
    }
    if (class->flags & VM_INTERFACE)
        vm_malformed(vm, "the interface %s has an instance field", vm_shown_class(vm, class));
    /* The limit on metadata keeps this far from overflowing. */
    field->offset = class->size;
    class->size += (uint32_t)sizeof(vm_register) * (is_wide_kind(field->kind) ? 2 : 1);
}

void vm_add_fields(struct vm *vm, struct vm_class *class) {
    if (class->declaration) {
        for (struct slice names = slice_of(class->declaration->statics); names.size;) {
            struct vm_field *field = add_field(vm, class, vm_symbol(vm, scan_word(&names)), VM_PUBLIC | VM_STATIC);
            VM_PUSH(vm, &class->statics, field);
        }
        return;
    }
    struct dex_members members = dex_members_of(class->dex, &class->definition);
    while (dex_next_member(&members) && members.current.kind <= DEX_INSTANCE_FIELD)
        add_app_field(vm, class, members.current);
    vm_require(vm, dex_members_check(&members, vm_error(vm)));
}

static struct vm_field *declared_field(struct vm *vm, struct vm_class *class, const struct vm_symbol *symbol) {
    uint32_t known = id_map_get(&vm->declared_fields, id_pair(class->id, symbol->id));
    struct vm_field *field = known ? vm->fields.items[known - 1] : NULL;
    struct vm_stub *stub = field && field->is_stub ? NULL : stub_for(vm, class, symbol);
    if (!stub)
        return field;
    union vm_value value = value_of_stub(vm, stub, vm_class_described(vm, symbol->type));
    field = add_field(vm, class, symbol, VM_PUBLIC);
    field->is_stub = true;
    set_value(field->registers, field->kind, value);
    return field;
}

struct vm_field *vm_find_field(struct vm *vm, struct vm_class *class, const struct vm_symbol *symbol) {
    struct vm_class *lacking = class;
    for (struct vm_class *ancestor = class; ancestor; ancestor = ancestor->super) {
        struct vm_field *field = declared_field(vm, ancestor, symbol);
        size_t inherited = ancestor->super ? ancestor->super->interfaces.count : 0;
        for (size_t i = ancestor->interfaces.count; !field && i-- > inherited;)
            field = declared_field(vm, ancestor->interfaces.items[i], symbol);
        if (field)
            return field;
        if (ancestor == class->unknown_super)
            lacking = ancestor;
    }
    vm_stop_missing(vm, lacking, symbol);
}

union vm_value *vm_static(struct vm *vm, const char *class_name, const char *name) {
    struct vm_class *class = vm_class(vm, class_name);
    vm_initialize(vm, class);
    for (size_t i = 0; class->declaration && i < class->statics.count; i++)
        if (slice_is(class->statics.items[i]->symbol->name, name))
            return &class->statics.items[i]->value;
    vm_unsupported(vm, "the field %s.%s", class_name, name);
}

/* Methods */

static struct vm_method *add_method(struct vm *vm, struct vm_class *class, const struct vm_symbol *symbol,
                                    uint32_t flags) {
    struct vm_method *method = VM_NEW(vm, struct vm_method);
    VM_PUSH(vm, &vm->methods, method);
    *method = (struct vm_method){.class = class, .symbol = symbol, .flags = flags};
    method->name = (struct vm_method_name){(uint32_t)vm->methods.count, class->name, symbol->name.data,
                                           symbol->type.data, class->file};
    vm_require_memory(vm, id_map_put(&vm->declared_methods, id_pair(class->id, symbol->id), method->name.id));
    class->has_defaults |= class->flags & VM_INTERFACE && !(flags & (VM_STATIC | VM_ABSTRACT));
    return method;
}

static void add_natives(struct vm *vm, struct vm_class *class, const struct vm_native *natives) {
    for (const struct vm_native *native = natives; native && native->signature; native++) {
        const struct vm_symbol *symbol = vm_symbol(vm, slice_of(native->signature));
        uint32_t flags = native->flags | VM_PUBLIC | VM_NATIVE | (slice_is(symbol->name, "<clinit>") ? VM_STATIC : 0);
        add_method(vm, class, symbol, flags)->function = native->function;
    }
}

void vm_load_methods(struct vm *vm, struct vm_class *class) {
    if (class->has_members)
        return;
    class->has_members = true;
    if (class->declaration) {
        add_natives(vm, class, class->declaration->more_methods);
        add_natives(vm, class, class->declaration->methods);
    } else if (class->dex) {
        struct dex_members members = dex_members_of(class->dex, &class->definition);
        while (dex_next_method(&members)) {
            const struct vm_symbol *symbol = vm_symbol_at(vm, class->dex, DEX_METHODS, members.current.index, NULL);
            add_method(vm, class, symbol, members.current.access_flags)->code_offset = members.current.code_offset;
        }
        vm_require(vm, dex_members_check(&members, vm_error(vm)));
    }
}

static union vm_value run_stub(struct vm *vm, const union vm_value *args) {
    (void)args;
    return value_of_stub(vm, vm->frame->method->stub, vm->frame->method->result);
}

struct vm_method *vm_declared_method(struct vm *vm, struct vm_class *class, const struct vm_symbol *symbol,
                                     bool is_static) {
    vm_load_methods(vm, class);
    vm_charge(vm, 1);
    uint32_t known = id_map_get(&vm->declared_methods, id_pair(class->id, symbol->id));
    struct vm_method *method = known ? vm->methods.items[known - 1] : NULL;
    struct vm_stub *stub = method && method->stub ? NULL : stub_for(vm, class, symbol);
    if (!stub)
        return method;
    uint32_t flags = method ? method->flags & ~(uint32_t)VM_ABSTRACT : VM_PUBLIC | (is_static ? VM_STATIC : 0);
    method = add_method(vm, class, symbol, flags | VM_NATIVE);
    method->stub = stub;
    method->function = run_stub;
    return method;
}

void vm_prepare(struct vm *vm, struct vm_method *method) {
    if (method->result)
        return;
    struct slice types = method->symbol->type;
    vm_class_list parameters = {0};
    if (!(method->flags & VM_STATIC))
        VM_PUSH(vm, &parameters, method->class);
    for (scan_text(&types, "("); !scan_text(&types, ")");) {
        struct vm_class *type = vm_class_described(vm, vm_next_type(vm, &types));
        if (type->kind == 'V')
            vm_malformed(vm, "%s has a parameter of type void", vm_shown_method(vm, method));
        VM_PUSH(vm, &parameters, type);
    }
    for (size_t i = 0; i < parameters.count; i++)
        method->argument_registers += registers_of_kind(parameters.items[i]->kind);
    method->parameters = parameters.items;
    method->parameter_count = (uint32_t)parameters.count;
    method->result = vm_class_described(vm, types);
}
