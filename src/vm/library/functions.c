/* Comparator, java.util.function and Optional. */
#include "vm/library/collection.h"

#define CLOSURE "java.util.function.Closure"
#define FIRST (SELF(closure)->first)
#define SECOND (SELF(closure)->second)
#define OPTIONAL UTIL(Optional)

/* The result of a default method such as andThen(): one or two functions, and the native that combines them. */
struct closure {
    struct vm_object object;
    void *first, *second;
    vm_function *body;
};

static struct closure *closure_new(struct vm *vm, const char *class_name, vm_function *body, void *first,
                                   void *second) {
    struct closure *closure = vm_new(vm, class_name);
    closure->first = first;
    closure->second = second;
    closure->body = body;
    return closure;
}

NATIVE(run_closure) {
    if (!SELF(closure)->body)
        vm_throw_plain(vm, ILLEGAL_STATE);
    return SELF(closure)->body(vm, args);
}

#define MAKES(name, type, body, first, second) RETURNS_REF(name, closure_new(vm, CLOSURE type, body, first, second))

NATIVE(by_key) {
    void *key = APPLY(FIRST, REF(1));
    return vm_int(object_compare(vm, SECOND, key, APPLY(FIRST, REF(2))));
}

static int32_t by_primitive(struct vm *vm, const union vm_value *args, char kind, const char *signature) {
    union vm_value key = ASK1(FIRST, signature, REF(1));
    return value_compare(kind, key, ASK1(FIRST, signature, REF(2)));
}

static int32_t by_nullness(struct vm *vm, const union vm_value *args, int32_t null_order) {
    if (!REF(1) || !REF(2))
        return null_order * (!REF(1) - !REF(2));
    return FIRST ? object_compare(vm, FIRST, REF(1), REF(2)) : 0;
}

NATIVE(by_both) {
    int32_t order = object_compare(vm, FIRST, REF(1), REF(2));
    return vm_int(order ? order : object_compare(vm, SECOND, REF(1), REF(2)));
}

RETURNS_INT(by_nature, object_compare(vm, NULL, REF(1), REF(2)))
RETURNS_INT(by_reverse, object_compare(vm, FIRST, REF(2), REF(1)))
RETURNS_INT(by_int, by_primitive(vm, args, 'I', "applyAsInt(" OBJECT ")I"))
RETURNS_INT(by_long, by_primitive(vm, args, 'J', "applyAsLong(" OBJECT ")J"))
RETURNS_INT(by_double, by_primitive(vm, args, 'D', "applyAsDouble(" OBJECT ")D"))
RETURNS_INT(by_nulls_first, by_nullness(vm, args, -1))
RETURNS_INT(by_nulls_last, by_nullness(vm, args, 1))
RETURNS_INT(by_entry_key, object_compare(vm, FIRST, KEY_OF(REF(1)), KEY_OF(REF(2))))
RETURNS_INT(by_entry_value, object_compare(vm, FIRST, VALUE_OF(REF(1)), VALUE_OF(REF(2))))

void *comparator_reversed(struct vm *vm, void *comparator) {
    return closure_new(vm, CLOSURE "$Comparator", by_reverse, comparator, NULL);
}

MAKES(natural_order, "$Comparator", by_nature, NULL, NULL)
MAKES(reverse_order, "$Comparator", by_reverse, NULL, NULL)
MAKES(reversed, "$Comparator", by_reverse, REF(0), NULL)
MAKES(comparing, "$Comparator", by_key, NOT_NULL(0), NULL)
MAKES(comparing_by, "$Comparator", by_key, NOT_NULL(0), NOT_NULL(1))
MAKES(comparing_int, "$Comparator", by_int, NOT_NULL(0), NULL)
MAKES(comparing_long, "$Comparator", by_long, NOT_NULL(0), NULL)
MAKES(comparing_double, "$Comparator", by_double, NOT_NULL(0), NULL)
MAKES(nulls_first, "$Comparator", by_nulls_first, REF(0), NULL)
MAKES(nulls_last, "$Comparator", by_nulls_last, REF(0), NULL)
MAKES(then, "$Comparator", by_both, REF(0), NOT_NULL(1))
MAKES(then_key, "$Comparator", by_both, REF(0), comparing(vm, args + 1).ref)
MAKES(then_key_by, "$Comparator", by_both, REF(0), comparing_by(vm, args + 1).ref)
MAKES(then_int, "$Comparator", by_both, REF(0), comparing_int(vm, args + 1).ref)
MAKES(then_long, "$Comparator", by_both, REF(0), comparing_long(vm, args + 1).ref)
MAKES(then_double, "$Comparator", by_both, REF(0), comparing_double(vm, args + 1).ref)
MAKES(comparing_keys, "$Comparator", by_entry_key, NULL, NULL)
MAKES(comparing_keys_by, "$Comparator", by_entry_key, NOT_NULL(0), NULL)
MAKES(comparing_values, "$Comparator", by_entry_value, NULL, NULL)
MAKES(comparing_values_by, "$Comparator", by_entry_value, NOT_NULL(0), NULL)

static const struct vm_native comparator_methods[] = {
    STATIC("naturalOrder()" COMPARATOR, natural_order),
    STATIC("reverseOrder()" COMPARATOR, reverse_order),
    METHOD("reversed()" COMPARATOR, reversed),
    STATIC("comparing(" FUNCTION(Function) ")" COMPARATOR, comparing),
    STATIC("comparing(" FUNCTION(Function) COMPARATOR ")" COMPARATOR, comparing_by),
    STATIC("comparingInt(" FUNCTION(ToIntFunction) ")" COMPARATOR, comparing_int),
    STATIC("comparingLong(" FUNCTION(ToLongFunction) ")" COMPARATOR, comparing_long),
    STATIC("comparingDouble(" FUNCTION(ToDoubleFunction) ")" COMPARATOR, comparing_double),
    STATIC("nullsFirst(" COMPARATOR ")" COMPARATOR, nulls_first),
    STATIC("nullsLast(" COMPARATOR ")" COMPARATOR, nulls_last),
    METHOD("thenComparing(" COMPARATOR ")" COMPARATOR, then),
    METHOD("thenComparing(" FUNCTION(Function) ")" COMPARATOR, then_key),
    METHOD("thenComparing(" FUNCTION(Function) COMPARATOR ")" COMPARATOR, then_key_by),
    METHOD("thenComparingInt(" FUNCTION(ToIntFunction) ")" COMPARATOR, then_int),
    METHOD("thenComparingLong(" FUNCTION(ToLongFunction) ")" COMPARATOR, then_long),
    METHOD("thenComparingDouble(" FUNCTION(ToDoubleFunction) ")" COMPARATOR, then_double),
    {0},
};
static const struct vm_native entry_methods[] = {
    STATIC("comparingByKey()" COMPARATOR, comparing_keys),
    STATIC("comparingByKey(" COMPARATOR ")" COMPARATOR, comparing_keys_by),
    STATIC("comparingByValue()" COMPARATOR, comparing_values),
    STATIC("comparingByValue(" COMPARATOR ")" COMPARATOR, comparing_values_by),
    {0},
};

RETURNS(apply_nothing, args[1])
RETURNS_REF(apply_both, APPLY(SECOND, APPLY(FIRST, REF(1))))
RETURNS_REF(apply_both_to_two, APPLY(SECOND, APPLY2(FIRST, REF(1), REF(2))))
PERFORMS(accept_both, (ACCEPT(FIRST, REF(1)), ACCEPT(SECOND, REF(1))))
RETURNS_INT(test_both, TEST(FIRST, REF(1)) && TEST(SECOND, REF(1)))
RETURNS_INT(test_either, TEST(FIRST, REF(1)) || TEST(SECOND, REF(1)))
RETURNS_INT(test_opposite, !TEST(FIRST, REF(1)))
MAKES(identity, "$Function", apply_nothing, NULL, NULL)
MAKES(and_then, "$Function", apply_both, REF(0), NOT_NULL(1))
MAKES(compose, "$Function", apply_both, NOT_NULL(1), REF(0))
MAKES(two_and_then, "$BiFunction", apply_both_to_two, REF(0), NOT_NULL(1))
MAKES(accept_and_then, "$Consumer", accept_both, REF(0), NOT_NULL(1))
MAKES(both, "$Predicate", test_both, REF(0), NOT_NULL(1))
MAKES(either, "$Predicate", test_either, REF(0), NOT_NULL(1))
MAKES(negate, "$Predicate", test_opposite, REF(0), NULL)

static const struct vm_native function_methods[] = {
    STATIC("identity()" FUNCTION(Function), identity),
    METHOD("andThen(" FUNCTION(Function) ")" FUNCTION(Function), and_then),
    METHOD("compose(" FUNCTION(Function) ")" FUNCTION(Function), compose),
    {0},
};
static const struct vm_native bi_function_methods[] = {
    METHOD("andThen(" FUNCTION(Function) ")" FUNCTION(BiFunction), two_and_then), {0}};
static const struct vm_native consumer_methods[] = {
    METHOD("andThen(" FUNCTION(Consumer) ")" FUNCTION(Consumer), accept_and_then), {0}};
static const struct vm_native predicate_methods[] = {
    METHOD("and(" FUNCTION(Predicate) ")" FUNCTION(Predicate), both),
    METHOD("or(" FUNCTION(Predicate) ")" FUNCTION(Predicate), either),
    METHOD("negate()" FUNCTION(Predicate), negate),
    {0},
};

#define PRESENT (SELF(box)->value.ref)

static struct box *optional_of(struct vm *vm, void *value) {
    struct box *optional = vm_new(vm, "java.util.Optional");
    optional->value.ref = value;
    return optional;
}

NATIVE(optional_get) {
    if (!PRESENT)
        vm_throw_new(vm, NO_SUCH_ELEMENT, "No value present");
    return vm_ref(PRESENT);
}

NATIVE(optional_or_throw) {
    if (!PRESENT)
        vm_throw(vm, vm_cast(vm, vm_not_null(vm, SUPPLY(REF(1))), "java.lang.Throwable"));
    return vm_ref(PRESENT);
}

NATIVE(optional_to_string) {
    struct string_builder *out = builder_new(vm);
    builder_add_ascii(vm, out, PRESENT ? "Optional[" : "Optional.empty");
    if (PRESENT) {
        builder_add_object(vm, out, PRESENT);
        builder_add_ascii(vm, out, "]");
    }
    return vm_ref(builder_string(vm, out));
}

RETURNS_REF(optional_empty, optional_of(vm, NULL))
RETURNS_REF(optional_required, optional_of(vm, NOT_NULL(0)))
RETURNS_REF(optional_nullable, optional_of(vm, REF(0)))
RETURNS_INT(optional_is_present, PRESENT != NULL)
RETURNS_INT(optional_is_empty, PRESENT == NULL)
RETURNS_REF(optional_or, PRESENT ? PRESENT : REF(1))
RETURNS_REF(optional_or_get, PRESENT ? PRESENT : SUPPLY(REF(1)))
RETURNS(optional_if_present, PRESENT ? ACCEPT(REF(1), PRESENT) : VM_VOID)
RETURNS_REF(optional_map, optional_of(vm, NOT_NULL(1) && PRESENT ? APPLY(REF(1), PRESENT) : NULL))
RETURNS_REF(optional_flat_map, NOT_NULL(1) && PRESENT
                                   ? vm_cast(vm, vm_not_null(vm, APPLY(REF(1), PRESENT)), "java.util.Optional")
                                   : REF(0))
RETURNS_REF(optional_filter, NOT_NULL(1) && PRESENT && !TEST(REF(1), PRESENT) ? optional_of(vm, NULL) : REF(0))
RETURNS_INT(optional_hash_code, object_hash(vm, PRESENT))
RETURNS_INT(optional_equals, vm_is_instance(vm, REF(1), "java.util.Optional") &&
                                 object_equals(vm, PRESENT, ((struct box *)REF(1))->value.ref))

static const struct vm_native optional_methods[] = {
    STATIC("empty()" OPTIONAL, optional_empty),
    STATIC("of(" OBJECT ")" OPTIONAL, optional_required),
    STATIC("ofNullable(" OBJECT ")" OPTIONAL, optional_nullable),
    METHOD("isPresent()Z", optional_is_present),
    METHOD("isEmpty()Z", optional_is_empty),
    METHOD("get()" OBJECT, optional_get),
    METHOD("orElseThrow()" OBJECT, optional_get),
    METHOD("orElseThrow(" FUNCTION(Supplier) ")" OBJECT, optional_or_throw),
    METHOD("orElse(" OBJECT ")" OBJECT, optional_or),
    METHOD("orElseGet(" FUNCTION(Supplier) ")" OBJECT, optional_or_get),
    METHOD("ifPresent(" FUNCTION(Consumer) ")V", optional_if_present),
    METHOD("map(" FUNCTION(Function) ")" OPTIONAL, optional_map),
    METHOD("flatMap(" FUNCTION(Function) ")" OPTIONAL, optional_flat_map),
    METHOD("filter(" FUNCTION(Predicate) ")" OPTIONAL, optional_filter),
    METHOD("hashCode()I", optional_hash_code),
    METHOD("equals(" OBJECT ")Z", optional_equals),
    METHOD("toString()" STRING, optional_to_string),
    {0},
};

/* clang-format off */
#define CLOSURE_CLASS(type, interface, signature) \
    {.name = CLOSURE type, .super = CLOSURE, .interfaces = (interface), .flags = VM_FINAL, \
     .methods = (const struct vm_native[]){METHOD(signature, run_closure), {0}}}
/* clang-format on */
#define FUNCTIONAL(name, table) INTERFACE("java.util.function." name, NULL, table)

const struct vm_library_class function_classes[] = {
    {.name = "java.util.Optional", .flags = VM_FINAL, FIELDS(box, AT(box, value)), .methods = optional_methods},
    {.name = CLOSURE, FIELDS(closure, AT(closure, first), AT(closure, second))},
    CLOSURE_CLASS("$Comparator", "java.util.Comparator", "compare(" OBJECT OBJECT ")I"),
    CLOSURE_CLASS("$Function", "java.util.function.Function", "apply(" OBJECT ")" OBJECT),
    CLOSURE_CLASS("$BiFunction", "java.util.function.BiFunction", "apply(" OBJECT OBJECT ")" OBJECT),
    CLOSURE_CLASS("$Consumer", "java.util.function.Consumer", "accept(" OBJECT ")V"),
    CLOSURE_CLASS("$Predicate", "java.util.function.Predicate", "test(" OBJECT ")Z"),
    INTERFACE("java.util.Comparator", NULL, comparator_methods),
    INTERFACE("java.util.Map$Entry", NULL, entry_methods),
    INTERFACE("java.util.function.UnaryOperator", "java.util.function.Function", NULL),
    INTERFACE("java.util.function.BinaryOperator", "java.util.function.BiFunction", NULL),
    FUNCTIONAL("Function", function_methods),
    FUNCTIONAL("BiFunction", bi_function_methods),
    FUNCTIONAL("Consumer", consumer_methods),
    FUNCTIONAL("Predicate", predicate_methods),
    FUNCTIONAL("Supplier", NULL),
    FUNCTIONAL("BiConsumer", NULL),
    FUNCTIONAL("BiPredicate", NULL),
    FUNCTIONAL("BooleanSupplier", NULL),
    FUNCTIONAL("IntSupplier", NULL),
    FUNCTIONAL("IntFunction", NULL),
    FUNCTIONAL("IntPredicate", NULL),
    FUNCTIONAL("IntConsumer", NULL),
    FUNCTIONAL("IntUnaryOperator", NULL),
    FUNCTIONAL("IntBinaryOperator", NULL),
    FUNCTIONAL("ToIntFunction", NULL),
    FUNCTIONAL("ToLongFunction", NULL),
    FUNCTIONAL("ToDoubleFunction", NULL),
    {0},
};
