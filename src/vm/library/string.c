/* String. Its methods that take a regular expression are in regex.c. */
#include "vm/library/library.h"

struct vm_string *string_of(struct vm *vm, const char *utf8) {
    return vm_string_from_utf8(vm, slice_of(utf8));
}

struct vm_string *string_of_object(struct vm *vm, void *object) {
    if (!object)
        return string_of(vm, "null");
    return vm_class_of(object) == vm_class(vm, "java.lang.String") ? object : ASK(object, "toString()" STRING).ref;
}

/* The kind [ is a char[]. */
struct vm_string *string_of_value(struct vm *vm, char kind, union vm_value value) {
    char text[NUMBER_TEXT_BYTES];
    switch (kind) {
    case 'L':
        return string_of_object(vm, value.ref);
    case '[': {
        struct vm_array *chars = vm_not_null(vm, value.ref);
        return vm_new_string(vm, UNITS(chars), chars->length);
    }
    case 'Z':
        return string_of(vm, value.i ? "true" : "false");
    case 'C':
        return vm_new_string(vm, &(uint16_t){(uint16_t)value.i}, 1);
    case 'F':
    case 'D':
        vm_charge(vm, STEPS_OF_REAL_TEXT);
        return string_of(vm, real_text(kind == 'F' ? value.f : value.d, kind == 'F', text));
    default:
        return string_of(vm, integer_text(kind == 'J' ? value.j : value.i, true, 10, text));
    }
}

/* An app's own CharSequence is read as Java reads it, since its toString() may be Object's. */
struct vm_text text_of_chars(struct vm *vm, void *char_sequence) {
    if (vm_class_is_library(vm_class_of(vm_not_null(vm, char_sequence))))
        return vm_text_of(vm, string_of_object(vm, char_sequence));
    struct string_builder *out = builder_new(vm);
    for (int32_t i = 0, length = ASK(char_sequence, "length()I").i; i < length; i++)
        builder_repeat(vm, out, (uint16_t)VM_CALL(vm, "charAt(I)C", vm_ref(char_sequence), vm_int(i)).i, 1);
    return builder_text(out);
}

const char *utf8_of(struct vm *vm, struct vm_text text) {
    struct buffer *out = vm_buffer(vm);
    vm_charge(vm, (uint64_t)text.length);
    vm_reserve(vm, out, (uint64_t)text.length * 3 + 1);
    vm_add_utf8(out, text);
    for (size_t i = 0; i < out->size; i++)
        if (!out->data[i])
            out->data[i] = '?';
    return buffer_text(out);
}

int32_t text_code_point(struct vm_text text, int32_t index) {
    int32_t high = text.units[index], low = index + 1 < text.length ? text.units[index + 1] : 0;
    return high >> 10 == 0x36 && low >> 10 == 0x37 ? 0x10000 + ((high & 0x3ff) << 10 | (low & 0x3ff)) : high;
}

static int32_t text_code_point_before(struct vm_text text, int32_t index) {
    return index >= 2 && text_code_point(text, index - 2) > 0xffff ? text_code_point(text, index - 2)
                                                                   : text.units[index - 1];
}

static int32_t fold_case(struct vm *vm, int32_t unit) {
    return character_lower(vm, character_upper(vm, unit));
}

static int32_t text_compare(struct vm *vm, struct vm_text a, struct vm_text b, bool ignores_case) {
    int32_t i = 0, difference = 0;
    for (; !difference && i < a.length && i < b.length; i++) {
        difference = a.units[i] - b.units[i];
        if (difference && ignores_case) {
            int32_t start = i > 0 && a.units[i - 1] >> 10 == 0x36 ? i - 1 : i;
            if (text_code_point(a, start) > 0xffff || text_code_point(b, start) > 0xffff)
                vm_unsupported(vm, "ignoring the case of a character beyond U+FFFF, on which Java's versions differ");
            difference = fold_case(vm, a.units[i]) - fold_case(vm, b.units[i]);
        }
    }
    vm_charge(vm, (uint64_t)i / 4);
    return difference ? difference : a.length - b.length;
}

static bool text_same(struct vm *vm, struct vm_text a, struct vm_text b, bool ignores_case) {
    return a.length == b.length && text_compare(vm, a, b, ignores_case) == 0;
}

static bool region_matches(struct vm *vm, struct vm_text a, int32_t at, struct vm_text b, int32_t other_at,
                           int32_t length, bool ignores_case) {
    if (at < 0 || other_at < 0 || (int64_t)at + length > a.length || (int64_t)other_at + length > b.length)
        return false;
    return length <= 0 ||
           text_same(vm, text_part(a, at, at + length), text_part(b, other_at, other_at + length), ignores_case);
}

static bool text_has_at(struct vm *vm, struct vm_text text, struct vm_text part, int32_t at) {
    return region_matches(vm, text, at, part, 0, part.length, false);
}

int32_t text_find(struct vm *vm, struct vm_text text, struct vm_text wanted, int32_t from, int direction) {
    int32_t last = text.length - wanted.length;
    if (direction > 0)
        from = from < 0 ? 0 : from > text.length ? text.length : from;
    else if (from > last)
        from = last;
    int64_t at = from;
    while (at >= 0 && at <= last && wanted.length &&
           (text.units[at] != wanted.units[0] || !text_has_at(vm, text, wanted, (int32_t)at)))
        at += direction;
    vm_charge(vm, (uint64_t)((at - from) * direction) / 4);
    return at >= 0 && at <= last ? (int32_t)at : -1;
}

static int32_t find_code_point(struct vm *vm, struct vm_text text, int32_t code_point, int32_t from, int direction) {
    if (code_point < 0 || code_point > 0x10ffff)
        return -1;
    uint16_t units[2];
    return text_find(vm, text, code_point_text(code_point, units), from, direction);
}

/* Natives hold a string's units across calls, so a second constructor must not replace them. */
static void adopt(struct vm *vm, struct vm_string *self, const struct vm_string *made) {
    if (self->chars)
        vm_unsupported(vm, "constructing a String twice");
    self->chars = made->chars;
}

static struct vm_string *string_of_part(struct vm *vm, struct vm_array *chars, int32_t start, int32_t count) {
    require_range(vm, OUTSIDE_STRING, start, (int64_t)start + count, chars->length);
    return vm_new_string(vm, UNITS(chars) + start, count);
}

#define BYTE_RANGE bytes_part(vm, OUTSIDE_STRING, REF(1), INT(2), INT(3))

PERFORMS(init_copy, adopt(vm, REF(0), vm_not_null(vm, string_of_object(vm, NOT_NULL(1)))))
PERFORMS(init_chars, adopt(vm, REF(0), string_of_value(vm, '[', args[1])))
PERFORMS(init_char_range, adopt(vm, REF(0), string_of_part(vm, ARRAY(1), INT(2), INT(3))))
PERFORMS(init_bytes, adopt(vm, REF(0), charset_decode(vm, charset_default(vm), bytes_all(ARRAY(1)))))
PERFORMS(init_bytes_in, adopt(vm, REF(0), charset_decode(vm, REF(2), bytes_all(ARRAY(1)))))
PERFORMS(init_bytes_named, adopt(vm, REF(0), charset_decode(vm, charset_named(vm, REF(2)), bytes_all(ARRAY(1)))))
PERFORMS(init_range, adopt(vm, REF(0), charset_decode(vm, charset_default(vm), BYTE_RANGE)))
PERFORMS(init_range_in, adopt(vm, REF(0), charset_decode(vm, REF(4), BYTE_RANGE)))
PERFORMS(init_range_named, adopt(vm, REF(0), charset_decode(vm, charset_named(vm, REF(4)), BYTE_RANGE)))

NATIVE(init_code_points) {
    require_range(vm, OUTSIDE_STRING, INT(2), (int64_t)INT(2) + INT(3), ARRAY(1)->length);
    struct string_builder *out = builder_new(vm);
    for (int32_t i = 0; i < INT(3); i++)
        builder_add_code_point(vm, out, VM_ELEMENTS(int32_t, ARRAY(1))[INT(2) + i]);
    adopt(vm, REF(0), builder_string(vm, out));
    return VM_VOID;
}

static struct vm_string *substring(struct vm *vm, struct vm_string *string, int32_t from, int32_t to) {
    struct vm_text text = vm_text_of(vm, string);
    require_range(vm, OUTSIDE_STRING, from, to, text.length);
    return to - from == text.length ? string : string_of_text(vm, text_part(text, from, to));
}

static struct vm_text text_holding(struct vm *vm, struct vm_string *string, int64_t index) {
    struct vm_text text = vm_text_of(vm, string);
    require_index(vm, OUTSIDE_STRING, index, text.length);
    return text;
}

RETURNS_INT(length, TEXT(0).length)
RETURNS_INT(is_empty, TEXT(0).length == 0)
RETURNS_INT(char_at, text_holding(vm, REF(0), INT(1)).units[INT(1)])
RETURNS_INT(code_point_at, text_code_point(text_holding(vm, REF(0), INT(1)), INT(1)))
RETURNS_INT(code_point_before, text_code_point_before(text_holding(vm, REF(0), (int64_t)INT(1) - 1), INT(1)))
RETURNS_INT(equals, REF(1) && vm_class_of(REF(0)) == vm_class_of(REF(1)) && text_same(vm, TEXT(0), TEXT(1), false))
RETURNS_INT(equals_ignoring_case, REF(1) && text_same(vm, TEXT(0), TEXT(1), true))
RETURNS_INT(content_equals, text_same(vm, TEXT(0), text_of_chars(vm, REF(1)), false))
RETURNS_INT(compare, text_compare(vm, TEXT(0), vm_text_of(vm, vm_cast(vm, REF(1), "java.lang.String")), false))
RETURNS_INT(compare_ignoring_case, text_compare(vm, TEXT(0), TEXT(1), true))
RETURNS_INT(starts_with, text_has_at(vm, TEXT(0), TEXT(1), 0))
RETURNS_INT(starts_with_at, INT(2) >= 0 && text_has_at(vm, TEXT(0), TEXT(1), INT(2)))
RETURNS_INT(ends_with, text_has_at(vm, TEXT(0), TEXT(1), TEXT(0).length - TEXT(1).length))
RETURNS_INT(region, region_matches(vm, TEXT(0), INT(1), TEXT(2), INT(3), INT(4), false))
RETURNS_INT(region_in_case, region_matches(vm, TEXT(0), INT(2), TEXT(3), INT(4), INT(5), INT(1)))
RETURNS_INT(contains, text_find(vm, TEXT(0), vm_text_of(vm, string_of_object(vm, NOT_NULL(1))), 0, 1) >= 0)
RETURNS_INT(index_of, text_find(vm, TEXT(0), TEXT(1), 0, 1))
RETURNS_INT(index_from, text_find(vm, TEXT(0), TEXT(1), INT(2), 1))
RETURNS_INT(last_index_of, text_find(vm, TEXT(0), TEXT(1), INT32_MAX, -1))
RETURNS_INT(last_index_from, text_find(vm, TEXT(0), TEXT(1), INT(2), -1))
RETURNS_INT(char_index_of, find_code_point(vm, TEXT(0), INT(1), 0, 1))
RETURNS_INT(char_index_from, find_code_point(vm, TEXT(0), INT(1), INT(2), 1))
RETURNS_INT(last_char_index_of, find_code_point(vm, TEXT(0), INT(1), INT32_MAX, -1))
RETURNS_INT(last_char_index_from, find_code_point(vm, TEXT(0), INT(1), INT(2), -1))
RETURNS_REF(substring_from, substring(vm, REF(0), INT(1), TEXT(0).length))
RETURNS_REF(substring_between, substring(vm, REF(0), INT(1), INT(2)))
RETURNS_REF(intern, vm_intern(vm, REF(0)))
RETURNS_REF(get_bytes, charset_encode(vm, charset_default(vm), TEXT(0)))
RETURNS_REF(get_bytes_in, charset_encode(vm, REF(1), TEXT(0)))
RETURNS_REF(get_bytes_named, charset_encode(vm, charset_named(vm, REF(1)), TEXT(0)))
RETURNS_REF(to_chars, SELF(vm_string)->chars ? vm_clone(vm, SELF(vm_string)->chars) : vm_new_array(vm, "[C", 0))
RETURNS_REF(format, string_format(vm, REF(0), REF(1)))
RETURNS_REF(format_in_locale, string_format(vm, REF(1), REF(2)))
RETURNS_REF(of_boolean, string_of_value(vm, 'Z', args[0]))
RETURNS_REF(of_char, string_of_value(vm, 'C', args[0]))
RETURNS_REF(of_int, string_of_value(vm, 'I', args[0]))
RETURNS_REF(of_long, string_of_value(vm, 'J', args[0]))
RETURNS_REF(of_float, string_of_value(vm, 'F', args[0]))
RETURNS_REF(of_double, string_of_value(vm, 'D', args[0]))
RETURNS_REF(of_chars, string_of_value(vm, '[', args[0]))
RETURNS_REF(of_char_range, string_of_part(vm, ARRAY(0), INT(1), INT(2)))
RETURNS_REF(of_object, string_of_object(vm, REF(0)))

NATIVE(hash_code) {
    struct vm_string *self = REF(0);
    if (!self->hash) {
        struct vm_text text = TEXT(0);
        vm_charge(vm, (uint64_t)text.length / 4);
        for (int32_t i = 0; i < text.length; i++)
            self->hash = hash_step(self->hash, text.units[i]);
    }
    return vm_int(self->hash);
}

NATIVE(code_point_count) {
    require_range(vm, OUT_OF_BOUNDS, INT(1), INT(2), TEXT(0).length);
    struct vm_text text = text_part(TEXT(0), INT(1), INT(2));
    int32_t count = 0;
    vm_charge(vm, (uint64_t)text.length);
    for (int32_t i = 0; i < text.length; count++)
        i += code_point_units(text_code_point(text, i));
    return vm_int(count);
}

NATIVE(get_chars) {
    require_range(vm, OUTSIDE_STRING, INT(1), INT(2), TEXT(0).length);
    int32_t count = INT(2) - INT(1);
    require_range(vm, OUTSIDE_STRING, INT(4), (int64_t)INT(4) + count, ARRAY(3)->length);
    vm_charge(vm, (uint64_t)count / 4);
    memmove(UNITS(ARRAY(3)) + INT(4), TEXT(0).units + INT(1), (size_t)count * sizeof(uint16_t));
    return VM_VOID;
}

static bool is_space_or_control(int32_t unit) {
    return unit <= ' ';
}

static struct vm_string *trimmed(struct vm *vm, struct vm_string *string, bool (*is_blank)(int32_t)) {
    struct vm_text text = vm_text_of(vm, string);
    int32_t from = 0, to = text.length;
    while (from < to && is_blank(text.units[from]))
        from++;
    while (from < to && is_blank(text.units[to - 1]))
        to--;
    vm_charge(vm, (uint64_t)(text.length - (to - from)));
    return substring(vm, string, from, to);
}

RETURNS_REF(trim, trimmed(vm, REF(0), is_space_or_control))
RETURNS_REF(strip, trimmed(vm, REF(0), character_is_whitespace))
RETURNS_INT(is_blank, vm_text_of(vm, strip(vm, args).ref).length == 0)

static struct vm_string *with_case(struct vm *vm, struct vm_string *string, bool is_upper) {
    enum { SHARP_S = 0xdf, CAPITAL_SIGMA = 0x3a3 };
    struct vm_text text = vm_text_of(vm, string);
    struct string_builder *out = builder_new(vm);
    for (int32_t i = 0; i < text.length;) {
        int32_t code_point = text_code_point(text, i);
        i += code_point_units(code_point);
        if (code_point == CAPITAL_SIGMA && !is_upper)
            vm_unsupported(vm, "the lower case of U+03A3, which depends on its place in a word");
        if (code_point == SHARP_S && is_upper)
            builder_add_ascii(vm, out, "SS");
        else
            builder_add_code_point(vm, out, (is_upper ? character_upper : character_lower)(vm, code_point));
    }
    return text_same(vm, text, builder_text(out), false) ? string : builder_string(vm, out);
}

RETURNS_REF(to_upper, with_case(vm, REF(0), true))
RETURNS_REF(to_lower, with_case(vm, REF(0), false))
RETURNS(to_upper_in, (NOT_NULL(1), to_upper(vm, args)))
RETURNS(to_lower_in, (NOT_NULL(1), to_lower(vm, args)))

static struct vm_string *replaced(struct vm *vm, struct vm_string *string, void *old_chars, void *new_chars) {
    struct vm_text text = vm_text_of(vm, string), old = text_of_chars(vm, old_chars),
                   new = text_of_chars(vm, new_chars);
    int32_t done = 0, at = text_find(vm, text, old, 0, 1);
    if (at < 0)
        return string;
    struct string_builder *out = builder_new(vm);
    while (at >= 0) {
        builder_add(vm, out, text_part(text, done, at));
        builder_add(vm, out, new);
        done = at + old.length;
        at = done == text.length && !old.length ? -1 : text_find(vm, text, old, done + !old.length, 1);
    }
    builder_add(vm, out, text_part(text, done, text.length));
    return builder_string(vm, out);
}

RETURNS_REF(replace, replaced(vm, REF(0), REF(1), REF(2)))
RETURNS_REF(replace_char, replaced(vm, REF(0), string_of_value(vm, 'C', args[1]), string_of_value(vm, 'C', args[2])))

NATIVE(concat) {
    struct string_builder *out = builder_new(vm);
    builder_add(vm, out, TEXT(0));
    builder_add(vm, out, TEXT(1));
    return TEXT(1).length ? vm_ref(builder_string(vm, out)) : args[0];
}

NATIVE(repeat) {
    if (INT(1) < 0)
        vm_throw_new(vm, ILLEGAL_ARGUMENT, "count is negative: %d", INT(1));
    struct string_builder *out = builder_new(vm);
    for (int32_t i = 0; i < INT(1) && TEXT(0).length; i++)
        builder_add(vm, out, TEXT(0));
    return vm_ref(builder_string(vm, out));
}

static struct vm_string *joined(struct vm *vm, void *separator, void *parts) {
    struct vm_text between = text_of_chars(vm, separator);
    struct string_builder *out = builder_new(vm);
    bool is_first = true;
    for (struct java_iteration walk = walk_over(vm, parts); walk_next(vm, &walk); is_first = false) {
        if (!is_first)
            builder_add(vm, out, between);
        builder_add_object(vm, out, vm_cast(vm, walk.item, "java.lang.CharSequence"));
    }
    return builder_string(vm, out);
}

RETURNS_REF(join, joined(vm, REF(0), REF(1)))
RETURNS_REF(join_array, joined(vm, REF(0), list_of_array(vm, ARRAY(1))))
PERFORMS(string_start, vm_static(vm, "java.lang.String", "CASE_INSENSITIVE_ORDER")->ref =
                           vm_new(vm, "java.lang.String$CaseInsensitiveComparator"))

static const struct vm_native string_methods[] = {
    STATIC("<clinit>()V", string_start),
    METHOD("<init>()V", native_nothing),
    METHOD("<init>(" STRING ")V", init_copy),
    METHOD("<init>(" LANG(StringBuilder) ")V", init_copy),
    METHOD("<init>(" LANG(StringBuffer) ")V", init_copy),
    METHOD("<init>([C)V", init_chars),
    METHOD("<init>([CII)V", init_char_range),
    METHOD("<init>([III)V", init_code_points),
    METHOD("<init>([B)V", init_bytes),
    METHOD("<init>([B" CHARSET ")V", init_bytes_in),
    METHOD("<init>([B" STRING ")V", init_bytes_named),
    METHOD("<init>([BII)V", init_range),
    METHOD("<init>([BII" CHARSET ")V", init_range_in),
    METHOD("<init>([BII" STRING ")V", init_range_named),
    METHOD("length()I", length),
    METHOD("isEmpty()Z", is_empty),
    METHOD("isBlank()Z", is_blank),
    METHOD("charAt(I)C", char_at),
    METHOD("codePointAt(I)I", code_point_at),
    METHOD("codePointBefore(I)I", code_point_before),
    METHOD("codePointCount(II)I", code_point_count),
    METHOD("hashCode()I", hash_code),
    METHOD("equals(" OBJECT ")Z", equals),
    METHOD("equalsIgnoreCase(" STRING ")Z", equals_ignoring_case),
    METHOD("contentEquals(" CHARS ")Z", content_equals),
    METHOD("compareTo(" STRING ")I", compare),
    METHOD("compareTo(" OBJECT ")I", compare),
    METHOD("compareToIgnoreCase(" STRING ")I", compare_ignoring_case),
    METHOD("startsWith(" STRING ")Z", starts_with),
    METHOD("startsWith(" STRING "I)Z", starts_with_at),
    METHOD("endsWith(" STRING ")Z", ends_with),
    METHOD("regionMatches(I" STRING "II)Z", region),
    METHOD("regionMatches(ZI" STRING "II)Z", region_in_case),
    METHOD("contains(" CHARS ")Z", contains),
    METHOD("indexOf(" STRING ")I", index_of),
    METHOD("indexOf(" STRING "I)I", index_from),
    METHOD("lastIndexOf(" STRING ")I", last_index_of),
    METHOD("lastIndexOf(" STRING "I)I", last_index_from),
    METHOD("indexOf(I)I", char_index_of),
    METHOD("indexOf(II)I", char_index_from),
    METHOD("lastIndexOf(I)I", last_char_index_of),
    METHOD("lastIndexOf(II)I", last_char_index_from),
    METHOD("substring(I)" STRING, substring_from),
    METHOD("substring(II)" STRING, substring_between),
    METHOD("subSequence(II)" CHARS, substring_between),
    METHOD("toString()" STRING, native_first_argument),
    METHOD("intern()" STRING, intern),
    METHOD("getBytes()[B", get_bytes),
    METHOD("getBytes(" CHARSET ")[B", get_bytes_in),
    METHOD("getBytes(" STRING ")[B", get_bytes_named),
    METHOD("toCharArray()[C", to_chars),
    METHOD("getChars(II[CI)V", get_chars),
    METHOD("trim()" STRING, trim),
    METHOD("strip()" STRING, strip),
    METHOD("toUpperCase()" STRING, to_upper),
    METHOD("toLowerCase()" STRING, to_lower),
    METHOD("toUpperCase(" LOCALE ")" STRING, to_upper_in),
    METHOD("toLowerCase(" LOCALE ")" STRING, to_lower_in),
    METHOD("replace(" CHARS CHARS ")" STRING, replace),
    METHOD("replace(CC)" STRING, replace_char),
    METHOD("concat(" STRING ")" STRING, concat),
    METHOD("repeat(I)" STRING, repeat),
    STATIC("join(" CHARS LANG(Iterable) ")" STRING, join),
    STATIC("join(" CHARS "[" CHARS ")" STRING, join_array),
    STATIC("format(" STRING "[" OBJECT ")" STRING, format),
    STATIC("format(" LOCALE STRING "[" OBJECT ")" STRING, format_in_locale),
    STATIC("valueOf(Z)" STRING, of_boolean),
    STATIC("valueOf(C)" STRING, of_char),
    STATIC("valueOf(I)" STRING, of_int),
    STATIC("valueOf(J)" STRING, of_long),
    STATIC("valueOf(F)" STRING, of_float),
    STATIC("valueOf(D)" STRING, of_double),
    STATIC("valueOf([C)" STRING, of_chars),
    STATIC("copyValueOf([C)" STRING, of_chars),
    STATIC("valueOf([CII)" STRING, of_char_range),
    STATIC("valueOf(" OBJECT ")" STRING, of_object),
    {0},
};

NATIVE(order_compare) {
    vm_cast(vm, REF(1), "java.lang.String");
    vm_cast(vm, REF(2), "java.lang.String");
    return compare_ignoring_case(vm, args + 1);
}

static const struct vm_native order_methods[] = {METHOD("compare(" OBJECT OBJECT ")I", order_compare), {0}};

const struct vm_library_class string_classes[] = {
    {.name = "java.lang.String",
     .interfaces = "java.lang.CharSequence java.lang.Comparable " SERIALIZABLE,
     .flags = VM_FINAL,
     FIELDS(vm_string, AT(vm_string, chars)),
     .methods = string_methods,
     .more_methods = string_pattern_methods,
     .statics = "CASE_INSENSITIVE_ORDER:" COMPARATOR},
    {.name = "java.lang.String$CaseInsensitiveComparator",
     .interfaces = "java.util.Comparator " SERIALIZABLE,
     .methods = order_methods},
    {0},
};
