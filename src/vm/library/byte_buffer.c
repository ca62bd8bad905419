/* The ByteBuffer that lies over an array, and ByteOrder. */
#include "vm/library/library.h"

#define BUFFER "Ljava/nio/Buffer;"
#define BYTE_BUFFER "Ljava/nio/ByteBuffer;"
#define ORDER "Ljava/nio/ByteOrder;"
#define ORDER_CLASS "java.nio.ByteOrder"
#define OVERFLOW "java.nio.BufferOverflowException"
#define UNDERFLOW "java.nio.BufferUnderflowException"
#define THIS SELF(byte_buffer)

/* 0 <= position <= limit <= the array's length. All three are 0 while there is no array. */
struct byte_buffer {
    struct vm_object object;
    struct vm_array *bytes;
    int32_t position, limit;
    bool is_little_endian;
};

static void *order_of(struct vm *vm, bool is_little_endian) {
    return vm_static(vm, ORDER_CLASS, is_little_endian ? "LITTLE_ENDIAN" : "BIG_ENDIAN")->ref;
}

NATIVE(order_start) {
    vm_static(vm, ORDER_CLASS, "BIG_ENDIAN")->ref = vm_new(vm, ORDER_CLASS);
    vm_static(vm, ORDER_CLASS, "LITTLE_ENDIAN")->ref = vm_new(vm, ORDER_CLASS);
    return VM_VOID;
}

RETURNS_REF(order_to_string, string_of(vm, REF(0) == order_of(vm, true) ? "LITTLE_ENDIAN" : "BIG_ENDIAN"))

static const struct vm_native order_methods[] = {
    STATIC("<clinit>()V", order_start), METHOD("toString()" STRING, order_to_string), {0}};

static struct vm_array *array_of(struct vm *vm, const struct byte_buffer *buffer) {
    return vm_not_null(vm, buffer->bytes);
}

static struct byte_buffer *wrapped(struct vm *vm, struct vm_array *bytes, int32_t start, int32_t count) {
    bytes_part(vm, OUT_OF_BOUNDS, bytes, start, count);
    struct byte_buffer *buffer = vm_new(vm, "java.nio.HeapByteBuffer");
    *buffer = (struct byte_buffer){buffer->object, bytes, start, start + count, false};
    return buffer;
}

static int32_t within(struct vm *vm, int32_t value, int32_t most) {
    if (value < 0 || value > most)
        vm_throw_new(vm, ILLEGAL_ARGUMENT, "%d is not from 0 to %d", value, most);
    return value;
}

static void set_limit(struct vm *vm, struct byte_buffer *buffer, int32_t limit) {
    buffer->limit = within(vm, limit, array_of(vm, buffer)->length);
    buffer->position = buffer->position < limit ? buffer->position : limit;
}

/* Returns the next `count` bytes, and advances the position past them. */
static uint8_t *take(struct vm *vm, struct byte_buffer *buffer, size_t count, const char *exception) {
    if (count > (size_t)(buffer->limit - buffer->position))
        vm_throw_plain(vm, exception);
    vm_charge(vm, count / 8);
    buffer->position += (int32_t)count;
    return BYTES(array_of(vm, buffer)) + buffer->position - count;
}

static uint8_t *bytes_at(struct vm *vm, const struct byte_buffer *buffer, int32_t index, int size) {
    require_range(vm, OUT_OF_BOUNDS, index, (int64_t)index + size, buffer->limit);
    return BYTES(buffer->bytes) + index;
}

static union vm_value load(const struct byte_buffer *buffer, const uint8_t *bytes, int size, char kind) {
    uint64_t bits = 0;
    for (int i = 0; i < size; i++)
        bits = bits << 8 | bytes[buffer->is_little_endian ? size - 1 - i : i];
    if (size == sizeof bits)
        return vm_long((int64_t)bits);
    return vm_int(kind == 'B' ? (int8_t)bits : kind == 'S' ? (int16_t)bits : (int32_t)bits);
}

static void store(const struct byte_buffer *buffer, uint8_t *bytes, int size, union vm_value value) {
    uint64_t bits = size == sizeof bits ? (uint64_t)value.j : (uint32_t)value.i;
    for (int i = 0; i < size; i++, bits >>= 8)
        bytes[buffer->is_little_endian ? i : size - 1 - i] = (uint8_t)bits;
}

static void get_bytes(struct vm *vm, struct byte_buffer *buffer, struct vm_array *to, int32_t start, int32_t count) {
    size_t size = bytes_part(vm, OUT_OF_BOUNDS, to, start, count).size;
    memmove(BYTES(to) + start, take(vm, buffer, size, UNDERFLOW), size);
}

static void put_bytes(struct vm *vm, struct byte_buffer *buffer, struct slice bytes) {
    memmove(take(vm, buffer, bytes.size, OVERFLOW), bytes.data, bytes.size);
}

#define DEFINE_ACCESS(name, kind, size)                                                                                \
    RETURNS(get_##name, load(THIS, take(vm, THIS, size, UNDERFLOW), size, kind))                                       \
    RETURNS(get_##name##_at, load(THIS, bytes_at(vm, THIS, INT(1), size), size, kind))                                 \
    RETURNS_SELF(put_##name, store(THIS, take(vm, THIS, size, OVERFLOW), size, args[1]))                               \
    RETURNS_SELF(put_##name##_at, store(THIS, bytes_at(vm, THIS, INT(1), size), size, args[2]))
#define ACCESS_METHODS(name, word, type)                                                                               \
    METHOD("get" word "()" type, get_##name), METHOD("get" word "(I)" type, get_##name##_at),                          \
        METHOD("put" word "(" type ")" BYTE_BUFFER, put_##name),                                                       \
        METHOD("put" word "(I" type ")" BYTE_BUFFER, put_##name##_at)

DEFINE_ACCESS(byte, 'B', 1)
DEFINE_ACCESS(short, 'S', 2)
DEFINE_ACCESS(char, 'C', 2)
DEFINE_ACCESS(int, 'I', 4)
DEFINE_ACCESS(long, 'J', 8)
RETURNS_REF(allocate, wrapped(vm, vm_new_array(vm, "[B", within(vm, INT(0), INT32_MAX)), 0, INT(0)))
RETURNS_REF(wrap_all, wrapped(vm, REF(0), 0, ARRAY(0)->length))
RETURNS_REF(wrap_part, wrapped(vm, REF(0), INT(1), INT(2)))
RETURNS_SELF(get_all, get_bytes(vm, THIS, REF(1), 0, ARRAY(1)->length))
RETURNS_SELF(get_part, get_bytes(vm, THIS, REF(1), INT(2), INT(3)))
RETURNS_SELF(put_all, put_bytes(vm, THIS, bytes_all(ARRAY(1))))
RETURNS_SELF(put_part, put_bytes(vm, THIS, bytes_part(vm, OUT_OF_BOUNDS, REF(1), INT(2), INT(3))))
RETURNS_REF(get_array, array_of(vm, THIS))
RETURNS_REF(get_order, order_of(vm, THIS->is_little_endian))
RETURNS_SELF(change_order, THIS->is_little_endian = REF(1) != order_of(vm, false))
RETURNS_INT(get_capacity, array_of(vm, THIS)->length)
RETURNS_INT(get_position, THIS->position)
RETURNS_INT(get_limit, THIS->limit)
RETURNS_INT(remaining, THIS->limit - THIS->position)
RETURNS_INT(has_remaining, THIS->position < THIS->limit)
RETURNS_SELF(change_position, THIS->position = within(vm, INT(1), THIS->limit))
RETURNS_SELF(change_limit, set_limit(vm, THIS, INT(1)))
RETURNS_SELF(flip, (THIS->limit = THIS->position, THIS->position = 0))
RETURNS_SELF(clear, (THIS->limit = array_of(vm, THIS)->length, THIS->position = 0))
RETURNS_SELF(to_start, THIS->position = 0)

/* Code that is compiled against Java 9 or later expects the narrower result. */
#define CURSOR_METHODS(result)                                                                                         \
    METHOD("position(I)" result, change_position), METHOD("limit(I)" result, change_limit),                            \
        METHOD("flip()" result, flip), METHOD("clear()" result, clear), METHOD("rewind()" result, to_start)

static const struct vm_native byte_buffer_methods[] = {
    STATIC("allocate(I)" BYTE_BUFFER, allocate),
    STATIC("wrap([B)" BYTE_BUFFER, wrap_all),
    STATIC("wrap([BII)" BYTE_BUFFER, wrap_part),
    ACCESS_METHODS(byte, "", "B"),
    ACCESS_METHODS(short, "Short", "S"),
    ACCESS_METHODS(char, "Char", "C"),
    ACCESS_METHODS(int, "Int", "I"),
    ACCESS_METHODS(int, "Float", "F"),
    ACCESS_METHODS(long, "Long", "J"),
    ACCESS_METHODS(long, "Double", "D"),
    METHOD("get([B)" BYTE_BUFFER, get_all),
    METHOD("get([BII)" BYTE_BUFFER, get_part),
    METHOD("put([B)" BYTE_BUFFER, put_all),
    METHOD("put([BII)" BYTE_BUFFER, put_part),
    METHOD("array()[B", get_array),
    METHOD("order()" ORDER, get_order),
    METHOD("order(" ORDER ")" BYTE_BUFFER, change_order),
    METHOD("capacity()I", get_capacity),
    METHOD("position()I", get_position),
    METHOD("limit()I", get_limit),
    METHOD("remaining()I", remaining),
    METHOD("hasRemaining()Z", has_remaining),
    CURSOR_METHODS(BUFFER),
    CURSOR_METHODS(BYTE_BUFFER),
    METHOD("equals(" OBJECT ")Z", NULL),
    METHOD("hashCode()I", NULL),
    METHOD("toString()" STRING, NULL),
    {0},
};

const struct vm_library_class byte_buffer_classes[] = {
    {.name = ORDER_CLASS,
     .flags = VM_FINAL,
     .methods = order_methods,
     .statics = "BIG_ENDIAN:" ORDER " LITTLE_ENDIAN:" ORDER},
    {.name = "java.nio.Buffer", .flags = VM_ABSTRACT},
    {.name = "java.nio.ByteBuffer",
     .super = "java.nio.Buffer",
     .interfaces = "java.lang.Comparable",
     .flags = VM_ABSTRACT,
     FIELDS(byte_buffer, AT(byte_buffer, bytes)),
     .methods = byte_buffer_methods},
    {.name = "java.nio.HeapByteBuffer", .super = "java.nio.ByteBuffer", .flags = VM_FINAL},
    {.name = OVERFLOW, .super = "java.lang.RuntimeException"},
    {.name = UNDERFLOW, .super = "java.lang.RuntimeException"},
    {0},
};
