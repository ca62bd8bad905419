/* Numbers as text, both ways. */
#include "vm/library/library.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static void drop_zeros(struct decimal *decimal) {
    while (decimal->count > 0 && decimal->digits[decimal->count - 1] == '0')
        decimal->count--;
    decimal->digits[decimal->count] = '\0';
}

/* Half up, on the decimal digits and not on the binary value, as Java's formatter does. */
void decimal_round(struct decimal *decimal, int64_t digits) {
    if (digits >= decimal->count)
        return;
    bool is_up = digits >= 0 && decimal->digits[digits] >= '5';
    decimal->count = digits > 0 ? (int)digits : 0;
    if (is_up) {
        while (decimal->count > 0 && decimal->digits[decimal->count - 1] == '9')
            decimal->count--;
        if (decimal->count > 0) {
            decimal->digits[decimal->count - 1]++;
        } else {
            decimal->digits[decimal->count++] = '1';
            decimal->point++;
        }
    }
    drop_zeros(decimal);
}

/* Android and Java 17 write a whole number below 2^63 in full, less the digits under a quarter of its last bit. */
static struct decimal decimal_of_whole(double value, bool is_float) {
    struct decimal decimal = {0};
    decimal.point = decimal.count = snprintf(decimal.digits, sizeof decimal.digits, "%" PRIu64, (uint64_t)value);
    int spare_bits = value > 0 ? ilogb(value) - (is_float ? 24 : 53) - 1 : 0, kept = decimal.count;
    for (uint64_t noise = spare_bits > 0 ? UINT64_C(1) << spare_bits : 0; noise >= 10; noise /= 10)
        kept--;
    decimal_round(&decimal, kept);
    drop_zeros(&decimal);
    return decimal;
}

/* At a power of two, Android and Java 17 allow the text only half the usual error. */
static bool identifies(const char *text, double value, bool is_float) {
    if ((is_float ? strtof(text, NULL) : strtod(text, NULL)) != value)
        return false;
    double above = is_float ? nextafterf((float)value, INFINITY) : nextafter(value, INFINITY);
    return value != ldexp(1, ilogb(value)) || fabsl(strtold(text, NULL) - value) * 4 < above - value;
}

struct decimal decimal_of(double finite, bool is_float) {
    double value = fabs(finite);
    if (value < 0x1p63 && value == floor(value))
        return decimal_of_whole(value, is_float);
    char text[NUMBER_TEXT_BYTES];
    int fraction = 0;
    do /* from two digits, since two are always printed: the least double is 4.9E-324 and not 5.0E-324 */
        snprintf(text, sizeof text, "%.*e", ++fraction, value);
    while (fraction < 16 && !identifies(text, value, is_float));
    struct decimal decimal = {.digits = {text[0]}, .count = fraction + 1};
    memcpy(decimal.digits + 1, text + 2, (size_t)fraction);
    decimal.point = (int)strtol(text + fraction + 3, NULL, 10) + 1;
    drop_zeros(&decimal);
    return decimal;
}

const char *real_text(double value, bool is_float, char text[NUMBER_TEXT_BYTES]) {
    if (!isfinite(value))
        return isnan(value) ? "NaN" : value > 0 ? "Infinity" : "-Infinity";
    struct decimal d = decimal_of(value, is_float);
    const char *sign = signbit(value) ? "-" : "", *zeros = "0000000";
    if (d.point > 7 || d.point < -2)
        snprintf(text, NUMBER_TEXT_BYTES, "%s%c.%sE%d", sign, d.digits[0], d.count > 1 ? d.digits + 1 : "0",
                 d.point - 1);
    else if (d.point <= 0)
        snprintf(text, NUMBER_TEXT_BYTES, "%s0.%.*s%s", sign, -d.point, zeros, d.digits);
    else if (d.count <= d.point)
        snprintf(text, NUMBER_TEXT_BYTES, "%s%s%.*s.0", sign, d.digits, d.point - d.count, zeros);
    else
        snprintf(text, NUMBER_TEXT_BYTES, "%s%.*s.%s", sign, d.point, d.digits, d.digits + d.point);
    return text;
}

const char *integer_text(int64_t value, bool is_signed, int32_t radix, char text[NUMBER_TEXT_BYTES]) {
    bool is_negative = is_signed && value < 0;
    uint64_t rest = is_negative ? 0 - (uint64_t)value : (uint64_t)value;
    uint64_t base = radix >= 2 && radix <= 36 ? (uint64_t)radix : 10;
    char *at = text + NUMBER_TEXT_BYTES - 1;
    *at = '\0';
    do {
        *--at = "0123456789abcdefghijklmnopqrstuvwxyz"[rest % base];
        rest /= base;
    } while (rest);
    if (is_negative)
        *--at = '-';
    return at;
}

#define NUMBER_FORMAT "java.lang.NumberFormatException"

static _Noreturn void reject(struct vm *vm, struct vm_text text) {
    vm_throw_new(vm, NUMBER_FORMAT, "For input string: \"%s\"", utf8_of(vm, text));
}

int64_t parse_integer(struct vm *vm, struct vm_string *string, int32_t radix, int64_t most) {
    if (!string)
        vm_throw_new(vm, NUMBER_FORMAT, "Cannot parse null string");
    if (radix < 2 || radix > 36)
        vm_throw_new(vm, NUMBER_FORMAT, "radix %d %s", radix,
                     radix < 2 ? "less than Character.MIN_RADIX" : "greater than Character.MAX_RADIX");
    struct vm_text text = vm_text_of(vm, string);
    vm_charge(vm, (uint64_t)text.length);
    bool is_negative = text.length && text.units[0] == '-';
    int32_t at = is_negative || (text.length && text.units[0] == '+');
    if (at == text.length)
        reject(vm, text);
    uint64_t value = 0, limit = (uint64_t)most + is_negative;
    for (; at < text.length; at++) {
        int32_t digit = character_digit(vm, text.units[at], radix);
        if (digit < 0 || value > (limit - (uint64_t)digit) / (uint64_t)radix)
            reject(vm, text);
        value = value * (uint64_t)radix + (uint64_t)digit;
    }
    return (int64_t)(is_negative ? 0 - value : value);
}

double parse_real(struct vm *vm, struct vm_string *string, bool is_float) {
    struct vm_text text = vm_text_of(vm, ASK(string, "trim()" STRING).ref);
    if (!text.length)
        vm_throw_new(vm, NUMBER_FORMAT, "empty String");
    const char *start = utf8_of(vm, text), *body = start + (*start == '-' || *start == '+');
    if (strcmp(body, "NaN") == 0)
        return NAN;
    if (strcmp(body, "Infinity") == 0)
        return *start == '-' ? -INFINITY : INFINITY;
    /* C's syntax is Java's, but for its words, a hexadecimal number with no exponent, and the suffix. */
    char *end;
    double value = is_float ? strtof(start, &end) : strtod(start, &end);
    bool is_hex = body[0] == '0' && (body[1] == 'x' || body[1] == 'X');
    bool is_number = end > body && strchr(".0123456789", *body) && (!is_hex || strpbrk(body, "pP"));
    if (is_number && (!*end || (strchr("fFdD", *end) && !end[1])))
        return value;
    const char *after_digits = body + strspn(body, "0123456789");
    if (*after_digits == '.' && after_digits[1 + strspn(after_digits + 1, "0123456789")] == '.')
        vm_throw_new(vm, NUMBER_FORMAT, "multiple points");
    reject(vm, text);
}
