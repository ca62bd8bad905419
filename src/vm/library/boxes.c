/* Number and the eight boxes. */
#include "vm/library/library.h"

#include <math.h>

static const struct box_type {
    char kind;
    const char *name, *primitive;
} box_types[] = {
    {'I', "java.lang.Integer", "int"},     {'J', "java.lang.Long", "long"},     {'C', "java.lang.Character", "char"},
    {'Z', "java.lang.Boolean", "boolean"}, {'D', "java.lang.Double", "double"}, {'F', "java.lang.Float", "float"},
    {'B', "java.lang.Byte", "byte"},       {'S', "java.lang.Short", "short"},
};

/* Bytecode can read any static field, so the cache's array is hidden inside an object. */
struct box_cache {
    struct vm_object object;
    struct vm_array *boxes;
};

enum { MIN_CACHED = -128, CACHED_COUNT = 256 };

static const struct box_type *type_of_kind(char kind) {
    const struct box_type *type = box_types;
    while (type->kind != kind && type < box_types + COUNT_OF(box_types) - 1)
        type++;
    return type;
}

static const char *box_name(char kind) {
    return type_of_kind(kind)->name;
}

char box_kind(struct vm *vm, const void *object) {
    for (size_t i = 0; object && i < COUNT_OF(box_types); i++)
        if (vm_class_of(object) == vm_class(vm, box_types[i].name))
            return box_types[i].kind;
    return 0;
}

static struct box *new_box(struct vm *vm, const char *class_name, union vm_value value) {
    struct box *box = vm_new(vm, class_name);
    box->value = value;
    return box;
}

struct box *box_of(struct vm *vm, char kind, union vm_value value) {
    const char *name = box_name(kind);
    int64_t number = kind == 'J' ? value.j : value.i;
    if (kind == 'F' || kind == 'D' || number < MIN_CACHED || number >= MIN_CACHED + CACHED_COUNT)
        return new_box(vm, name, value);
    struct box_cache *cache = vm_not_null(vm, vm_static(vm, name, "$cache")->ref); /* <clinit> may be stubbed */
    void **cached = &ITEMS(cache->boxes)[number - MIN_CACHED];
    if (!*cached)
        *cached = new_box(vm, name, value);
    return *cached;
}

static void start_class(struct vm *vm, char kind) {
    const struct box_type *type = type_of_kind(kind);
    vm_static(vm, type->name, "TYPE")->ref = vm_class_mirror(vm, vm_class(vm, type->primitive));
    struct box_cache *cache = vm_new(vm, "java.lang.BoxCache");
    cache->boxes = vm_new_array(vm, OBJECT_ARRAY, CACHED_COUNT);
    vm_static(vm, type->name, "$cache")->ref = cache;
    if (kind == 'Z') {
        vm_static(vm, type->name, "TRUE")->ref = box_of(vm, kind, vm_int(true));
        vm_static(vm, type->name, "FALSE")->ref = box_of(vm, kind, vm_int(false));
    }
}

/* The bits of a value, with one pattern for every NaN. */
static int64_t bits_of(char kind, union vm_value value) {
    if (kind == 'D')
        return isnan(value.d) ? INT64_C(0x7ff8000000000000) : value.j;
    return kind == 'J' ? value.j : kind == 'F' && isnan(value.f) ? 0x7fc00000 : value.i;
}

int32_t value_hash(char kind, union vm_value value) {
    uint64_t bits = (uint64_t)bits_of(kind, value);
    if (kind == 'Z')
        return bits ? 1231 : 1237;
    return (int32_t)(kind == 'J' || kind == 'D' ? bits ^ bits >> 32 : bits);
}

int32_t value_compare(char kind, union vm_value a, union vm_value b) {
    int64_t x = bits_of(kind, a), y = bits_of(kind, b);
    if (kind == 'B' || kind == 'S' || kind == 'C')
        return (int32_t)(x - y);
    /* As integers, the bits of two negative reals are in reverse order. */
    return (kind == 'F' || kind == 'D') && x < 0 && y < 0 ? COMPARE(y, x) : COMPARE(x, y);
}

int64_t saturated(double value, int64_t least, int64_t most) {
    return isnan(value) ? 0 : value <= (double)least ? least : value >= (double)most ? most : (int64_t)value;
}

static union vm_value converted(char from, union vm_value value, char to) {
    if (from == 'F' || from == 'D') {
        double real = from == 'F' ? value.f : value.d;
        if (to == 'F' || to == 'D')
            return to == 'F' ? vm_float((float)real) : vm_double(real);
        return to == 'J' ? vm_long(saturated(real, INT64_MIN, INT64_MAX))
                         : vm_int((int32_t)saturated(real, INT32_MIN, INT32_MAX));
    }
    int64_t whole = from == 'J' ? value.j : value.i;
    return to == 'F'   ? vm_float((float)whole)
           : to == 'D' ? vm_double((double)whole)
           : to == 'J' ? vm_long(whole)
                       : vm_int((int32_t)whole);
}

static union vm_value parsed(struct vm *vm, char kind, struct vm_string *string, int32_t radix) {
    if (kind == 'Z')
        return ASK1(string_of(vm, "true"), "equalsIgnoreCase(" STRING ")Z", string);
    if (kind == 'F' || kind == 'D')
        return converted('D', vm_double(parse_real(vm, string, kind == 'F')), kind);
    int64_t value = parse_integer(vm, string, radix, kind == 'J' ? INT64_MAX : INT32_MAX);
    if ((kind == 'B' && value != (int8_t)value) || (kind == 'S' && value != (int16_t)value))
        vm_throw_new(vm, "java.lang.NumberFormatException", "Value out of range. Value:\"%s\" Radix:%d",
                     utf8_of(vm, vm_text_of(vm, string)), radix);
    return converted('J', vm_long(value), kind);
}

#define BOXED(n) (((struct box *)REF(n))->value)

PERFORMS(box_init, BOXED(0) = args[1])
RETURNS(box_value, BOXED(0))

/* The methods common to all boxes: first their functions, then their table rows. */
#define DEFINE_BOX(name, kind)                                                                                         \
    PERFORMS(name##_start, start_class(vm, kind))                                                                      \
    RETURNS_REF(name##_box, box_of(vm, kind, args[0]))                                                                 \
    RETURNS_REF(name##_text, string_of_value(vm, kind, args[0]))                                                       \
    RETURNS_INT(name##_hash, value_hash(kind, args[0]))                                                                \
    RETURNS_INT(name##_compare, value_compare(kind, args[0], args[1]))                                                 \
    RETURNS_REF(name##_to_string, string_of_value(vm, kind, BOXED(0)))                                                 \
    RETURNS_INT(name##_hash_code, value_hash(kind, BOXED(0)))                                                          \
    RETURNS_INT(name##_equals, REF(1) && vm_class_of(REF(0)) == vm_class_of(REF(1)) &&                                 \
                                   bits_of(kind, BOXED(0)) == bits_of(kind, BOXED(1)))                                 \
    RETURNS_INT(name##_compare_to, (vm_cast(vm, NOT_NULL(1), box_name(kind)), value_compare(kind, BOXED(0), BOXED(1))))
#define BOX_METHODS(name, type, self)                                                                                  \
    STATIC("<clinit>()V", name##_start), METHOD("<init>(" type ")V", box_init),                                        \
        STATIC("valueOf(" type ")" self, name##_box), STATIC("toString(" type ")" STRING, name##_text),                \
        STATIC("hashCode(" type ")I", name##_hash), STATIC("compare(" type type ")I", name##_compare),                 \
        METHOD("toString()" STRING, name##_to_string), METHOD("hashCode()I", name##_hash_code),                        \
        METHOD("equals(" OBJECT ")Z", name##_equals), METHOD("compareTo(" self ")I", name##_compare_to),               \
        METHOD("compareTo(" OBJECT ")I", name##_compare_to)

#define DEFINE_PARSED_BOX(name, kind)                                                                                  \
    DEFINE_BOX(name, kind)                                                                                             \
    RETURNS(name##_parse, parsed(vm, kind, REF(0), 10))                                                                \
    RETURNS_REF(name##_parse_box, box_of(vm, kind, parsed(vm, kind, REF(0), 10)))
#define PARSED_BOX_METHODS(name, parser, type, self)                                                                   \
    BOX_METHODS(name, type, self), STATIC(parser "(" STRING ")" type, name##_parse),                                   \
        STATIC("valueOf(" STRING ")" self, name##_parse_box)

/* A sign, and then 0x, # or 0 for the radix, come before the digits. */
static union vm_value decoded(struct vm *vm, char kind, struct vm_string *string) {
    struct vm_text text = vm_text_of(vm, string);
    const char *ascii = utf8_of(vm, text), *body = ascii + (*ascii == '-' || *ascii == '+');
    int32_t prefix = *body == '#' ? 1 : *body == '0' && (body[1] == 'x' || body[1] == 'X') ? 2 : 0;
    struct string_builder *digits = builder_new(vm);
    builder_add_ascii(vm, digits, *ascii == '-' ? "-" : "+");
    builder_add(vm, digits, text_part(text, (int32_t)(body - ascii) + prefix, text.length));
    return parsed(vm, kind, builder_string(vm, digits), prefix ? 16 : *body == '0' ? 8 : 10);
}

#define DEFINE_WHOLE_BOX(name, kind)                                                                                   \
    DEFINE_PARSED_BOX(name, kind)                                                                                      \
    RETURNS_REF(name##_decode, box_of(vm, kind, decoded(vm, kind, REF(0))))                                            \
    RETURNS(name##_parse_radix, parsed(vm, kind, REF(0), INT(1)))                                                      \
    RETURNS_REF(name##_parse_radix_box, box_of(vm, kind, parsed(vm, kind, REF(0), INT(1))))
#define WHOLE_BOX_METHODS(name, parser, type, self)                                                                    \
    PARSED_BOX_METHODS(name, parser, type, self), STATIC(parser "(" STRING "I)" type, name##_parse_radix),             \
        STATIC("valueOf(" STRING "I)" self, name##_parse_radix_box), STATIC("decode(" STRING ")" self, name##_decode)

DEFINE_BOX(char, 'C')
DEFINE_PARSED_BOX(boolean, 'Z')
DEFINE_PARSED_BOX(float, 'F')
DEFINE_PARSED_BOX(double, 'D')
DEFINE_WHOLE_BOX(byte, 'B')
DEFINE_WHOLE_BOX(short, 'S')
DEFINE_WHOLE_BOX(int, 'I')
DEFINE_WHOLE_BOX(long, 'J')

RETURNS(as_int, converted(box_kind(vm, REF(0)), BOXED(0), 'I'))
RETURNS(as_long, converted(box_kind(vm, REF(0)), BOXED(0), 'J'))
RETURNS(as_float, converted(box_kind(vm, REF(0)), BOXED(0), 'F'))
RETURNS(as_double, converted(box_kind(vm, REF(0)), BOXED(0), 'D'))
RETURNS_INT(as_byte, (int8_t)ASK(REF(0), "intValue()I").i)
RETURNS_INT(as_short, (int16_t)ASK(REF(0), "intValue()I").i)

static const struct vm_native number_methods[] = {
    METHOD("<init>()V", native_nothing), METHOD("byteValue()B", as_byte), METHOD("shortValue()S", as_short), {0}};
static const struct vm_native conversions[] = {METHOD("intValue()I", as_int),
                                               METHOD("longValue()J", as_long),
                                               METHOD("floatValue()F", as_float),
                                               METHOD("doubleValue()D", as_double),
                                               {0}};

static struct vm_string *in_radix(struct vm *vm, int64_t value, bool is_signed, int32_t radix) {
    char text[NUMBER_TEXT_BYTES];
    return string_of(vm, integer_text(value, is_signed, radix, text));
}

static uint64_t rotated_left(uint64_t bits, uint32_t distance, uint32_t width) {
    distance %= width;
    return distance ? bits << distance | bits >> (width - distance) : bits;
}

static uint64_t reversed(uint64_t bits, int width) {
    uint64_t result = 0;
    for (int i = 0; i < width; i++)
        result = result << 1 | (bits >> i & 1);
    return result;
}

static uint64_t divisor(struct vm *vm, uint64_t value) {
    if (!value)
        vm_throw_new(vm, "java.lang.ArithmeticException", "divide by zero");
    return value;
}

/* Integer's and Long's operations on bits. SIGNED reads an argument, BITS zero-extends one, and MAKE is the result. */
#define DEFINE_BITS(name, width, SIGNED, BITS, MAKE)                                                                   \
    RETURNS_REF(name##_radix, in_radix(vm, SIGNED(0), true, INT(1)))                                                   \
    RETURNS_REF(name##_hex, in_radix(vm, (int64_t)BITS(0), false, 16))                                                 \
    RETURNS_REF(name##_octal, in_radix(vm, (int64_t)BITS(0), false, 8))                                                \
    RETURNS_REF(name##_binary, in_radix(vm, (int64_t)BITS(0), false, 2))                                               \
    RETURNS_REF(name##_unsigned, in_radix(vm, (int64_t)BITS(0), false, 10))                                            \
    RETURNS_INT(name##_bit_count, __builtin_popcountll(BITS(0)))                                                       \
    RETURNS_INT(name##_leading_zeros, BITS(0) ? __builtin_clzll(BITS(0)) - (64 - (width)) : (width))                   \
    RETURNS_INT(name##_trailing_zeros, BITS(0) ? __builtin_ctzll(BITS(0)) : (width))                                   \
    RETURNS_INT(name##_signum, COMPARE(SIGNED(0), 0))                                                                  \
    RETURNS_INT(name##_compare_unsigned, COMPARE(BITS(0), BITS(1)))                                                    \
    RETURNS(name##_highest_bit, MAKE(BITS(0) ? UINT64_C(1) << (63 - __builtin_clzll(BITS(0))) : 0))                    \
    RETURNS(name##_lowest_bit, MAKE(BITS(0) & (0 - BITS(0))))                                                          \
    RETURNS(name##_rotate_left, MAKE(rotated_left(BITS(0), (uint32_t)INT(1), width)))                                  \
    RETURNS(name##_rotate_right, MAKE(rotated_left(BITS(0), 0 - (uint32_t)INT(1), width)))                             \
    RETURNS(name##_reverse, MAKE(reversed(BITS(0), width)))                                                            \
    RETURNS(name##_reverse_bytes, MAKE(__builtin_bswap64(BITS(0)) >> (64 - (width))))                                  \
    RETURNS(name##_divide_unsigned, MAKE(BITS(0) / divisor(vm, BITS(1))))                                              \
    RETURNS(name##_remainder_unsigned, MAKE(BITS(0) % divisor(vm, BITS(1))))                                           \
    RETURNS(name##_sum, MAKE(BITS(0) + BITS(1)))                                                                       \
    RETURNS(name##_min, args[SIGNED(1) < SIGNED(0)])                                                                   \
    RETURNS(name##_max, args[SIGNED(1) > SIGNED(0)])
#define BITS_METHODS(name, type)                                                                                       \
    STATIC("toString(" type "I)" STRING, name##_radix), STATIC("toHexString(" type ")" STRING, name##_hex),            \
        STATIC("toOctalString(" type ")" STRING, name##_octal),                                                        \
        STATIC("toBinaryString(" type ")" STRING, name##_binary),                                                      \
        STATIC("toUnsignedString(" type ")" STRING, name##_unsigned), STATIC("bitCount(" type ")I", name##_bit_count), \
        STATIC("numberOfLeadingZeros(" type ")I", name##_leading_zeros),                                               \
        STATIC("numberOfTrailingZeros(" type ")I", name##_trailing_zeros), STATIC("signum(" type ")I", name##_signum), \
        STATIC("compareUnsigned(" type type ")I", name##_compare_unsigned),                                            \
        STATIC("highestOneBit(" type ")" type, name##_highest_bit),                                                    \
        STATIC("lowestOneBit(" type ")" type, name##_lowest_bit),                                                      \
        STATIC("rotateLeft(" type "I)" type, name##_rotate_left),                                                      \
        STATIC("rotateRight(" type "I)" type, name##_rotate_right), STATIC("reverse(" type ")" type, name##_reverse),  \
        STATIC("reverseBytes(" type ")" type, name##_reverse_bytes),                                                   \
        STATIC("divideUnsigned(" type type ")" type, name##_divide_unsigned),                                          \
        STATIC("remainderUnsigned(" type type ")" type, name##_remainder_unsigned),                                    \
        STATIC("sum(" type type ")" type, name##_sum), STATIC("min(" type type ")" type, name##_min),                  \
        STATIC("max(" type type ")" type, name##_max)

#define INT_BITS(n) ((uint64_t)(uint32_t)INT(n))
#define LONG_BITS(n) ((uint64_t)LONG(n))
#define MAKE_INT(bits) vm_int((int32_t)(bits))
#define MAKE_LONG(bits) vm_long((int64_t)(bits))

DEFINE_BITS(int, 32, INT, INT_BITS, MAKE_INT)
DEFINE_BITS(long, 64, LONG, LONG_BITS, MAKE_LONG)
RETURNS(int_unsigned_long, vm_long((uint32_t)INT(0)))
RETURNS_INT(byte_unsigned_int, INT(0) & 0xff)
RETURNS_INT(short_unsigned_int, INT(0) & 0xffff)

#define DEFINE_REAL(name, member)                                                                                      \
    RETURNS_INT(name##_is_nan, isnan(args[0].member) != 0)                                                             \
    RETURNS_INT(name##_is_infinite, isinf(args[0].member) != 0)                                                        \
    RETURNS_INT(name##_is_finite, isfinite(args[0].member) != 0)                                                       \
    RETURNS(name##_box_is_nan, name##_is_nan(vm, &BOXED(0)))                                                           \
    RETURNS(name##_box_is_infinite, name##_is_infinite(vm, &BOXED(0)))                                                 \
    RETURNS(name##_sum, vm_##name(args[0].member + args[1].member))
#define REAL_METHODS(name, type)                                                                                       \
    STATIC("isNaN(" type ")Z", name##_is_nan), STATIC("isInfinite(" type ")Z", name##_is_infinite),                    \
        STATIC("isFinite(" type ")Z", name##_is_finite), METHOD("isNaN()Z", name##_box_is_nan),                        \
        METHOD("isInfinite()Z", name##_box_is_infinite), STATIC("sum(" type type ")" type, name##_sum)

DEFINE_REAL(float, f)
DEFINE_REAL(double, d)
RETURNS_INT(float_bits, (int32_t)bits_of('F', args[0]))
RETURNS(double_bits, vm_long(bits_of('D', args[0])))

static const struct vm_native char_methods[] = {
    BOX_METHODS(char, "C", LANG(Character)), METHOD("charValue()C", box_value), {0}};
static const struct vm_native boolean_methods[] = {
    PARSED_BOX_METHODS(boolean, "parseBoolean", "Z", LANG(Boolean)), METHOD("booleanValue()Z", box_value), {0}};
static const struct vm_native byte_methods[] = {
    WHOLE_BOX_METHODS(byte, "parseByte", "B", LANG(Byte)), STATIC("toUnsignedInt(B)I", byte_unsigned_int), {0}};
static const struct vm_native short_methods[] = {
    WHOLE_BOX_METHODS(short, "parseShort", "S", LANG(Short)), STATIC("toUnsignedInt(S)I", short_unsigned_int), {0}};
static const struct vm_native int_methods[] = {WHOLE_BOX_METHODS(int, "parseInt", "I", LANG(Integer)),
                                               BITS_METHODS(int, "I"),
                                               STATIC("toUnsignedLong(I)J", int_unsigned_long),
                                               {0}};
static const struct vm_native long_methods[] = {
    WHOLE_BOX_METHODS(long, "parseLong", "J", LANG(Long)), BITS_METHODS(long, "J"), {0}};
static const struct vm_native float_methods[] = {
    PARSED_BOX_METHODS(float, "parseFloat", "F", LANG(Float)),
    REAL_METHODS(float, "F"),
    STATIC("floatToIntBits(F)I", float_bits),
    STATIC("floatToRawIntBits(F)I", native_first_argument),
    STATIC("intBitsToFloat(I)F", native_first_argument),
    {0},
};
static const struct vm_native double_methods[] = {
    PARSED_BOX_METHODS(double, "parseDouble", "D", LANG(Double)),
    REAL_METHODS(double, "D"),
    STATIC("doubleToLongBits(D)J", double_bits),
    STATIC("doubleToRawLongBits(D)J", native_first_argument),
    STATIC("longBitsToDouble(J)D", native_first_argument),
    {0},
};

#define BOX_STATICS "TYPE:" CLASS " $cache:" OBJECT
#define BOX_CLASS(class, table)                                                                                        \
    .name = "java.lang." class, .interfaces = "java.lang.Comparable " SERIALIZABLE, .flags = VM_FINAL, FIELDS(box, 0), \
    .methods = (table)
#define NUMBER_CLASS(class, table)                                                                                     \
    BOX_CLASS(class, table), .super = "java.lang.Number", .more_methods = conversions, .statics = BOX_STATICS

const struct vm_library_class box_classes[] = {
    {.name = "java.lang.Number", .interfaces = SERIALIZABLE, .flags = VM_ABSTRACT, .methods = number_methods},
    {.name = "java.lang.BoxCache", .flags = VM_FINAL, FIELDS(box_cache, AT(box_cache, boxes))},
    {BOX_CLASS("Character", char_methods), .more_methods = character_methods, .statics = BOX_STATICS},
    {BOX_CLASS("Boolean", boolean_methods), .statics = BOX_STATICS " TRUE:" LANG(Boolean) " FALSE:" LANG(Boolean)},
    {NUMBER_CLASS("Byte", byte_methods)},
    {NUMBER_CLASS("Short", short_methods)},
    {NUMBER_CLASS("Integer", int_methods)},
    {NUMBER_CLASS("Long", long_methods)},
    {NUMBER_CLASS("Float", float_methods)},
    {NUMBER_CLASS("Double", double_methods)},
    {0},
};
