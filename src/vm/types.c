/* Subtype checks and other queries on classes. The run stops if an answer depends on a missing class. */
#include "formats/dex/nesting.h"
#include "vm/machine.h"

const char *vm_class_name(const struct vm_class *class) {
    return class->name;
}

char vm_class_kind(const struct vm_class *class) {
    return class->kind;
}

struct vm_class *vm_class_element(const struct vm_class *class) {
    return class->element;
}

bool vm_class_is_library(const struct vm_class *class) {
    return class->origin == ORIGIN_LIBRARY;
}

void vm_need_class(struct vm *vm, const struct vm_class *class) {
    if (class->origin == ORIGIN_MISSING)
        vm_stop(vm, UNSTACK_UNSUPPORTED, "the class %s is in neither the app nor the core library",
                vm_shown_class(vm, class));
}

uint32_t vm_class_flags(struct vm *vm, const struct vm_class *class) {
    vm_need_class(vm, class);
    return class->flags;
}

struct vm_class *vm_class_super(struct vm *vm, const struct vm_class *class) {
    vm_need_class(vm, class);
    return class->super;
}

bool vm_add_nested_name(struct vm *vm, const struct vm_class *class, struct buffer *out) {
    struct dex_nesting nesting;
    if (!class->dex) {
        if (!strchr(class->name, '$'))
            return false;
        vm_need_class(vm, class);
        buffer_add(out, slice_after_last(slice_of(class->name), "$"));
        return true;
    }
    vm_require(vm, dex_nesting_of(class->dex, &class->definition, &nesting, vm_error(vm)));
    vm_charge(vm, (uint64_t)nesting.annotations_read * STEPS_OF_LOOKUP);
    vm_require(vm, dex_add_name(class->dex, nesting.simple_name, out, vm_error(vm)));
    return nesting.is_nested;
}

struct vm_mirror *vm_class_mirror(struct vm *vm, struct vm_class *class) {
    if (!class->mirror) {
        class->mirror = vm_pin(vm, vm_allocate(vm, vm_class(vm, "java.lang.Class")));
        class->mirror->class = class;
    }
    return class->mirror;
}

const char *vm_source_name(struct vm *vm, const struct vm_class *class) {
    struct buffer *name = vm_buffer(vm);
    size_t dimensions = 0;
    for (; class->element; class = class->element)
        dimensions++;
    buffer_add_text(name, class->name);
    while (dimensions--)
        buffer_add_text(name, "[]");
    return buffer_text(name);
}

void vm_check_instantiable(struct vm *vm, struct vm_class *class) {
    if (class->flags & (VM_ABSTRACT | VM_INTERFACE) || class == vm_class(vm, "java.lang.Class"))
        vm_throw_new(vm, "java.lang.InstantiationError", "%s", vm_source_name(vm, class));
}

/* The missing supertype of `class` that might extend `of`, if there is one. */
static const struct vm_class *missing_supertype(const struct vm_class *class, const struct vm_class *of) {
    while (class->element && of->element)
        class = class->element, of = of->element;
    if (of->flags & VM_FINAL)
        return NULL;
    if (class->origin == ORIGIN_MISSING)
        return of->origin == ORIGIN_APP ? class->unknown_of_app : class;
    bool may_be_interface = of->origin == ORIGIN_MISSING || of->flags & VM_INTERFACE;
    if (!class->unknown_super && !may_be_interface)
        return NULL;
    if (of->origin == ORIGIN_APP)
        return class->unknown_of_app;
    return class->unknown_super ? class->unknown_super : class->unknown_interface;
}

static bool is_known_subtype(struct vm *vm, const struct vm_class *class, const struct vm_class *of) {
    while (class->element && of->element)
        class = class->element, of = of->element;
    if (is_subclass(class, of))
        return true;
    if (of->origin != ORIGIN_MISSING && !(of->flags & VM_INTERFACE))
        return false;
    vm->steps_left -= (int64_t)class->interfaces.count;
    for (size_t i = 0; i < class->interfaces.count; i++)
        if (class->interfaces.items[i] == of)
            return true;
    return false;
}

enum vm_answer vm_ask_subtype(struct vm *vm, struct vm_class *class, struct vm_class *of) {
    if (!is_known_subtype(vm, class, of))
        return missing_supertype(class, of) ? ANSWER_UNKNOWN : ANSWER_NO;
    class->last_supertype = of;
    return ANSWER_YES;
}

bool vm_is_subtype(struct vm *vm, struct vm_class *class, struct vm_class *of) {
    enum vm_answer answer = vm_ask_subtype(vm, class, of);
    if (answer == ANSWER_UNKNOWN)
        vm_stop(vm, UNSTACK_UNSUPPORTED,
                "whether %s is a %s depends on %s, which is in neither the app nor the core library",
                vm_shown_class(vm, class), vm_shown_class(vm, of), vm_shown_class(vm, missing_supertype(class, of)));
    return answer == ANSWER_YES;
}

bool vm_is_instance(struct vm *vm, const void *object, const char *class_name) {
    return object && is_subtype(vm, vm_class_of(object), vm_class(vm, class_name));
}

void vm_check_cast(struct vm *vm, const struct vm_object *object, struct vm_class *class) {
    if (object && !is_subtype(vm, object->class, class))
        vm_throw_new(vm, "java.lang.ClassCastException", "%s cannot be cast to %s", vm_source_name(vm, object->class),
                     vm_source_name(vm, class));
}

void *vm_cast(struct vm *vm, void *object, const char *class_name) {
    vm_check_cast(vm, object, vm_class(vm, class_name));
    return object;
}

void vm_check_store(struct vm *vm, const struct vm_array *array, const void *object) {
    if (object && !is_subtype(vm, vm_class_of(object), array->object.class->element))
        vm_throw_new(vm, "java.lang.ArrayStoreException", "%s cannot be stored in an array of type %s",
                     vm_source_name(vm, vm_class_of(object)), vm_source_name(vm, array->object.class));
}
