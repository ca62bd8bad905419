/* String.format(), for the conversions b, c, d, e, f, h, n, o, s, x and %. */
#include "vm/library/library.h"

#include <math.h>
#include <stdio.h>

enum format_flag {
    LEFT = 1,
    ALTERNATE = 2,
    PLUS = 4,
    SPACE = 8,
    ZEROS = 16,
    GROUPS = 32,
    PARENTHESES = 64,
    PREVIOUS = 128
};
enum { ABSENT = -1 };

static const char flag_letters[] = "-#+ 0,(<";

struct format_specifier {
    struct vm_text source;
    int32_t argument, width, precision;
    int flags;
    char conversion; /* in lower case */
    bool is_upper;
};

static _Noreturn void refuse(struct vm *vm, struct vm_text specifier) {
    vm_unsupported(vm, "the format %.100s", utf8_of(vm, specifier));
}

static char peek(struct vm_text text, int32_t at) {
    return (char)(at < text.length && text.units[at] < 0x80 ? text.units[at] : 0);
}

static int32_t read_number(struct vm *vm, struct vm_text text, int32_t *at) {
    int32_t value = ABSENT;
    for (; peek(text, *at) >= '0' && peek(text, *at) <= '9'; ++*at) {
        value = (value == ABSENT ? 0 : value * 10) + peek(text, *at) - '0';
        if (value > MAX_VM_FORMAT_NUMBER)
            vm_unsupported(vm, "a number in a format above the limit of %d", MAX_VM_FORMAT_NUMBER);
    }
    return value;
}

/* Java throws one of several exceptions for flags that do not fit. Those cases stop the run instead. */
static bool is_supported(const struct format_specifier *s) {
    char c = s->conversion;
    int allowed = c == 'd' || c == 'f'   ? ~ALTERNATE
                  : c == 'e'             ? ~(ALTERNATE | GROUPS)
                  : c == 'x' || c == 'o' ? LEFT | ALTERNATE | ZEROS | PREVIOUS
                                         : LEFT | PREVIOUS;
    if (c == '%' || c == 'n')
        return s->source.length == 2;
    return strchr("bcdefhosx", c) && !(s->flags & ~allowed) && (s->width != ABSENT || !(s->flags & (LEFT | ZEROS))) &&
           (~s->flags & (LEFT | ZEROS)) && (~s->flags & (PLUS | SPACE)) && s->argument != 0;
}

static struct format_specifier read_specifier(struct vm *vm, struct vm_text text) {
    int32_t at = 1;
    struct format_specifier s = {.argument = read_number(vm, text, &at), .precision = ABSENT};
    if (s.argument != ABSENT && peek(text, at) == '$') {
        at++;
    } else {
        s.argument = ABSENT;
        at = 1;
    }
    for (const char *letter; peek(text, at) && (letter = strchr(flag_letters, peek(text, at))) != NULL; at++) {
        if (s.flags & 1 << (letter - flag_letters))
            refuse(vm, text);
        s.flags |= 1 << (letter - flag_letters);
    }
    s.width = read_number(vm, text, &at);
    if (peek(text, at) == '.' && peek(text, at + 1) >= '0' && peek(text, at + 1) <= '9') {
        at++;
        s.precision = read_number(vm, text, &at);
    }
    char letter = peek(text, at);
    if (!letter || !strchr("bBcCdeEfgGaAhHnosStTxX%", letter))
        vm_throw_new(vm, "java.util.UnknownFormatConversionException", "Conversion = '%c'",
                     character_digit(vm, letter, 36) >= 10 ? letter
                     : peek(text, 1)                       ? peek(text, 1)
                                                           : '%');
    s.source = text_part(text, 0, at + 1);
    s.conversion = (char)(letter | 0x20);
    s.is_upper = letter != s.conversion;
    if (s.precision != ABSENT && strchr("cdox", s.conversion))
        vm_throw_new(vm, "java.util.IllegalFormatPrecisionException", "%d", s.precision);
    if (!is_supported(&s))
        refuse(vm, s.source);
    return s;
}

static void add_digits(struct vm *vm, struct string_builder *out, const struct decimal *decimal, int32_t from,
                       int32_t to, bool has_groups) {
    for (int32_t i = from; i < to; i++) {
        if (has_groups && i > from && (to - i) % 3 == 0)
            builder_add_ascii(vm, out, ",");
        builder_repeat(vm, out, i >= 0 && i < decimal->count ? (uint8_t)decimal->digits[i] : '0', 1);
    }
}

static void add_real(struct vm *vm, struct string_builder *out, const struct format_specifier *s, double value) {
    int32_t precision = s->precision == ABSENT ? 6 : s->precision;
    vm_charge(vm, STEPS_OF_REAL_TEXT);
    struct decimal decimal = decimal_of(value, false);
    decimal_round(&decimal, precision + (s->conversion == 'e' ? 1 : decimal.point));
    int32_t point = s->conversion == 'e' ? 1 : decimal.point;
    add_digits(vm, out, &decimal, point > 0 ? 0 : point - 1, point, s->flags & GROUPS);
    builder_add_ascii(vm, out, precision ? "." : "");
    add_digits(vm, out, &decimal, point, point + precision, false);
    if (s->conversion == 'e') {
        char exponent[NUMBER_TEXT_BYTES];
        snprintf(exponent, sizeof exponent, "e%+03d", decimal.point - 1);
        builder_add_ascii(vm, out, exponent);
    }
}

static void add_whole(struct vm *vm, struct string_builder *out, const struct format_specifier *s, char kind,
                      int64_t value) {
    char text[NUMBER_TEXT_BYTES];
    uint64_t mask = kind == 'B' ? 0xff : kind == 'S' ? 0xffff : kind == 'I' ? UINT32_MAX : UINT64_MAX;
    struct decimal digits = {0};
    uint64_t shown = s->conversion != 'd' ? (uint64_t)value & mask : value < 0 ? 0 - (uint64_t)value : (uint64_t)value;
    int32_t radix = s->conversion == 'd' ? 10 : s->conversion == 'x' ? 16 : 8;
    digits.count =
        snprintf(digits.digits, sizeof digits.digits, "%.22s", integer_text((int64_t)shown, false, radix, text));
    add_digits(vm, out, &digits, 0, digits.count, s->flags & GROUPS);
}

static struct vm_string *number_text(struct vm *vm, const struct format_specifier *s, char kind, union vm_value value) {
    struct string_builder *digits = builder_new(vm), *out = builder_new(vm);
    bool is_real = kind == 'F' || kind == 'D';
    double real = kind == 'F' ? value.f : kind == 'D' ? value.d : kind == 'J' ? (double)value.j : value.i;
    bool is_negative = signbit(real) && (is_real || s->conversion == 'd'),
         is_enclosed = is_negative && (s->flags & PARENTHESES);
    if (isnan(real))
        return string_of(vm, "NaN");
    if (isinf(real))
        builder_add_ascii(vm, digits, "Infinity");
    else if (is_real)
        add_real(vm, digits, s, real);
    else
        add_whole(vm, digits, s, kind, kind == 'J' ? value.j : value.i);
    builder_add_ascii(vm, digits, is_enclosed ? ")" : "");
    builder_add_ascii(vm, out,
                      is_enclosed                          ? "("
                      : is_negative                        ? "-"
                      : s->flags & PLUS                    ? "+"
                      : (s->flags & SPACE) && !isinf(real) ? " "
                                                           : "");
    builder_add_ascii(vm, out, !(s->flags & ALTERNATE) ? "" : s->conversion == 'x' ? "0x" : "0");
    if ((s->flags & ZEROS) && !isinf(real))
        builder_repeat(vm, out, '0', s->width - out->length - digits->length);
    builder_add(vm, out, builder_text(digits));
    return builder_string(vm, out);
}

static struct vm_string *converted(struct vm *vm, const struct format_specifier *s, void *object) {
    char kind = box_kind(vm, object), text[NUMBER_TEXT_BYTES];
    if (s->conversion == 'b')
        return string_of_value(vm, 'Z', object && kind == 'Z' ? ((struct box *)object)->value : vm_int(object != NULL));
    if (s->conversion == 's' && vm_is_instance(vm, object, "java.util.Formattable"))
        vm_unsupported(vm, "formatting a Formattable");
    if (!object || s->conversion == 's' || (s->conversion == 'c' && kind == 'C'))
        return string_of_object(vm, object);
    if (s->conversion == 'h')
        return string_of(vm, integer_text((uint32_t)object_hash(vm, object), false, 16, text));
    if (!kind || !strchr(s->conversion == 'c'                           ? "BSI"
                         : s->conversion == 'e' || s->conversion == 'f' ? "FD"
                                                                        : "BSIJ",
                         kind))
        vm_throw_new(vm, "java.util.IllegalFormatConversionException", "%c != %s", s->conversion,
                     vm_class_name(vm_class_of(object)));
    union vm_value value = ((struct box *)object)->value;
    if (s->conversion != 'c')
        return number_text(vm, s, kind, value);
    if (value.i < 0 || value.i > 0x10ffff)
        vm_throw_new(vm, "java.util.IllegalFormatCodePointException", "Code point = %#x", (unsigned)value.i);
    return string_of_text(vm, code_point_text(value.i, (uint16_t[2]){0}));
}

static void add_field(struct vm *vm, struct string_builder *out, const struct format_specifier *s, void *object) {
    struct vm_text text = vm_text_of(vm, converted(vm, s, object));
    if (s->precision != ABSENT && s->precision < text.length && (!object || strchr("bhs", s->conversion)))
        text.length = s->precision;
    if (s->is_upper)
        text = vm_text_of(vm, ASK(string_of_text(vm, text), "toUpperCase()" STRING).ref);
    builder_repeat(vm, out, ' ', s->flags & LEFT ? 0 : (int64_t)s->width - text.length);
    builder_add(vm, out, text);
    builder_repeat(vm, out, ' ', s->flags & LEFT ? (int64_t)s->width - text.length : 0);
}

/* Java finds a fault in the format before it looks at any value. */
static void check_syntax(struct vm *vm, struct vm_text text) {
    for (int32_t at = 0; at < text.length;)
        at += text.units[at] == '%' ? read_specifier(vm, text_part(text, at, text.length)).source.length : 1;
}

struct vm_string *string_format(struct vm *vm, struct vm_string *format, struct vm_array *values) {
    struct vm_text text = vm_text_of(vm, format);
    struct string_builder *out = builder_new(vm);
    int32_t used = 0, index = ABSENT;
    vm_charge(vm, (uint64_t)text.length);
    check_syntax(vm, text);
    for (size_t scope = vm_scope(vm); text.length; vm_release(vm, scope)) {
        if (text.units[0] != '%') {
            builder_repeat(vm, out, text.units[0], 1);
            text = text_part(text, 1, text.length);
            continue;
        }
        struct format_specifier s = read_specifier(vm, text);

        text = text_part(text, s.source.length, text.length);
        if (s.conversion == '%' || s.conversion == 'n') {
            builder_add_ascii(vm, out, s.conversion == 'n' ? "\n" : "%");
            continue;
        }
        index = s.flags & PREVIOUS ? index : s.argument == ABSENT ? used++ : s.argument - 1;
        if (index == ABSENT || (values && index >= values->length))
            vm_throw_new(vm, "java.util.MissingFormatArgumentException", "Format specifier '%s'",
                         utf8_of(vm, s.source));
        add_field(vm, out, &s, values ? vm_keep(vm, ITEMS(values)[index]) : NULL);
    }
    return builder_string(vm, out);
}
