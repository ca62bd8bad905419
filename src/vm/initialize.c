/* Class initialisation, in the order of the Java language: constants, supertypes, and then <clinit>. */
#include "formats/dex/constants.h"
#include "vm/machine.h"

static bool fits(enum dex_value_kind value, char field) {
    if (value == DEX_VALUE_STRING || value == DEX_VALUE_TYPE || value == DEX_VALUE_NULL)
        return is_reference_kind(field);
    if (value == DEX_VALUE_LONG || value == DEX_VALUE_DOUBLE)
        return is_wide_kind(field);
    bool is_number = value <= DEX_VALUE_FLOAT || value == DEX_VALUE_BOOLEAN;
    return is_number && !is_reference_kind(field) && !is_wide_kind(field);
}

static union vm_value constant_of(struct vm *vm, const struct dex *dex, struct dex_value value) {
    switch (value.kind) {
    case DEX_VALUE_STRING:
        return vm_ref(vm_string_constant(vm, dex, (uint32_t)value.bits));
    case DEX_VALUE_TYPE:
        return vm_ref(vm_class_mirror(vm, vm_class_at(vm, dex, (uint32_t)value.bits)));
    case DEX_VALUE_NULL:
        return vm_ref(NULL);
    default:
        return vm_long((int64_t)value.bits);
    }
}

static void set_constants(struct vm *vm, const struct vm_class *class) {
    struct dex_values values = dex_values_at(class->dex, class->definition.static_values_offset);
    struct dex_value value;
    for (size_t i = 0; i < class->statics.count && dex_next_value(&values, &value); i++) {
        struct vm_field *field = class->statics.items[i];
        if (!fits(value.kind, field->kind))
            vm_malformed(vm, "%s.%s starts with a value of another type", class->name, field->symbol->name.data);
        set_value(field->registers, field->kind, constant_of(vm, class->dex, value));
    }
    vm_require(vm, dex_values_check(&values, vm_error(vm)));
}

static void initialize_supertypes(struct vm *vm, void *context) {
    struct vm_class *class = context;
    if (class->dex)
        set_constants(vm, class);
    if (class->flags & VM_INTERFACE || !class->super)
        return;
    vm_initialize(vm, class->super);
    for (size_t i = class->super->interfaces.count; i < class->interfaces.count; i++) {
        struct vm_class *interface = class->interfaces.items[i];
        if (interface->origin == ORIGIN_APP)
            vm_load_methods(vm, interface);
        if (interface->has_defaults)
            vm_initialize(vm, interface);
    }
}

static void run_initializer(struct vm *vm, void *class) {
    struct vm_method *method = vm_declared_method(vm, class, vm_literal_selector(vm, "<clinit>()V")->symbol, true);
    if (method && !(method->flags & VM_STATIC))
        vm_malformed(vm, "the initialiser of %s is not static", method->class->name);
    if (method)
        vm_call(vm, method, NULL);
}

static _Noreturn void throw_caused(struct vm *vm, const char *class_name, const char *message,
                                   struct vm_throwable *cause) {
    struct vm_throwable *throwable = vm_new_throwable(vm, class_name, slice_of(message));
    throwable->cause = cause;
    throwable->has_cause = true;
    vm_throw(vm, throwable);
}

void vm_initialize(struct vm *vm, struct vm_class *class) {
    if (class->state == CLASS_FAILED)
        throw_caused(vm, "java.lang.NoClassDefFoundError", class->name, class->failure);
    if (class->state != CLASS_LOADED)
        return;
    class->state = CLASS_INITIALIZING;
    struct vm_throwable *thrown = vm_try(vm, initialize_supertypes, class);
    if (!thrown)
        thrown = vm_try(vm, run_initializer, class);
    class->state = thrown ? CLASS_FAILED : CLASS_READY;
    if (!thrown)
        return;
    class->failure = vm_pin(vm, thrown);
    if (vm_is_instance(vm, thrown, "java.lang.Error"))
        vm_throw(vm, thrown);
    throw_caused(vm, "java.lang.ExceptionInInitializerError", NULL, thrown);
}
