/* BitSet and CRC32. */
#include "vm/library/library.h"

#define BIT_SET UTIL(BitSet)

struct bit_set {
    struct vm_object object;
    struct vm_array *bytes; /* the lowest bit first; may be NULL */
};

static int64_t capacity(const struct bit_set *set) {
    return set->bytes ? (int64_t)set->bytes->length * 8 : 0;
}

static bool bit_at(const struct bit_set *set, int64_t index) {
    return index < capacity(set) && BYTES(set->bytes)[index / 8] >> index % 8 & 1;
}

static int32_t checked(struct vm *vm, int32_t index) {
    if (index < 0)
        vm_throw_new(vm, OUT_OF_BOUNDS, "bitIndex < 0: %d", index);
    return index;
}

static void put_bit(struct vm *vm, struct bit_set *set, int64_t index, bool value) {
    if (bit_at(set, index) == value)
        return;
    if (index >= capacity(set))
        set->bytes = set->bytes ? array_resized(vm, set->bytes, index / 4 + 1) : vm_new_array(vm, "[B", index / 8 + 1);
    BYTES(set->bytes)[index / 8] ^= (uint8_t)(1 << index % 8);
}

static void put_range(struct vm *vm, struct bit_set *set, int32_t from, int32_t to, bool value) {
    require_range(vm, OUT_OF_BOUNDS, from, to, INT32_MAX);
    for (int32_t i = from; i < to && (value || i < capacity(set)); i++) {
        vm_charge(vm, 1);
        put_bit(vm, set, i, value);
    }
}

/* -1 if no further bit is set. */
static int64_t next_bit(struct vm *vm, const struct bit_set *set, int64_t from, bool value) {
    int64_t index = from;
    for (vm_charge(vm, 1); index < capacity(set) && bit_at(set, index) != value; index++)
        vm_charge(vm, 1);
    return index < capacity(set) || !value ? index : -1;
}

static int64_t length_of(struct vm *vm, const struct bit_set *set) {
    int64_t length = capacity(set);
    for (; length && !bit_at(set, length - 1); length--)
        vm_charge(vm, 1);
    return length;
}

/* Returns how many bits a loop over both sets must visit, and charges the steps for that loop. */
static int64_t span_of(struct vm *vm, const struct bit_set *one, const struct bit_set *other) {
    int64_t span = capacity(one) > capacity(other) ? capacity(one) : capacity(other);
    vm_charge(vm, (uint64_t)span);
    return span;
}

#define DEFINE_COMBINATION(name, operator)                                                                             \
    NATIVE(name) {                                                                                                     \
        for (int64_t i = 0, span = span_of(vm, REF(0), NOT_NULL(1)); i < span; i++)                                    \
            put_bit(vm, REF(0), i, bit_at(REF(0), i) operator bit_at(REF(1), i));                                      \
        return VM_VOID;                                                                                                \
    }

DEFINE_COMBINATION(bits_and, &&)
DEFINE_COMBINATION(bits_or, ||)
DEFINE_COMBINATION(bits_xor, !=)
DEFINE_COMBINATION(bits_and_not, >)
RETURNS_INT(bits_get, bit_at(REF(0), checked(vm, INT(1))))
PERFORMS(bits_set, put_bit(vm, REF(0), checked(vm, INT(1)), true))
PERFORMS(bits_put, put_bit(vm, REF(0), checked(vm, INT(1)), INT(2)))
PERFORMS(bits_clear, put_bit(vm, REF(0), checked(vm, INT(1)), false))
PERFORMS(bits_flip, put_bit(vm, REF(0), INT(1), !bit_at(REF(0), checked(vm, INT(1)))))
PERFORMS(bits_set_range, put_range(vm, REF(0), INT(1), INT(2), true))
PERFORMS(bits_clear_range, put_range(vm, REF(0), INT(1), INT(2), false))
PERFORMS(bits_clear_all, SELF(bit_set)->bytes = NULL)
RETURNS_INT(bits_next_set, (int32_t)next_bit(vm, REF(0), checked(vm, INT(1)), true))
RETURNS_INT(bits_next_clear, (int32_t)next_bit(vm, REF(0), checked(vm, INT(1)), false))
RETURNS_INT(bits_length, (int32_t)length_of(vm, REF(0)))
RETURNS_INT(bits_is_empty, next_bit(vm, REF(0), 0, true) < 0)

NATIVE(bits_init_sized) {
    if (INT(1) < 0)
        vm_throw_new(vm, "java.lang.NegativeArraySizeException", "nbits < 0: %d", INT(1));
    return VM_VOID;
}

NATIVE(bits_cardinality) {
    uint32_t count = 0;
    for (int64_t i = -1; (i = next_bit(vm, REF(0), i + 1, true)) >= 0;)
        count++;
    return vm_int((int32_t)count);
}

NATIVE(bits_equals) {
    if (!vm_is_instance(vm, REF(1), "java.util.BitSet"))
        return vm_int(false);
    for (int64_t i = 0, span = span_of(vm, REF(0), REF(1)); i < span; i++)
        if (bit_at(REF(0), i) != bit_at(REF(1), i))
            return vm_int(false);
    return vm_int(true);
}

NATIVE(bits_to_string) {
    char number[NUMBER_TEXT_BYTES];
    struct string_builder *out = builder_new(vm);
    builder_add_ascii(vm, out, "{");
    for (int64_t i = -1; (i = next_bit(vm, REF(0), i + 1, true)) >= 0;) {
        builder_add_ascii(vm, out, out->length > 1 ? ", " : "");
        builder_add_ascii(vm, out, integer_text(i, true, 10, number));
    }
    builder_add_ascii(vm, out, "}");
    return vm_ref(builder_string(vm, out));
}

static const struct vm_native bit_set_methods[] = {
    METHOD("<init>()V", native_nothing),
    METHOD("<init>(I)V", bits_init_sized),
    METHOD("get(I)Z", bits_get),
    METHOD("set(I)V", bits_set),
    METHOD("set(IZ)V", bits_put),
    METHOD("set(II)V", bits_set_range),
    METHOD("clear()V", bits_clear_all),
    METHOD("clear(I)V", bits_clear),
    METHOD("clear(II)V", bits_clear_range),
    METHOD("flip(I)V", bits_flip),
    METHOD("nextSetBit(I)I", bits_next_set),
    METHOD("nextClearBit(I)I", bits_next_clear),
    METHOD("length()I", bits_length),
    METHOD("isEmpty()Z", bits_is_empty),
    METHOD("cardinality()I", bits_cardinality),
    METHOD("and(" BIT_SET ")V", bits_and),
    METHOD("or(" BIT_SET ")V", bits_or),
    METHOD("xor(" BIT_SET ")V", bits_xor),
    METHOD("andNot(" BIT_SET ")V", bits_and_not),
    METHOD("equals(" OBJECT ")Z", bits_equals),
    METHOD("hashCode()I", NULL),
    METHOD("toString()" STRING, bits_to_string),
    {0},
};

struct crc32_object {
    struct vm_object object;
    uint32_t value;
};

static void add_to_checksum(struct vm *vm, struct crc32_object *checksum, struct slice bytes) {
    const uint32_t polynomial = 0xedb88320;
    uint32_t remainder = ~checksum->value;
    vm_charge(vm, (uint64_t)bytes.size * 4);
    for (size_t i = 0; i < bytes.size; i++) {
        remainder ^= (uint8_t)bytes.data[i];
        for (int bit = 0; bit < 8; bit++)
            remainder = remainder >> 1 ^ (remainder & 1 ? polynomial : 0);
    }
    checksum->value = ~remainder;
}

PERFORMS(checksum_add_byte, add_to_checksum(vm, REF(0), (struct slice){&(char){(char)INT(1)}, 1}))
PERFORMS(checksum_add_all, add_to_checksum(vm, REF(0), bytes_all(ARRAY(1))))
PERFORMS(checksum_add_part, add_to_checksum(vm, REF(0), bytes_part(vm, OUTSIDE_ARRAY, REF(1), INT(2), INT(3))))
PERFORMS(checksum_reset, SELF(crc32_object)->value = 0)
RETURNS(checksum_value, vm_long(SELF(crc32_object)->value))

static const struct vm_native checksum_methods[] = {
    METHOD("<init>()V", native_nothing),
    METHOD("update(I)V", checksum_add_byte),
    METHOD("update([B)V", checksum_add_all),
    METHOD("update([BII)V", checksum_add_part),
    METHOD("reset()V", checksum_reset),
    METHOD("getValue()J", checksum_value),
    {0},
};

const struct vm_library_class bit_classes[] = {
    {.name = "java.util.BitSet",
     .interfaces = "java.lang.Cloneable " SERIALIZABLE,
     FIELDS(bit_set, AT(bit_set, bytes)),
     .methods = bit_set_methods},
    {.name = "java.util.zip.CRC32",
     .interfaces = "java.util.zip.Checksum",
     FIELDS(crc32_object, 0),
     .methods = checksum_methods},
    INTERFACE("java.util.zip.Checksum", NULL, NULL),
    {0},
};
