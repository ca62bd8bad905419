/* Arrays, System.arraycopy() and Array.newInstance(). One function serves every element type. */
#include "vm/library/library.h"

#include <stdlib.h>

static char kind_of(const struct vm_array *array) {
    char kind = vm_class_kind(vm_class_element(vm_class_of(array)));
    return (char)(kind == '[' ? 'L' : kind);
}

static char *address_of(struct vm_array *array, int32_t index) {
    return VM_ELEMENTS(char, array) + (size_t)index * vm_element_size(array);
}

static bool is_array(const void *object) {
    return object && vm_class_element(vm_class_of(object));
}

static union vm_value load(char kind, const void *address) {
    switch (kind) {
    case 'Z':
        return vm_int(*(const uint8_t *)address != 0);
    case 'B':
        return vm_int(*(const int8_t *)address);
    case 'C':
        return vm_int(*(const uint16_t *)address);
    case 'S':
        return vm_int(*(const int16_t *)address);
    case 'L':
        return vm_ref(*(void *const *)address);
    default: {
        union vm_value value = VM_VOID;
        memcpy(&value, address, kind == 'I' || kind == 'F' ? 4 : 8);
        return value;
    }
    }
}

static union vm_value element(struct vm_array *array, int32_t index) {
    return load(kind_of(array), address_of(array, index));
}

/* The ranges are known to be inside the arrays, and the kinds to be the same. */
static void copy(struct vm *vm, struct vm_array *from, int32_t start, struct vm_array *to, int32_t at, int32_t count) {
    vm_charge(vm, (uint64_t)count / 8);
    if (kind_of(to) != 'L' || vm_is_subtype(vm, vm_class_of(from), vm_class_of(to))) {
        memmove(address_of(to, at), address_of(from, start), (size_t)count * vm_element_size(to));
        return;
    }
    for (int32_t i = 0; i < count; i++) {
        vm_check_store(vm, to, ITEMS(from)[start + i]);
        ITEMS(to)[at + i] = ITEMS(from)[start + i];
    }
}

SHARED_NATIVE(system_arraycopy) {
    struct vm_array *from = NOT_NULL(0), *to = NOT_NULL(2);
    if (!is_array(from) || !is_array(to) || kind_of(from) != kind_of(to))
        vm_throw_new(vm, "java.lang.ArrayStoreException", "Incompatible types: src=%s, dst=%s",
                     vm_class_name(vm_class_of(from)), vm_class_name(vm_class_of(to)));
    if (INT(1) < 0 || INT(3) < 0 || INT(4) < 0 || INT(1) > from->length - INT(4) || INT(3) > to->length - INT(4))
        vm_throw_new(vm, OUTSIDE_ARRAY, "src.length=%d srcPos=%d dst.length=%d dstPos=%d length=%d", from->length,
                     INT(1), to->length, INT(3), INT(4));
    copy(vm, from, INT(1), to, INT(3), INT(4));
    return VM_VOID;
}

static struct vm_array *array_part(struct vm *vm, struct vm_array *array, struct vm_class *class, int32_t from,
                                   int64_t length) {
    if (length < 0)
        vm_throw_new(vm, "java.lang.NegativeArraySizeException", "%d", (int32_t)length);
    struct vm_array *part = vm_new_array_of(vm, class, length);
    require_range(vm, OUTSIDE_ARRAY, 0, from, array->length);
    copy(vm, array, from, part, 0, length < array->length - from ? (int32_t)length : array->length - from);
    return part;
}

struct vm_array *array_resized(struct vm *vm, struct vm_array *array, int64_t length) {
    return array_part(vm, array, vm_class_of(array), 0, length);
}

static void require_ordered(struct vm *vm, int32_t from, int32_t to) {
    if (from > to)
        vm_throw_new(vm, ILLEGAL_ARGUMENT, "fromIndex(%d) > toIndex(%d)", from, to);
}

static struct vm_array *checked(struct vm *vm, struct vm_array *array, int32_t from, int32_t to) {
    require_ordered(vm, from, to);
    require_range(vm, OUTSIDE_ARRAY, from, to, array->length);
    return array;
}

RETURNS_REF(copy_of, array_resized(vm, ARRAY(0), INT(1)))
RETURNS_REF(as_list, list_of_array(vm, ARRAY(0)))

NATIVE(copy_of_range) {
    require_ordered(vm, INT(1), INT(2));
    require_range(vm, OUTSIDE_ARRAY, 0, INT(1), ARRAY(0)->length);
    return vm_ref(array_part(vm, REF(0), vm_class_of(REF(0)), INT(1), INT(2) - INT(1)));
}

NATIVE(copy_as) {
    struct vm_class *class = ((struct vm_mirror *)NOT_NULL(2))->class;
    if (!vm_is_subtype(vm, class, vm_class(vm, OBJECT_ARRAY)))
        vm_throw_plain(vm, vm_class_element(class) ? "java.lang.ClassCastException" : "java.lang.NullPointerException");
    return vm_ref(array_part(vm, ARRAY(0), class, 0, INT(1)));
}

static void fill_range(struct vm *vm, struct vm_array *array, int32_t from, int32_t to, union vm_value value) {
    size_t size = vm_element_size(array);
    if (from < to && kind_of(array) == 'L')
        vm_check_store(vm, array, value.ref);
    vm_charge(vm, (uint64_t)(to - from) / 4);
    for (char *at = address_of(array, from), *end = address_of(array, to); at < end; at += size)
        memcpy(at, &value, size);
}

PERFORMS(fill, fill_range(vm, REF(0), 0, ARRAY(0)->length, args[1]))
PERFORMS(fill_between, fill_range(vm, checked(vm, ARRAY(0), INT(1), INT(2)), INT(1), INT(2), args[3]))

/* Recurses through the VM, whose depth limit then catches an array that contains itself. */
static union vm_value nested(struct vm *vm, const char *name, void *a, void *b) {
    return vm_call_exact(vm, vm_class(vm, "java.util.Arrays"), name, (union vm_value[]){vm_ref(a), vm_ref(b)});
}

static bool arrays_equal(struct vm *vm, struct vm_array *a, struct vm_array *b, bool is_deep) {
    if (a == b || !a || !b || a->length != b->length || kind_of(a) != kind_of(b))
        return a == b;
    char kind = kind_of(a);
    for (int32_t i = 0; i < a->length; i++) {
        union vm_value x = element(a, i), y = element(b, i);
        vm_charge(vm, 1);
        if (kind != 'L'                                     ? value_compare(kind, x, y) != 0
            : is_deep && is_array(x.ref) && is_array(y.ref) ? !nested(vm, "$equals(" OBJECT OBJECT ")Z", x.ref, y.ref).i
                                                            : !object_equals(vm, x.ref, y.ref))
            return false;
    }
    return true;
}

static int32_t array_hash(struct vm *vm, struct vm_array *array, bool is_deep) {
    int32_t hash = array != NULL;
    for (int32_t i = 0; array && i < array->length; i++) {
        union vm_value x = element(array, i);
        vm_charge(vm, 1);
        hash = hash_step(hash, kind_of(array) != 'L'        ? value_hash(kind_of(array), x)
                               : is_deep && is_array(x.ref) ? nested(vm, "$hashCode(" OBJECT ")I", x.ref, NULL).i
                                                            : object_hash(vm, x.ref));
    }
    return hash;
}

struct array_nesting {
    const struct vm_array *array;
    const struct array_nesting *outer;
};

static void add_array(struct vm *vm, struct string_builder *out, struct vm_array *array, bool is_deep,
                      const struct array_nesting *outer) {
    int depth = 0;
    for (const struct array_nesting *level = outer; level; level = level->outer, depth++)
        if (level->array == array) {
            builder_add_ascii(vm, out, "[...]");
            return;
        }
    if (depth > MAX_VM_PRINTED_NESTING)
        vm_unsupported(vm, "printing arrays nested deeper than the limit of %d", MAX_VM_PRINTED_NESTING);
    vm_charge(vm, (uint64_t)depth);
    builder_add_ascii(vm, out, "[");
    size_t scope = vm_scope(vm);
    for (int32_t i = 0; i < array->length; i++, vm_release(vm, scope)) {
        builder_add_ascii(vm, out, i ? ", " : "");
        if (is_deep && kind_of(array) == 'L' && is_array(ITEMS(array)[i]))
            add_array(vm, out, vm_keep(vm, ITEMS(array)[i]), true, &(struct array_nesting){array, outer});
        else
            builder_add_object(vm, out, string_of_value(vm, kind_of(array), element(array, i)));
    }
    builder_add_ascii(vm, out, "]");
}

static struct vm_string *array_string(struct vm *vm, struct vm_array *array, bool is_deep) {
    if (!array)
        return string_of(vm, "null");
    struct string_builder *out = builder_new(vm);
    add_array(vm, out, array, is_deep, NULL);
    return builder_string(vm, out);
}

static struct vm_array *as_array(struct vm *vm, void *object) {
    if (object && !is_array(object))
        vm_throw_new(vm, ILLEGAL_ARGUMENT, "Argument is not an array");
    return object;
}

RETURNS_INT(equals, arrays_equal(vm, REF(0), REF(1), false))
RETURNS_INT(deep_equals, arrays_equal(vm, as_array(vm, REF(0)), as_array(vm, REF(1)), true))
RETURNS_INT(hash_code, array_hash(vm, REF(0), false))
RETURNS_INT(deep_hash_code, array_hash(vm, as_array(vm, REF(0)), true))
RETURNS_REF(to_string, array_string(vm, REF(0), false))
RETURNS_REF(deep_to_string, array_string(vm, REF(0), true))

#define DEFINE_ORDER(kind)                                                                                             \
    static int order_##kind(const void *a, const void *b) {                                                            \
        return value_compare(*#kind, load(*#kind, a), load(*#kind, b));                                                \
    }

DEFINE_ORDER(B)
DEFINE_ORDER(C)
DEFINE_ORDER(S)
DEFINE_ORDER(I)
DEFINE_ORDER(J)
DEFINE_ORDER(F)
DEFINE_ORDER(D)

static void sort_range(struct vm *vm, struct vm_array *array, int32_t from, int32_t to, void *comparator) {
    static const char kinds[] = "BCSIJFD";
    static int (*const orders[])(const void *, const void *) = {order_B, order_C, order_S, order_I,
                                                                order_J, order_F, order_D};
    const char *kind = strchr(kinds, kind_of(checked(vm, array, from, to)));
    if (!kind) {
        sort_objects(vm, array, from, to, comparator);
        return;
    }
    vm_charge(vm, (uint64_t)(to - from) * 16);
    qsort(address_of(array, from), (size_t)(to - from), vm_element_size(array), orders[kind - kinds]);
}

static int32_t search(struct vm *vm, struct vm_array *array, int32_t low, int32_t end, union vm_value key,
                      void *comparator) {
    char kind = kind_of(checked(vm, array, low, end));
    for (int32_t high = end - 1; low <= high;) {
        int32_t middle = low + (high - low) / 2;
        union vm_value item = element(array, middle);
        int32_t order =
            kind == 'L' ? object_compare(vm, comparator, item.ref, key.ref) : value_compare(kind, item, key);
        if (order == 0)
            return middle;
        *(order < 0 ? &low : &high) = middle + (order < 0 ? 1 : -1);
    }
    return -low - 1;
}

PERFORMS(sort, sort_range(vm, REF(0), 0, ARRAY(0)->length, NULL))
PERFORMS(sort_by, sort_range(vm, REF(0), 0, ARRAY(0)->length, REF(1)))
PERFORMS(sort_between, sort_range(vm, ARRAY(0), INT(1), INT(2), NULL))
PERFORMS(sort_between_by, sort_range(vm, ARRAY(0), INT(1), INT(2), REF(3)))
RETURNS_INT(find, search(vm, REF(0), 0, ARRAY(0)->length, args[1], NULL))
RETURNS_INT(find_by, search(vm, REF(0), 0, ARRAY(0)->length, args[1], REF(2)))
RETURNS_INT(find_between, search(vm, ARRAY(0), INT(1), INT(2), args[3], NULL))

NATIVE(set_all) {
    NOT_NULL(1);
    for (int32_t i = 0; i < ARRAY(0)->length; i++)
        VM_ELEMENTS(int32_t, ARRAY(0))[i] = VM_CALL(vm, "applyAsInt(I)I", args[1], vm_int(i)).i;
    return VM_VOID;
}

#define ANY_TYPE(type)                                                                                                 \
    STATIC("copyOf([" type "I)[" type, copy_of), STATIC("copyOfRange([" type "II)[" type, copy_of_range),              \
        STATIC("fill([" type type ")V", fill), STATIC("fill([" type "II" type ")V", fill_between),                     \
        STATIC("equals([" type "[" type ")Z", equals), STATIC("hashCode([" type ")I", hash_code),                      \
        STATIC("toString([" type ")" STRING, to_string)
#define ORDERED_TYPE(type)                                                                                             \
    ANY_TYPE(type), STATIC("sort([" type ")V", sort), STATIC("sort([" type "II)V", sort_between),                      \
        STATIC("binarySearch([" type type ")I", find), STATIC("binarySearch([" type "II" type ")I", find_between)

static const struct vm_native arrays_methods[] = {
    ANY_TYPE("Z"),
    ORDERED_TYPE("B"),
    ORDERED_TYPE("C"),
    ORDERED_TYPE("S"),
    ORDERED_TYPE("I"),
    ORDERED_TYPE("J"),
    ORDERED_TYPE("F"),
    ORDERED_TYPE("D"),
    ORDERED_TYPE(OBJECT),
    STATIC("asList([" OBJECT ")" UTIL(List), as_list),
    STATIC("copyOf([" OBJECT "I" CLASS ")[" OBJECT, copy_as),
    STATIC("sort([" OBJECT COMPARATOR ")V", sort_by),
    STATIC("sort([" OBJECT "II" COMPARATOR ")V", sort_between_by),
    STATIC("binarySearch([" OBJECT OBJECT COMPARATOR ")I", find_by),
    STATIC("setAll([I" FUNCTION(IntUnaryOperator) ")V", set_all),
    STATIC("deepEquals([" OBJECT "[" OBJECT ")Z", deep_equals),
    STATIC("deepHashCode([" OBJECT ")I", deep_hash_code),
    STATIC("deepToString([" OBJECT ")" STRING, deep_to_string),
    STATIC("$equals(" OBJECT OBJECT ")Z", deep_equals),
    STATIC("$hashCode(" OBJECT ")I", deep_hash_code),
    {0},
};

static struct vm_array *new_nested(struct vm *vm, struct vm_class *class, const int32_t *lengths, int32_t depth) {
    struct vm_array *array = vm_new_array_of(vm, class, lengths[0]);
    size_t scope = vm_scope(vm);
    for (int32_t i = 0; depth > 1 && i < array->length; i++, vm_release(vm, scope))
        ITEMS(array)[i] = new_nested(vm, vm_class_element(class), lengths + 1, depth - 1);
    return array;
}

static struct vm_array *new_instance(struct vm *vm, struct vm_mirror *type, const int32_t *lengths, int32_t depth) {
    struct vm_class *class = type->class;
    if (depth < 1 || depth + (int64_t)strspn(vm_class_name(class), "[") > MAX_VM_DIMENSIONS ||
        vm_class_kind(class) == 'V')
        vm_throw_plain(vm, ILLEGAL_ARGUMENT);
    for (int32_t i = 0; i < depth; i++) {
        if (lengths[i] < 0)
            vm_throw_new(vm, "java.lang.NegativeArraySizeException", "%d", lengths[i]);
        class = vm_array_class(vm, class);
    }
    return new_nested(vm, class, lengths, depth);
}

RETURNS_REF(new_flat, new_instance(vm, NOT_NULL(0), &INT(1), 1))
RETURNS_REF(new_deep, new_instance(vm, NOT_NULL(0), VM_ELEMENTS(int32_t, ARRAY(1)), ARRAY(1)->length))
RETURNS_INT(get_length, as_array(vm, NOT_NULL(0))->length)

static const struct vm_native reflection_methods[] = {STATIC("newInstance(" CLASS "I)" OBJECT, new_flat),
                                                      STATIC("newInstance(" CLASS "[I)" OBJECT, new_deep),
                                                      STATIC("getLength(" OBJECT ")I", get_length),
                                                      {0}};

const struct vm_library_class array_classes[] = {
    {.name = "java.util.Arrays", .methods = arrays_methods},
    {.name = "java.lang.reflect.Array", .flags = VM_FINAL, .methods = reflection_methods},
    {0},
};
