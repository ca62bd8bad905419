/* Finding a class, in the library and then in the app's DEX files, and giving it its supertypes and its layout. */
#include "base/scan.h"
#include "formats/dex/mutf8.h"
#include "vm/machine.h"

static const struct primitive {
    const char *name, *descriptor;
    uint8_t bytes;
} primitives[] = {
    {"boolean", "Z", 1}, {"byte", "B", 1}, {"char", "C", 2},   {"short", "S", 2}, {"int", "I", 4},
    {"float", "F", 4},   {"long", "J", 8}, {"double", "D", 8}, {"void", "V", 0},
};

static const struct primitive *primitive_described(struct slice descriptor) {
    for (size_t i = 0; i < COUNT_OF(primitives); i++)
        if (slice_is(descriptor, primitives[i].descriptor))
            return &primitives[i];
    return NULL;
}

/* Whether only the platform may define the class, so that its supertypes are never the app's. */
static bool is_platform_class(const struct vm_class *class) {
    static const char *const packages[] = {"java.",    "javax.",       "android.", "dalvik.", "org.json.",
                                           "org.w3c.", "org.xmlpull.", "org.xml.", NULL};
    struct slice name = slice_of(class->name);
    return slice_any(name, slice_starts, packages) && !slice_starts(name, "android.support.");
}

static void inherit_missing_supertypes(struct vm_class *class, struct vm_class *supertype, bool is_super) {
    bool is_unknown = supertype->origin == ORIGIN_MISSING && class->origin == ORIGIN_APP;
    if (is_super)
        class->unknown_super = is_unknown ? supertype : supertype->unknown_super;
    if (!class->unknown_interface)
        class->unknown_interface = is_unknown && !is_super ? supertype : supertype->unknown_interface;
    if (!class->unknown_of_app)
        class->unknown_of_app = class->origin == ORIGIN_APP ? supertype->unknown_of_app : NULL;
}

static void list_interface(struct vm *vm, struct vm_class *class, struct vm_class *interface) {
    vm_charge(vm, class->interfaces.count);
    for (size_t i = 0; i < class->interfaces.count; i++)
        if (class->interfaces.items[i] == interface)
            return;
    if (class->interfaces.count == MAX_VM_INTERFACES)
        vm_stop(vm, UNSTACK_LIMIT, "%s has more than the limit of %d interfaces", vm_shown_class(vm, class),
                MAX_VM_INTERFACES);
    VM_PUSH(vm, &class->interfaces, interface);
}

static void check_supertype(struct vm *vm, const struct vm_class *class, const struct vm_class *supertype) {
    if (supertype->state == CLASS_LOADING)
        vm_malformed(vm, "%s is its own supertype", vm_shown_class(vm, supertype));
    if (supertype->origin == ORIGIN_BUILT_IN || (class->origin != ORIGIN_APP && supertype->origin == ORIGIN_APP))
        vm_malformed(vm, "%s cannot be a supertype of %s", vm_shown_class(vm, supertype), vm_shown_class(vm, class));
}

static void add_interface(struct vm *vm, struct vm_class *class, struct vm_class *interface) {
    check_supertype(vm, class, interface);
    if (interface->origin != ORIGIN_MISSING && !(interface->flags & VM_INTERFACE))
        vm_malformed(vm, "%s implements %s, which is no interface", vm_shown_class(vm, class),
                     vm_shown_class(vm, interface));
    for (size_t i = 0; i < interface->interfaces.count; i++)
        list_interface(vm, class, interface->interfaces.items[i]);
    list_interface(vm, class, interface);
    inherit_missing_supertypes(class, interface, false);
}

static _Noreturn void stop_too_deep(struct vm *vm, const struct vm_class *class) {
    vm_stop(vm, UNSTACK_LIMIT, "the supertypes around %s are deeper than the limit of %d", vm_shown_class(vm, class),
            MAX_VM_HIERARCHY);
}

static void set_super(struct vm *vm, struct vm_class *class, struct vm_class *super) {
    check_supertype(vm, class, super);
    if (super->flags & (VM_FINAL | VM_INTERFACE) || (class->flags & VM_INTERFACE && super->depth))
        vm_malformed(vm, "%s cannot extend %s", vm_shown_class(vm, class), vm_shown_class(vm, super));
    if (super->depth >= MAX_VM_HIERARCHY)
        stop_too_deep(vm, class);
    class->super = super;
    class->depth = super->depth + 1;
    class->struct_size = super->struct_size;
    class->size = super->size;
    for (size_t i = 0; i < super->references.count; i++)
        VM_PUSH(vm, &class->references, super->references.items[i]);
    for (size_t i = 0; i < super->interfaces.count; i++)
        VM_PUSH(vm, &class->interfaces, super->interfaces.items[i]);
    inherit_missing_supertypes(class, super, true);
}

static struct slice descriptor_of(struct vm *vm, struct slice name) {
    bool is_array = slice_starts(name, "[");
    buffer_add_text(&vm->text, is_array ? "" : "L");
    buffer_add_replacing(&vm->text, name, '.', '/');
    buffer_add_text(&vm->text, is_array ? "" : ";");
    return vm_take_text(vm);
}

static struct vm_class *class_named(struct vm *vm, struct slice name) {
    for (size_t i = 0; i < COUNT_OF(primitives); i++)
        if (slice_is(name, primitives[i].name))
            return vm_class_described(vm, slice_of(primitives[i].descriptor));
    return vm_class_described(vm, descriptor_of(vm, name));
}

static const struct vm_library_class *find_declaration(const char *name) {
    for (size_t i = 0; vm_library[i]; i++)
        for (const struct vm_library_class *listed = vm_library[i]; listed->name; listed++)
            if (strcmp(listed->name, name) == 0)
                return listed;
    return NULL;
}

static void define_from_library(struct vm *vm, struct vm_class *class, const struct vm_library_class *declaration) {
    class->declaration = declaration;
    class->origin = ORIGIN_LIBRARY;
    class->flags = declaration->flags | VM_PUBLIC | (declaration->flags & VM_INTERFACE ? VM_ABSTRACT : 0);
    if (vm->object_class)
        set_super(vm, class, declaration->super ? vm_class(vm, declaration->super) : vm->object_class);
    for (struct slice names = slice_of(declaration->interfaces); names.size;)
        add_interface(vm, class, class_named(vm, scan_word(&names)));
    uint32_t size = (uint32_t)((declaration->size + sizeof(vm_register) - 1) & ~(sizeof(vm_register) - 1));
    if (size > class->size)
        class->size = class->struct_size = size;
    for (size_t i = 0; i < VM_MAX_REFERENCES && declaration->references[i]; i++)
        VM_PUSH(vm, &class->references, declaration->references[i]);
}

/* As on Android, the first DEX file that has the class wins. An unreadable file stops the search: it might have it. */
static bool find_definition(struct vm *vm, struct vm_class *class) {
    struct dex_set *set = vm->options.set;
    mutf8_from_utf8(class->descriptor, &vm->text);
    struct slice descriptor = vm_take_text(vm);
    for (size_t i = 0; i < set->entries.count; i++) {
        const struct dex_files *files = dex_set_files(set, &set->entries.items[i], vm_error(vm));
        vm_require(vm, files);
        for (size_t j = 0; j < files->list.count; j++) {
            uint32_t index;
            vm_charge(vm, STEPS_OF_LOOKUP);
            vm_require(vm, dex_find_class(files->list.items[j], descriptor, &index, vm_error(vm)));
            if (index == DEX_NO_INDEX)
                continue;
            class->dex = files->list.items[j];
            vm_require(vm, dex_class(class->dex, index, &class->definition, vm_error(vm)));
            return true;
        }
    }
    return false;
}

static bool define_from_app(struct vm *vm, struct vm_class *class) {
    if (slice_starts(class->descriptor, "Ljava/") || !find_definition(vm, class))
        return false;
    const struct dex_class *definition = &class->definition;
    class->origin = ORIGIN_APP;
    class->flags = definition->access_flags;
    vm_require(vm, dex_add_name(class->dex, definition->source_file, &vm->text, vm_error(vm)));
    struct slice file = vm_take_text(vm);
    class->file = definition->source_file == DEX_NO_INDEX ? NULL : vm_permanent_text(vm, file).data;
    set_super(vm, class, vm_class_at(vm, class->dex, definition->superclass));
    struct cursor types;
    vm_require(vm, dex_type_list(class->dex, definition->interfaces_offset, &types, vm_error(vm)));
    while (cursor_left(&types))
        add_interface(vm, class, vm_class_at(vm, class->dex, cursor_u16(&types)));
    return true;
}

static bool define_by_name(struct vm *vm, struct vm_class *class) {
    const struct vm_library_class *declaration = find_declaration(class->name);
    if ((!declaration || declaration->is_fallback) && define_from_app(vm, class))
        return true;
    if (declaration)
        define_from_library(vm, class, declaration);
    return declaration;
}

static void define_array(struct vm *vm, struct vm_class *class) {
    class->element = vm_class_described(vm, slice_from(class->descriptor, 1));
    if (class->element->kind == 'V' || class->element->state == CLASS_LOADING)
        vm_malformed(vm, "there can be no array of %s", vm_shown_class(vm, class->element));
    const struct primitive *primitive = primitive_described(class->element->descriptor);
    class->shape = primitive ? primitive->bytes : SHAPE_REFERENCES;
    class->element->array = class;
    set_super(vm, class, vm->object_class);
    add_interface(vm, class, vm_class(vm, "java.lang.Cloneable"));
    add_interface(vm, class, vm_class(vm, "java.io.Serializable"));
}

static void define(struct vm *vm, struct vm_class *class) {
    if (class->kind != 'L') {
        class->origin = ORIGIN_BUILT_IN;
        class->flags = VM_PUBLIC | VM_FINAL | VM_ABSTRACT;
        if (class->kind == '[')
            define_array(vm, class);
    } else if (define_by_name(vm, class)) {
        vm_add_fields(vm, class);
    } else {
        set_super(vm, class, vm->object_class);
        class->unknown_of_app = is_platform_class(class) ? NULL : class;
    }
    class->ancestors = vm_permanent(vm, class->depth + 1, sizeof(void *));
    for (struct vm_class *ancestor = class; ancestor; ancestor = ancestor->super)
        class->ancestors[ancestor->depth] = ancestor;
    class->state = CLASS_LOADED;
}

static bool is_descriptor(struct slice text) {
    size_t dimensions = 0;
    while (scan_text(&text, "["))
        dimensions++;
    bool is_class = slice_starts(text, "L") && text.size > 2 && slice_find_byte(text, ';') == text.size - 1 &&
                    slice_find_byte(text, '.') == NOT_FOUND && slice_find_byte(text, '\0') == NOT_FOUND &&
                    slice_find_byte(text, '[') == NOT_FOUND;
    return dimensions <= MAX_VM_DIMENSIONS && (is_class || primitive_described(text));
}

static const char *name_of(struct vm *vm, struct slice descriptor) {
    const struct primitive *primitive = primitive_described(descriptor);
    if (primitive)
        return primitive->name;
    if (scan_text(&descriptor, "L"))
        descriptor.size--;
    buffer_add_replacing(&vm->text, descriptor, '/', '.');
    return vm_permanent_text(vm, vm_take_text(vm)).data;
}

struct vm_class *vm_class_described(struct vm *vm, struct slice descriptor) {
    struct vm_class *class = table_get(&vm->classes_by_descriptor, descriptor);
    if (class)
        return class;
    if (!is_descriptor(descriptor))
        vm_malformed(vm, "\"%.*s\" is no type", SLICE_ARG(descriptor));
    class = VM_NEW(vm, struct vm_class);
    class->descriptor = vm_permanent_text(vm, descriptor);
    class->kind = class->descriptor.data[0];
    class->name = name_of(vm, class->descriptor);
    class->size = class->struct_size = sizeof(struct vm_object);
    VM_PUSH(vm, &vm->classes, class);
    class->id = (uint32_t)vm->classes.count;
    vm_require_memory(vm, table_put(&vm->classes_by_descriptor, class->descriptor, class));
    if (++vm->loading_depth > MAX_VM_HIERARCHY + MAX_VM_DIMENSIONS)
        stop_too_deep(vm, class);
    define(vm, class);
    vm->loading_depth--;
    return class;
}

struct vm_class *vm_class_at(struct vm *vm, const struct dex *dex, uint32_t type) {
    vm_require(vm, dex_add_type(dex, type, &vm->text, vm_error(vm)));
    return vm_class_described(vm, vm_take_text(vm));
}

struct vm_class *vm_class(struct vm *vm, const char *name) {
    uint32_t known = id_map_get(&vm->literal_classes, (uintptr_t)name);
    if (known)
        return vm->classes.items[known - 1];
    struct vm_class *class = class_named(vm, slice_of(name));
    vm_require_memory(vm, id_map_put(&vm->literal_classes, (uintptr_t)name, class->id));
    return class;
}

struct vm_class *vm_find_class(struct vm *vm, struct slice name) {
    if (!is_descriptor(descriptor_of(vm, name)) || slice_contains(name, "/") || slice_ends(name, "[V"))
        return NULL;
    struct vm_class *class = vm_class_described(vm, descriptor_of(vm, name)), *innermost = class;
    while (innermost->element)
        innermost = innermost->element;
    return innermost->origin == ORIGIN_MISSING ? NULL : class;
}

struct vm_class *vm_array_class(struct vm *vm, struct vm_class *element) {
    if (element->array)
        return element->array;
    buffer_add_byte(&vm->text, '[');
    buffer_add(&vm->text, element->descriptor);
    return vm_class_described(vm, vm_take_text(vm));
}
