/* Object, Objects, Class and Enum. */
#include "vm/library/library.h"

#include <inttypes.h>

SHARED_NATIVE(native_nothing) {
    return VM_VOID;
}

SHARED_NATIVE(native_first_argument) {
    return args[0];
}

SHARED_NATIVE(native_true) {
    return vm_int(true);
}

SHARED_NATIVE(native_false) {
    return vm_int(false);
}

SHARED_NATIVE(native_check_capacity) {
    if (INT(1) < 0)
        vm_throw_new(vm, ILLEGAL_ARGUMENT, "Illegal Capacity: %d", INT(1));
    return VM_VOID;
}

bool object_equals(struct vm *vm, void *a, void *b) {
    return a == b || (a && ASK1(a, "equals(" OBJECT ")Z", b).i);
}

int32_t object_hash(struct vm *vm, void *object) {
    return object ? ASK(object, "hashCode()I").i : 0;
}

int32_t object_compare(struct vm *vm, void *comparator, void *a, void *b) {
    if (comparator)
        return ASK2(comparator, "compare(" OBJECT OBJECT ")I", a, b).i;
    return ASK1(vm_cast(vm, a, "java.lang.Comparable"), "compareTo(" OBJECT ")I", b).i;
}

void require_index(struct vm *vm, const char *exception, int64_t index, int64_t length) {
    if (index < 0 || index >= length)
        vm_throw_new(vm, exception, "Index %" PRId64 " out of bounds for length %" PRId64, index, length);
}

void require_range(struct vm *vm, const char *exception, int64_t from, int64_t to, int64_t length) {
    if (from < 0 || from > to || to > length)
        vm_throw_new(vm, exception, "begin %" PRId64 ", end %" PRId64 ", length %" PRId64, from, to, length);
}

RETURNS_INT(is_same, REF(0) == REF(1))
RETURNS_INT(identity_hash, vm_identity_hash(vm, REF(0)))
RETURNS_REF(get_class, vm_class_mirror(vm, vm_class_of(REF(0))))

NATIVE(object_to_string) {
    struct buffer *text = vm_buffer(vm);
    buffer_printf(text, "%s@%" PRIx32, vm_class_name(vm_class_of(REF(0))), (uint32_t)object_hash(vm, REF(0)));
    return vm_ref(string_of(vm, buffer_text(text)));
}

NATIVE(object_clone) {
    if (!vm_is_instance(vm, REF(0), "java.lang.Cloneable"))
        vm_throw_new(vm, "java.lang.CloneNotSupportedException", "%s", vm_class_name(vm_class_of(REF(0))));
    /* The library's objects own arrays and nodes, which a shallow copy would share. */
    struct vm_class *base = vm_class_of(REF(0));
    if (!vm_class_element(base)) {
        while (base && !vm_class_is_library(base))
            base = vm_class_super(vm, base);
        if (base != vm_class(vm, "java.lang.Object"))
            vm_unsupported(vm, "clone() of %s", vm_class_name(vm_class_of(REF(0))));
    }
    return vm_ref(vm_clone(vm, REF(0)));
}

/* No other thread can be waiting, so this only checks that the monitor is held. */
NATIVE(object_notify) {
    if (!SELF(vm_object)->lock_count)
        vm_throw_plain(vm, "java.lang.IllegalMonitorStateException");
    return VM_VOID;
}

static const struct vm_native object_methods[] = {
    METHOD("<init>()V", native_nothing),
    METHOD("equals(" OBJECT ")Z", is_same),
    METHOD("hashCode()I", identity_hash),
    METHOD("getClass()" CLASS, get_class),
    METHOD("toString()" STRING, object_to_string),
    METHOD("clone()" OBJECT, object_clone),
    METHOD("notify()V", object_notify),
    METHOD("notifyAll()V", object_notify),
    {0},
};

RETURNS_INT(objects_equals, object_equals(vm, REF(0), REF(1)))
RETURNS_INT(objects_hash_code, object_hash(vm, REF(0)))
RETURNS(objects_hash, vm_call_exact(vm, vm_class(vm, "java.util.Arrays"), "hashCode([" OBJECT ")I", args))
RETURNS_REF(objects_to_string, string_of_object(vm, REF(0)))
RETURNS_REF(objects_to_string_or, REF(0) ? string_of_object(vm, REF(0)) : REF(1))
RETURNS_INT(objects_is_null, !REF(0))
RETURNS_INT(objects_non_null, REF(0) != NULL)
RETURNS_INT(objects_compare, REF(0) == REF(1) ? 0 : object_compare(vm, NOT_NULL(2), REF(0), REF(1)))
RETURNS_REF(objects_require_else, REF(0) ? REF(0) : NOT_NULL(1))
RETURNS_SELF(objects_check_index, require_index(vm, OUT_OF_BOUNDS, INT(0), INT(1)))

static void *require_present(struct vm *vm, void *object, struct vm_string *message) {
    if (object)
        return object;
    struct vm_throwable *thrown = vm_new(vm, "java.lang.NullPointerException");
    thrown->message = message;
    thrown->backtrace = vm_backtrace(vm, NULL);
    vm_throw(vm, thrown);
}

RETURNS_REF(objects_require, require_present(vm, REF(0), NULL))
RETURNS_REF(objects_require_saying, require_present(vm, REF(0), REF(1)))

static const struct vm_native objects_methods[] = {
    STATIC("equals(" OBJECT OBJECT ")Z", objects_equals),
    STATIC("hashCode(" OBJECT ")I", objects_hash_code),
    STATIC("hash([" OBJECT ")I", objects_hash),
    STATIC("toString(" OBJECT ")" STRING, objects_to_string),
    STATIC("toString(" OBJECT STRING ")" STRING, objects_to_string_or),
    STATIC("isNull(" OBJECT ")Z", objects_is_null),
    STATIC("nonNull(" OBJECT ")Z", objects_non_null),
    STATIC("compare(" OBJECT OBJECT COMPARATOR ")I", objects_compare),
    STATIC("requireNonNull(" OBJECT ")" OBJECT, objects_require),
    STATIC("requireNonNull(" OBJECT STRING ")" OBJECT, objects_require_saying),
    STATIC("requireNonNullElse(" OBJECT OBJECT ")" OBJECT, objects_require_else),
    STATIC("checkIndex(II)I", objects_check_index),
    {0},
};

#define MIRRORED (SELF(vm_mirror)->class)

static struct vm_mirror *mirror_or_null(struct vm *vm, struct vm_class *class) {
    return class ? vm_class_mirror(vm, class) : NULL;
}

static bool is_primitive(const struct vm_class *class) {
    return vm_class_kind(class) != 'L' && vm_class_kind(class) != '[';
}

static bool is_interface(struct vm *vm, const struct vm_class *class) {
    return vm_class_kind(class) == 'L' && (vm_class_flags(vm, class) & VM_INTERFACE);
}

static bool is_enum(struct vm *vm, const struct vm_class *class) {
    return vm_class_kind(class) == 'L' && vm_class_super(vm, class) == vm_class(vm, "java.lang.Enum");
}

RETURNS_REF(class_name, vm_intern(vm, string_of(vm, vm_class_name(MIRRORED))))
RETURNS_INT(class_is_array, vm_class_element(MIRRORED) != NULL)
RETURNS_INT(class_is_primitive, is_primitive(MIRRORED))
RETURNS_INT(class_is_interface, is_interface(vm, MIRRORED))
RETURNS_INT(class_is_enum, is_enum(vm, MIRRORED) && (vm_class_flags(vm, MIRRORED) & VM_ENUM))
RETURNS_REF(class_component, mirror_or_null(vm, vm_class_element(MIRRORED)))
RETURNS_REF(class_super, is_interface(vm, MIRRORED) ? NULL : mirror_or_null(vm, vm_class_super(vm, MIRRORED)))
RETURNS_INT(class_is_instance, REF(1) && vm_is_subtype(vm, vm_class_of(REF(1)), MIRRORED))
RETURNS_INT(class_is_assignable, vm_is_subtype(vm, ((struct vm_mirror *)NOT_NULL(1))->class, MIRRORED))
RETURNS_REF(class_enum_constants, enum_constants(vm, REF(0)))

NATIVE(class_simple_name) {
    struct vm_class *class = MIRRORED;
    int dimensions = 0;
    for (; vm_class_element(class); dimensions++)
        class = vm_class_element(class);
    struct slice name = slice_of(vm_class_name(class));
    struct buffer *nested = vm_buffer(vm);
    if (vm_add_nested_name(vm, class, nested))
        name = slice_of(buffer_text(nested));
    else if (slice_contains(name, "."))
        name = slice_after_last(name, ".");
    struct string_builder *out = builder_new(vm);
    builder_add_object(vm, out, vm_string_from_utf8(vm, name));
    while (dimensions--)
        builder_add_ascii(vm, out, "[]");
    return vm_ref(builder_string(vm, out));
}

NATIVE(class_to_string) {
    struct buffer *text = vm_buffer(vm);
    const char *sort = is_interface(vm, MIRRORED) ? "interface " : is_primitive(MIRRORED) ? "" : "class ";
    buffer_printf(text, "%s%s", sort, vm_class_name(MIRRORED));
    return vm_ref(string_of(vm, buffer_text(text)));
}

NATIVE(class_cast) {
    if (REF(1) && !class_is_instance(vm, args).i)
        vm_throw_new(vm, "java.lang.ClassCastException", "Cannot cast %s to %s", vm_class_name(vm_class_of(REF(1))),
                     vm_class_name(MIRRORED));
    return args[1];
}

NATIVE(class_for_name) {
    const char *name = utf8_of(vm, TEXT(0));
    struct vm_class *class = strchr(name, '/') ? NULL : vm_find_class(vm, slice_of(name));
    if (!class || is_primitive(class))
        vm_unsupported(vm, "Class.forName(\"%.200s\"): only a device can tell whether it has that class", name);
    vm_initialize(vm, class);
    return vm_ref(vm_class_mirror(vm, class));
}

static const struct vm_native class_methods[] = {
    METHOD("getName()" STRING, class_name),
    METHOD("getSimpleName()" STRING, class_simple_name),
    METHOD("toString()" STRING, class_to_string),
    METHOD("isArray()Z", class_is_array),
    METHOD("isPrimitive()Z", class_is_primitive),
    METHOD("isInterface()Z", class_is_interface),
    METHOD("isEnum()Z", class_is_enum),
    METHOD("getComponentType()" CLASS, class_component),
    METHOD("getSuperclass()" CLASS, class_super),
    METHOD("isInstance(" OBJECT ")Z", class_is_instance),
    METHOD("isAssignableFrom(" CLASS ")Z", class_is_assignable),
    METHOD("cast(" OBJECT ")" OBJECT, class_cast),
    METHOD("getEnumConstants()[" OBJECT, class_enum_constants),
    METHOD("desiredAssertionStatus()Z", native_false),
    STATIC("forName(" STRING ")" CLASS, class_for_name),
    {0},
};

struct constant {
    struct vm_object object;
    struct vm_string *name;
    int32_t ordinal;
};

/* The cached constants of one enum, in a list that lives as long as the run. */
struct enum_record {
    struct vm_object object;
    struct enum_record *next;
    struct vm_array *values_signature; /* a C string, which the machine knows by its address */
    struct vm_class *class;
};

static const char *values_signature(struct vm *vm, struct vm_class *class) {
    union vm_value *first = vm_static(vm, "java.lang.Enum", "$records");
    struct enum_record *record = first->ref;
    for (; record && record->class != class; record = record->next)
        vm_charge(vm, 1);
    if (!record) {
        struct buffer *text = vm_buffer(vm);
        buffer_add_text(text, "values()");
        buffer_add_replacing(text, slice_of(vm_class_name(vm_array_class(vm, class))), '.', '/');
        const char *signature = buffer_text(text);
        record = vm_new(vm, "java.lang.EnumRecord");
        record->values_signature = bytes_of(vm, (struct slice){signature, strlen(signature) + 1});
        record->class = class;
        record->next = first->ref;
        first->ref = record;
    }
    return VM_ELEMENTS(char, record->values_signature);
}

struct vm_array *enum_constants(struct vm *vm, struct vm_mirror *type) {
    struct vm_class *class = ((struct vm_mirror *)vm_not_null(vm, type))->class;
    if (!is_enum(vm, class))
        return NULL;
    /* As on Android, the constants come from values(): R8 keeps that method, but may drop a constant's field. */
    const char *signature = values_signature(vm, class);
    void *constants = vm_not_null(vm, vm_call_exact(vm, class, signature, &VM_VOID).ref);
    return vm_clone(vm, vm_cast(vm, constants, "[Ljava.lang.Enum;"));
}

static struct vm_class *declaring_class(struct vm *vm, const void *constant) {
    struct vm_class *class = vm_class_of(constant);
    return is_enum(vm, class) ? class : vm_class_super(vm, class);
}

PERFORMS(enum_init, (SELF(constant)->name = REF(1), SELF(constant)->ordinal = INT(2)))
RETURNS_REF(enum_name, SELF(constant)->name)
RETURNS_INT(enum_ordinal, SELF(constant)->ordinal)
RETURNS_REF(enum_declaring_class, vm_class_mirror(vm, declaring_class(vm, REF(0))))

NATIVE(enum_compare) {
    struct constant *other = vm_cast(vm, NOT_NULL(1), "java.lang.Enum");
    if (declaring_class(vm, other) != declaring_class(vm, REF(0)))
        vm_throw_plain(vm, "java.lang.ClassCastException");
    return vm_int((int32_t)((int64_t)SELF(constant)->ordinal - other->ordinal));
}

NATIVE(enum_value_of) {
    struct vm_array *constants = enum_constants(vm, REF(0));
    if (!constants)
        vm_throw_new(vm, ILLEGAL_ARGUMENT, "%s is not an enum class", vm_class_name(MIRRORED));
    for (int32_t i = 0; i < constants->length; i++)
        if (object_equals(vm, NOT_NULL(1), ((struct constant *)vm_not_null(vm, ITEMS(constants)[i]))->name))
            return vm_ref(ITEMS(constants)[i]);
    struct buffer *name = vm_buffer(vm);
    buffer_add_replacing(name, slice_of(vm_class_name(MIRRORED)), '$', '.');
    vm_throw_new(vm, ILLEGAL_ARGUMENT, "No enum constant %s.%s", buffer_text(name), utf8_of(vm, TEXT(1)));
}

static const struct vm_native enum_methods[] = {
    METHOD("<init>(" STRING "I)V", enum_init),
    METHOD("name()" STRING, enum_name),
    METHOD("toString()" STRING, enum_name),
    METHOD("ordinal()I", enum_ordinal),
    METHOD("getDeclaringClass()" CLASS, enum_declaring_class),
    METHOD("compareTo(" LANG(Enum) ")I", enum_compare),
    METHOD("compareTo(" OBJECT ")I", enum_compare),
    STATIC("valueOf(" CLASS STRING ")" LANG(Enum), enum_value_of),
    {0},
};

const struct vm_library_class object_classes[] = {
    {.name = "java.lang.Object", .methods = object_methods},
    {.name = "java.util.Objects", .flags = VM_FINAL, .methods = objects_methods},
    {.name = "java.lang.Class",
     .interfaces =
         SERIALIZABLE " java.lang.reflect.Type java.lang.reflect.GenericDeclaration java.lang.reflect.AnnotatedElement",
     .flags = VM_FINAL,
     FIELDS(vm_mirror, 0),
     .methods = class_methods},
    {.name = "java.lang.Enum",
     .interfaces = "java.lang.Comparable " SERIALIZABLE,
     .flags = VM_ABSTRACT,
     FIELDS(constant, AT(constant, name)),
     .methods = enum_methods,
     .statics = "$records:" OBJECT},
    {.name = "java.lang.EnumRecord",
     .flags = VM_FINAL,
     FIELDS(enum_record, AT(enum_record, next), AT(enum_record, values_signature))},
    {.name = "java.lang.Void", .flags = VM_FINAL},
    INTERFACE("java.lang.Cloneable", NULL, NULL),
    INTERFACE(SERIALIZABLE, NULL, NULL),
    INTERFACE("java.lang.Comparable", NULL, NULL),
    INTERFACE("java.lang.Runnable", NULL, NULL),
    INTERFACE("java.lang.AutoCloseable", NULL, NULL),
    INTERFACE("java.io.Closeable", "java.lang.AutoCloseable", NULL),
    INTERFACE("java.io.Flushable", NULL, NULL),
    INTERFACE("java.lang.Appendable", NULL, NULL),
    INTERFACE("java.lang.CharSequence", NULL, NULL),
    INTERFACE("java.util.RandomAccess", NULL, NULL),
    INTERFACE("java.util.Formattable", NULL, NULL),
    INTERFACE("java.util.Enumeration", NULL, NULL),
    INTERFACE("java.util.concurrent.Callable", NULL, NULL),
    {0},
};
