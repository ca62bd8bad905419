/* Which method a call runs: inheritance, overriding, and the defaults of interfaces. */
#include "vm/machine.h"

static bool is_overridable(const struct vm_method *method) {
    return method && !(method->flags & (VM_STATIC | VM_PRIVATE));
}

/* Searches the class and its superclasses. Sets `*unknown` on reaching a missing class, which may have the method. */
static struct vm_method *find_in_superclasses(struct vm *vm, struct vm_class *class, const struct vm_symbol *symbol,
                                              bool is_static, bool skips_private, struct vm_class **unknown) {
    for (; class; class = class->super) {
        struct vm_method *method = vm_declared_method(vm, class, symbol, is_static);
        if (method && (!skips_private || is_overridable(method)))
            return method;
        /* No class can override getClass(). */
        if (class->origin == ORIGIN_MISSING && !slice_is(symbol->text, "getClass()Ljava/lang/Class;")) {
            *unknown = class;
            break;
        }
    }
    return NULL;
}

static bool is_overridden(struct vm *vm, const struct vm_class *class, const struct vm_method *method) {
    for (size_t i = 0; i < class->interfaces.count; i++) {
        struct vm_class *other = class->interfaces.items[i];
        if (other != method->class && is_overridable(vm_declared_method(vm, other, method->symbol, false)) &&
            vm_ask_subtype(vm, other, method->class) == ANSWER_YES)
            return true;
    }
    return false;
}

/* Returns the default method that no other interface of the class overrides; else an abstract method, or NULL. */
static struct vm_method *find_in_interfaces(struct vm *vm, const struct vm_class *class,
                                            const struct vm_symbol *symbol) {
    struct vm_method *found = NULL;
    for (size_t i = 0; i < class->interfaces.count; i++) {
        struct vm_method *method = vm_declared_method(vm, class->interfaces.items[i], symbol, false);
        if (!is_overridable(method) || is_overridden(vm, class, method))
            continue;
        if (found && !((found->flags | method->flags) & VM_ABSTRACT))
            vm_throw_new(vm, "java.lang.IncompatibleClassChangeError",
                         "%s inherits conflicting defaults of %s from %s and %s", class->name, symbol->text.data,
                         found->class->name, method->class->name);
        if (!found || found->flags & VM_ABSTRACT)
            found = method;
    }
    return found;
}

/* The class to name when a method is not found: the nearest superclass that is missing or only partly implemented. */
static struct vm_class *incomplete_superclass(struct vm *vm, struct vm_class *class) {
    for (struct vm_class *ancestor = class; ancestor && ancestor != vm->object_class; ancestor = ancestor->super)
        if (ancestor->origin != ORIGIN_APP)
            return ancestor;
    return class;
}

static struct vm_method *find_method(struct vm *vm, struct vm_class *class, const struct vm_symbol *symbol,
                                     bool is_static, bool skips_private) {
    if (slice_starts(symbol->name, "<"))
        return vm_declared_method(vm, class, symbol, is_static);
    struct vm_class *unknown = NULL;
    struct vm_method *method = find_in_superclasses(vm, class, symbol, is_static, skips_private, &unknown);
    if (method || unknown || is_static)
        return method;
    method = find_in_interfaces(vm, class, symbol);
    /* A library superclass may have the method on Android, though it lacks it here. */
    bool may_lack = incomplete_superclass(vm, class)->origin != ORIGIN_APP || class->unknown_interface;
    return method && method->flags & VM_ABSTRACT && may_lack ? NULL : method;
}

static struct vm_method *checked(struct vm *vm, struct vm_method *method, bool is_static) {
    if (is_static != !!(method->flags & VM_STATIC))
        vm_throw_new(vm, "java.lang.IncompatibleClassChangeError", "%s.%s is %s", method->class->name,
                     method->symbol->text.data, is_static ? "not static" : "static");
    vm_prepare(vm, method);
    return method;
}

struct vm_method *vm_resolve_method(struct vm *vm, struct vm_class *class, const struct vm_symbol *symbol,
                                    bool is_static) {
    struct vm_method *method = find_method(vm, class, symbol, is_static, false);
    /* R8 may drop a constructor that only calls its superclass's, and ART then finds that one. */
    for (struct vm_class *at = class; !method && at->origin == ORIGIN_APP && slice_is(symbol->name, "<init>");) {
        at = at->super;
        method = vm_declared_method(vm, at, symbol, false);
    }
    if (!method)
        vm_stop_missing(vm, incomplete_superclass(vm, class), symbol);
    return checked(vm, method, is_static);
}

struct vm_method *vm_get_method(struct vm *vm, struct vm_class *class, struct slice signature, bool is_static) {
    return vm_resolve_method(vm, class, vm_symbol(vm, signature), is_static);
}

bool vm_has_method(struct vm *vm, struct vm_class *class, const char *signature) {
    return find_method(vm, class, vm_literal_selector(vm, signature)->symbol, false, false);
}

union vm_value vm_call_exact(struct vm *vm, struct vm_class *class, const char *signature, const union vm_value *args) {
    const struct vm_symbol *symbol = vm_literal_selector(vm, signature)->symbol;
    struct vm_method *method = find_method(vm, class, symbol, false, false);
    if (!method)
        vm_stop_missing(vm, incomplete_superclass(vm, class), symbol);
    return vm_call(vm, method, args);
}

static bool share_package(const struct vm_class *one, const struct vm_class *other) {
    size_t end = slice_find_last(one->descriptor, "/");
    return end == slice_find_last(other->descriptor, "/") &&
           (end == NOT_FOUND || slice_has_prefix(other->descriptor, slice_first(one->descriptor, end)));
}

/* A package-private method is overridden only within its package, until a class there makes it public or protected. */
static struct vm_method *select_in_package(struct vm *vm, const struct vm_class *receiver, struct vm_method *base) {
    struct vm_method *selected = base;
    for (uint32_t depth = base->class->depth + 1; depth <= receiver->depth; depth++) {
        struct vm_method *method = vm_declared_method(vm, receiver->ancestors[depth], base->symbol, false);
        if (is_overridable(method) &&
            (selected->flags & (VM_PUBLIC | VM_PROTECTED) || share_package(method->class, base->class)))
            selected = method;
    }
    return selected;
}

static void check_receiver(struct vm *vm, struct vm_class *receiver, const struct vm_selector *selector) {
    if (vm_ask_subtype(vm, receiver, selector->class) != ANSWER_NO)
        return;
    if (selector->class->flags & VM_INTERFACE)
        vm_throw_new(vm, "java.lang.IncompatibleClassChangeError", "Class '%s' does not implement interface '%s'",
                     receiver->name, selector->class->name);
    vm_malformed(vm, "%s is called on a %s", vm_shown_member(vm, selector->class, selector->symbol),
                 vm_shown_class(vm, receiver));
}

static struct vm_method *select_method(struct vm *vm, struct vm_class *receiver, const struct vm_selector *selector) {
    struct vm_method *named = NULL;
    if (selector->class) {
        struct vm_class *unknown;
        check_receiver(vm, receiver, selector);
        named = find_in_superclasses(vm, selector->class, selector->symbol, false, false, &unknown);
    }
    if (named && !is_overridable(named))
        return named;
    if (named && !(named->flags & (VM_PUBLIC | VM_PROTECTED)))
        return select_in_package(vm, receiver, named);
    struct vm_method *method = find_method(vm, receiver, selector->symbol, false, true);
    if (!method && !(named && named->stub))
        vm_stop_missing(vm, incomplete_superclass(vm, receiver), selector->symbol);
    return method ? method : named;
}

struct vm_method *vm_select_uncached(struct vm *vm, struct vm_class *receiver, const struct vm_selector *selector) {
    struct vm_method *method = checked(vm, select_method(vm, receiver, selector), false);
    vm_count_metadata(vm, 4 * sizeof(struct id_slot));
    vm_require_memory(vm, id_map_put(&vm->selected_methods, id_pair(receiver->id, selector->id), method->name.id));
    return method;
}

struct vm_selector *vm_selector(struct vm *vm, struct vm_class *class, const struct vm_symbol *symbol) {
    uint64_t key = id_pair(class ? class->id : 0, symbol->id);
    uint32_t known = id_map_get(&vm->named_selectors, key);
    if (known)
        return vm->selectors.items[known - 1];
    struct vm_selector *selector = VM_NEW(vm, struct vm_selector);
    VM_PUSH(vm, &vm->selectors, selector);
    *selector = (struct vm_selector){(uint32_t)vm->selectors.count, class, symbol};
    vm_require_memory(vm, id_map_put(&vm->named_selectors, key, selector->id));
    return selector;
}

const struct vm_selector *vm_literal_selector(struct vm *vm, const char *signature) {
    uint32_t known = id_map_get(&vm->literal_selectors, (uintptr_t)signature);
    if (known)
        return vm->selectors.items[known - 1];
    const struct vm_selector *selector = vm_selector(vm, NULL, vm_symbol(vm, slice_of(signature)));
    vm_require_memory(vm, id_map_put(&vm->literal_selectors, (uintptr_t)signature, selector->id));
    return selector;
}

union vm_value vm_call_virtual(struct vm *vm, const char *signature, const union vm_value *args) {
    struct vm_class *receiver = vm_class_of(vm_not_null(vm, args[0].ref));
    return vm_call(vm, vm_select(vm, receiver, vm_literal_selector(vm, signature)), args);
}
