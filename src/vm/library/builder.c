/* StringBuilder and StringBuffer, which differ only in a lock that one thread does not need. */
#include "vm/library/library.h"

#define BUILT builder_text(REF(0))

struct string_builder *builder_new(struct vm *vm) {
    return vm_new(vm, "java.lang.StringBuilder");
}

struct vm_text builder_text(const struct string_builder *builder) {
    static const uint16_t nothing[1];
    return (struct vm_text){builder->chars ? UNITS(builder->chars) : nothing, builder->length};
}

struct vm_string *builder_string(struct vm *vm, const struct string_builder *builder) {
    return string_of_text(vm, builder_text(builder));
}

/* Replaces the units between `from` and `to` by a gap, which the caller fills. */
static uint16_t *open_gap(struct vm *vm, struct string_builder *builder, int32_t from, int32_t to, int64_t size) {
    int64_t length = builder->length - (to - from) + size;
    vm_charge(vm, 1 + (uint64_t)(size + builder->length - to) / 8);
    if (!builder->chars)
        builder->chars = vm_new_array(vm, "[C", length + 16);
    else if (length > builder->chars->length)
        builder->chars = array_resized(vm, builder->chars, length + length / 2);
    uint16_t *units = UNITS(builder->chars);
    memmove(units + from + size, units + to, (size_t)(builder->length - to) * sizeof *units);
    builder->length = (int32_t)length;
    return units + from;
}

static void splice(struct vm *vm, struct string_builder *builder, int32_t from, int32_t to, struct vm_text text) {
    to = to > builder->length ? builder->length : to;
    require_range(vm, OUTSIDE_STRING, from, to, builder->length);
    memcpy(open_gap(vm, builder, from, to, text.length), text.units, (size_t)text.length * sizeof *text.units);
}

void builder_add(struct vm *vm, struct string_builder *builder, struct vm_text text) {
    splice(vm, builder, builder->length, builder->length, text);
}

void builder_add_ascii(struct vm *vm, struct string_builder *builder, const char *text) {
    for (uint16_t *gap = open_gap(vm, builder, builder->length, builder->length, (int64_t)strlen(text)); *text; text++)
        *gap++ = (uint8_t)*text;
}

void builder_repeat(struct vm *vm, struct string_builder *builder, uint16_t unit, int64_t count) {
    uint16_t *gap = open_gap(vm, builder, builder->length, builder->length, count > 0 ? count : 0);
    for (int64_t i = 0; i < count; i++)
        gap[i] = unit;
}

void builder_add_code_point(struct vm *vm, struct string_builder *builder, int32_t code_point) {
    if (code_point < 0 || code_point > 0x10ffff)
        vm_throw_new(vm, ILLEGAL_ARGUMENT, "Not a valid Unicode code point: 0x%X", (unsigned)code_point);
    uint16_t units[2];
    builder_add(vm, builder, code_point_text(code_point, units));
}

static struct vm_text text_of_value(struct vm *vm, char kind, union vm_value value) {
    struct vm_string *string = string_of_value(vm, kind, value);
    return vm_text_of(vm, string ? string : string_of(vm, "null"));
}

void builder_add_object(struct vm *vm, struct string_builder *builder, void *object) {
    builder_add(vm, builder, text_of_value(vm, 'L', vm_ref(object)));
}

static struct vm_text chars_or_null(struct vm *vm, void *char_sequence) {
    return text_of_chars(vm, char_sequence ? char_sequence : string_of(vm, "null"));
}

static void add_part(struct vm *vm, struct string_builder *builder, struct vm_text text, int32_t from, int64_t to) {
    require_range(vm, OUT_OF_BOUNDS, from, to, text.length);
    builder_add(vm, builder, text_part(text, from, (int32_t)to));
}

static void add_integer(struct vm *vm, struct string_builder *builder, int64_t value) {
    char text[NUMBER_TEXT_BYTES];
    builder_add_ascii(vm, builder, integer_text(value, true, 10, text));
}

static uint16_t *unit_at(struct vm *vm, struct string_builder *builder, int32_t index) {
    require_index(vm, OUTSIDE_STRING, index, builder->length);
    return UNITS(builder->chars) + index;
}

static struct vm_string *built_part(struct vm *vm, struct string_builder *builder, int32_t from, int32_t to) {
    require_range(vm, OUTSIDE_STRING, from, to, builder->length);
    return string_of_text(vm, text_part(builder_text(builder), from, to));
}

PERFORMS(init_text, builder_add(vm, REF(0), text_of_chars(vm, REF(1))))
RETURNS_SELF(append_object, builder_add_object(vm, REF(0), REF(1)))
RETURNS_SELF(append_char, builder_repeat(vm, REF(0), (uint16_t)INT(1), 1))
RETURNS_SELF(append_int, add_integer(vm, REF(0), INT(1)))
RETURNS_SELF(append_long, add_integer(vm, REF(0), LONG(1)))
RETURNS_SELF(append_boolean, builder_add_ascii(vm, REF(0), INT(1) ? "true" : "false"))
RETURNS_SELF(append_float, builder_add(vm, REF(0), text_of_value(vm, 'F', args[1])))
RETURNS_SELF(append_double, builder_add(vm, REF(0), text_of_value(vm, 'D', args[1])))
RETURNS_SELF(append_array, builder_add(vm, REF(0), text_of_value(vm, '[', args[1])))
RETURNS_SELF(append_array_part, add_part(vm, REF(0), (struct vm_text){UNITS(ARRAY(1)), ARRAY(1)->length}, INT(2),
                                         (int64_t)INT(2) + INT(3)))
RETURNS_SELF(append_chars, builder_add(vm, REF(0), chars_or_null(vm, REF(1))))
RETURNS_SELF(append_chars_part, add_part(vm, REF(0), chars_or_null(vm, REF(1)), INT(2), INT(3)))
RETURNS_SELF(append_code_point, builder_add_code_point(vm, REF(0), INT(1)))
RETURNS_SELF(insert_object, splice(vm, REF(0), INT(1), INT(1), text_of_value(vm, 'L', args[2])))
RETURNS_SELF(insert_char, splice(vm, REF(0), INT(1), INT(1), text_of_value(vm, 'C', args[2])))
RETURNS_SELF(insert_int, splice(vm, REF(0), INT(1), INT(1), text_of_value(vm, 'I', args[2])))
RETURNS_SELF(insert_long, splice(vm, REF(0), INT(1), INT(1), text_of_value(vm, 'J', args[2])))
RETURNS_SELF(insert_boolean, splice(vm, REF(0), INT(1), INT(1), text_of_value(vm, 'Z', args[2])))
RETURNS_SELF(insert_float, splice(vm, REF(0), INT(1), INT(1), text_of_value(vm, 'F', args[2])))
RETURNS_SELF(insert_double, splice(vm, REF(0), INT(1), INT(1), text_of_value(vm, 'D', args[2])))
RETURNS_SELF(insert_array, splice(vm, REF(0), INT(1), INT(1), text_of_value(vm, '[', args[2])))
RETURNS_SELF(replace_range, splice(vm, REF(0), INT(1), INT(2), TEXT(3)))
RETURNS_SELF(delete_range, splice(vm, REF(0), INT(1), INT(2), (struct vm_text){&(uint16_t){0}, 0}))
RETURNS_SELF(delete_char, (unit_at(vm, REF(0), INT(1)), open_gap(vm, REF(0), INT(1), INT(1) + 1, 0)))
RETURNS_INT(length, SELF(string_builder)->length)
RETURNS_INT(char_at, *unit_at(vm, REF(0), INT(1)))
PERFORMS(set_char_at, *unit_at(vm, REF(0), INT(1)) = (uint16_t)INT(2))
RETURNS_REF(to_string, builder_string(vm, REF(0)))
RETURNS_REF(substring_from, built_part(vm, REF(0), INT(1), SELF(string_builder)->length))
RETURNS_REF(substring_between, built_part(vm, REF(0), INT(1), INT(2)))
RETURNS_INT(index_of, text_find(vm, BUILT, TEXT(1), 0, 1))
RETURNS_INT(index_from, text_find(vm, BUILT, TEXT(1), INT(2), 1))
RETURNS_INT(last_index_of, text_find(vm, BUILT, TEXT(1), INT32_MAX, -1))

NATIVE(init_capacity) {
    if (INT(1) < 0)
        vm_throw_new(vm, "java.lang.NegativeArraySizeException", "%d", INT(1));
    return VM_VOID;
}

NATIVE(set_length) {
    struct string_builder *self = REF(0);
    require_range(vm, OUTSIDE_STRING, 0, INT(1), INT32_MAX);
    builder_repeat(vm, self, 0, INT(1) - self->length);
    self->length = INT(1);
    return VM_VOID;
}

/* A surrogate pair keeps its order. */
NATIVE(reverse) {
    struct vm_text text = vm_text_of(vm, builder_string(vm, REF(0)));
    for (int32_t i = 0, size; i < text.length; i += size) {
        size = code_point_units(text_code_point(text, i));
        memcpy(unit_at(vm, REF(0), text.length - i - size), text.units + i, (size_t)size * sizeof *text.units);
    }
    return args[0];
}

static const struct vm_native common_methods[] = {
    METHOD("<init>()V", native_nothing),
    METHOD("<init>(I)V", init_capacity),
    METHOD("<init>(" STRING ")V", init_text),
    METHOD("<init>(" CHARS ")V", init_text),
    METHOD("length()I", length),
    METHOD("charAt(I)C", char_at),
    METHOD("setCharAt(IC)V", set_char_at),
    METHOD("setLength(I)V", set_length),
    METHOD("ensureCapacity(I)V", native_nothing),
    METHOD("toString()" STRING, to_string),
    METHOD("substring(I)" STRING, substring_from),
    METHOD("substring(II)" STRING, substring_between),
    METHOD("subSequence(II)" CHARS, substring_between),
    METHOD("indexOf(" STRING ")I", index_of),
    METHOD("indexOf(" STRING "I)I", index_from),
    METHOD("lastIndexOf(" STRING ")I", last_index_of),
    METHOD("append(C)" LANG(Appendable), append_char),
    METHOD("append(" CHARS ")" LANG(Appendable), append_chars),
    METHOD("append(" CHARS "II)" LANG(Appendable), append_chars_part),
    {0},
};

#define CHAINED_METHODS(self)                                                                                          \
    METHOD("append(" STRING ")" self, append_object), METHOD("append(" OBJECT ")" self, append_object),                \
        METHOD("append(" LANG(StringBuffer) ")" self, append_object), METHOD("append(C)" self, append_char),           \
        METHOD("append(I)" self, append_int), METHOD("append(J)" self, append_long),                                   \
        METHOD("append(Z)" self, append_boolean), METHOD("append(F)" self, append_float),                              \
        METHOD("append(D)" self, append_double), METHOD("append([C)" self, append_array),                              \
        METHOD("append([CII)" self, append_array_part), METHOD("append(" CHARS ")" self, append_chars),                \
        METHOD("append(" CHARS "II)" self, append_chars_part), METHOD("appendCodePoint(I)" self, append_code_point),   \
        METHOD("insert(I" STRING ")" self, insert_object), METHOD("insert(I" OBJECT ")" self, insert_object),          \
        METHOD("insert(IC)" self, insert_char), METHOD("insert(II)" self, insert_int),                                 \
        METHOD("insert(IJ)" self, insert_long), METHOD("insert(IZ)" self, insert_boolean),                             \
        METHOD("insert(IF)" self, insert_float), METHOD("insert(ID)" self, insert_double),                             \
        METHOD("insert(I[C)" self, insert_array), METHOD("replace(II" STRING ")" self, replace_range),                 \
        METHOD("delete(II)" self, delete_range), METHOD("deleteCharAt(I)" self, delete_char),                          \
        METHOD("reverse()" self, reverse)

static const struct vm_native builder_methods[] = {CHAINED_METHODS(LANG(StringBuilder)), {0}};
static const struct vm_native buffer_methods[] = {CHAINED_METHODS(LANG(StringBuffer)), {0}};

#define BUILDER_CLASS                                                                                                  \
    .interfaces = "java.lang.CharSequence java.lang.Appendable java.lang.Comparable " SERIALIZABLE, .flags = VM_FINAL, \
    FIELDS(string_builder, AT(string_builder, chars)), .more_methods = common_methods

const struct vm_library_class builder_classes[] = {
    {.name = "java.lang.StringBuilder", .methods = builder_methods, BUILDER_CLASS},
    {.name = "java.lang.StringBuffer", .methods = buffer_methods, BUILDER_CLASS},
    {0},
};
