/* The atomic variables, which with one thread are plain ones. */
#include "vm/library/library.h"

#define HELD (SELF(box)->value)

static union vm_value exchange(struct box *self, union vm_value value) {
    union vm_value old = self->value;
    self->value = value;
    return old;
}

RETURNS(get, HELD)
RETURNS(get_and_set, exchange(REF(0), args[1]))

#define DEFINE_ATOMIC(name, kind, member)                                                                              \
    RETURNS_INT(name##_compare_and_set, HELD.member == args[1].member && (exchange(REF(0), args[2]), true))            \
    RETURNS_REF(name##_to_string, string_of_value(vm, kind, HELD))
#define ATOMIC_METHODS(name, type)                                                                                     \
    METHOD("<init>()V", native_nothing), METHOD("<init>(" type ")V", get_and_set), METHOD("get()" type, get),          \
        METHOD("set(" type ")V", get_and_set), METHOD("lazySet(" type ")V", get_and_set),                              \
        METHOD("getAndSet(" type ")" type, get_and_set),                                                               \
        METHOD("compareAndSet(" type type ")Z", name##_compare_and_set), METHOD("toString()" STRING, name##_to_string)

#define DEFINE_COUNTER(name, member, type)                                                                             \
    static union vm_value name##_add(struct box *self, int64_t amount) {                                               \
        return exchange(self, vm_##name((type)((uint64_t)self->value.member + (uint64_t)amount)));                     \
    }                                                                                                                  \
    RETURNS(name##_get_and_add, name##_add(REF(0), args[1].member))                                                    \
    RETURNS(name##_get_and_increment, name##_add(REF(0), 1))                                                           \
    RETURNS(name##_get_and_decrement, name##_add(REF(0), -1))                                                          \
    RETURNS(name##_add_and_get, (name##_add(REF(0), args[1].member), HELD))                                            \
    RETURNS(name##_increment_and_get, (name##_add(REF(0), 1), HELD))                                                   \
    RETURNS(name##_decrement_and_get, (name##_add(REF(0), -1), HELD))                                                  \
    RETURNS_INT(name##_as_int, (int32_t)HELD.member)                                                                   \
    RETURNS(name##_as_long, vm_long(HELD.member))                                                                      \
    RETURNS(name##_as_float, vm_float((float)HELD.member))                                                             \
    RETURNS(name##_as_double, vm_double((double)HELD.member))
#define COUNTER_METHODS(name, type)                                                                                    \
    METHOD("getAndAdd(" type ")" type, name##_get_and_add),                                                            \
        METHOD("getAndIncrement()" type, name##_get_and_increment),                                                    \
        METHOD("getAndDecrement()" type, name##_get_and_decrement),                                                    \
        METHOD("addAndGet(" type ")" type, name##_add_and_get),                                                        \
        METHOD("incrementAndGet()" type, name##_increment_and_get),                                                    \
        METHOD("decrementAndGet()" type, name##_decrement_and_get), METHOD("intValue()I", name##_as_int),              \
        METHOD("longValue()J", name##_as_long), METHOD("floatValue()F", name##_as_float),                              \
        METHOD("doubleValue()D", name##_as_double)

DEFINE_ATOMIC(boolean, 'Z', i)
DEFINE_ATOMIC(int, 'I', i)
DEFINE_ATOMIC(long, 'J', j)
DEFINE_ATOMIC(reference, 'L', ref)
DEFINE_COUNTER(int, i, int32_t)
DEFINE_COUNTER(long, j, int64_t)

static const struct vm_native boolean_methods[] = {ATOMIC_METHODS(boolean, "Z"), {0}};
static const struct vm_native int_methods[] = {ATOMIC_METHODS(int, "I"), COUNTER_METHODS(int, "I"), {0}};
static const struct vm_native long_methods[] = {ATOMIC_METHODS(long, "J"), COUNTER_METHODS(long, "J"), {0}};
static const struct vm_native reference_methods[] = {ATOMIC_METHODS(reference, OBJECT), {0}};

#define ATOMIC_CLASS(type) .name = "java.util.concurrent.atomic.Atomic" type, .interfaces = SERIALIZABLE

const struct vm_library_class atomic_classes[] = {
    {ATOMIC_CLASS("Boolean"), FIELDS(box, 0), .methods = boolean_methods},
    {ATOMIC_CLASS("Integer"), .super = "java.lang.Number", FIELDS(box, 0), .methods = int_methods},
    {ATOMIC_CLASS("Long"), .super = "java.lang.Number", FIELDS(box, 0), .methods = long_methods},
    {ATOMIC_CLASS("Reference"), FIELDS(box, AT(box, value)), .methods = reference_methods},
    {0},
};
