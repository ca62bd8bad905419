/* Math. Java allows its transcendental functions an error of one unit in the last place, so they are the host's. */
#include "vm/library/library.h"

#include <math.h>

#define ARITHMETIC "java.lang.ArithmeticException"
#define PI 3.14159265358979323846

#define FROM_C(X)                                                                                                      \
    X(sqrt)                                                                                                            \
    X(floor)                                                                                                           \
    X(ceil)                                                                                                            \
    X(rint)                                                                                                            \
    X(sin) X(cos) X(tan) X(asin) X(acos) X(atan) X(sinh) X(cosh) X(tanh) X(exp) X(expm1) X(log) X(log10) X(log1p)
#define DEFINE_FROM_C(name) RETURNS(math_##name, vm_double(name(DOUBLE(0))))
#define ROW_FROM_C(name) STATIC(#name "(D)D", math_##name),

FROM_C(DEFINE_FROM_C)

static double least(double a, double b) {
    return isnan(a) || a < b || (a == b && signbit(a)) ? a : b;
}

static double greatest(double a, double b) {
    return isnan(a) || a > b || (a == b && !signbit(a)) ? a : b;
}

/* Adding a half first would round twice. */
static double half_up(double value) {
    double below = floor(value);
    return value - below >= 0.5 ? below + 1 : below;
}

static double sign_of(double value) {
    return value == 0 || isnan(value) ? value : copysign(1, value);
}

static int64_t magnitude(int64_t value) {
    return value < 0 ? (int64_t)(0 - (uint64_t)value) : value;
}

static int64_t floor_mod(struct vm *vm, int64_t a, int64_t b) {
    if (!b)
        vm_throw_new(vm, ARITHMETIC, "divide by zero");
    int64_t rest = b == -1 ? 0 : a % b;
    return rest && (rest < 0) != (b < 0) ? rest + b : rest;
}

static int64_t floor_div(struct vm *vm, int64_t a, int64_t b) {
    bool is_exact = floor_mod(vm, a, b) == 0;
    return b == -1 ? (int64_t)(0 - (uint64_t)a) : a / b - (!is_exact && (a < 0) != (b < 0));
}

static int32_t exact_int(struct vm *vm, int64_t value) {
    if (value != (int32_t)value)
        vm_throw_new(vm, ARITHMETIC, "integer overflow");
    return (int32_t)value;
}

#define DEFINE_EXACT(name, overflows)                                                                                  \
    NATIVE(name##_long) {                                                                                              \
        int64_t result;                                                                                                \
        if (overflows(LONG(0), LONG(1), &result))                                                                      \
            vm_throw_new(vm, ARITHMETIC, "long overflow");                                                             \
        return vm_long(result);                                                                                        \
    }                                                                                                                  \
    RETURNS_INT(name##_int, exact_int(vm, name##_long(vm, (union vm_value[]){vm_long(INT(0)), vm_long(INT(1))}).j))

DEFINE_EXACT(add, __builtin_add_overflow)
DEFINE_EXACT(subtract, __builtin_sub_overflow)
DEFINE_EXACT(multiply, __builtin_mul_overflow)
RETURNS_INT(to_int_exact, exact_int(vm, LONG(0)))
RETURNS_INT(abs_int, (int32_t)magnitude(INT(0)))
RETURNS(abs_long, vm_long(magnitude(LONG(0))))
RETURNS(abs_float, vm_float(fabsf(FLOAT(0))))
RETURNS(abs_double, vm_double(fabs(DOUBLE(0))))
RETURNS(min_int, args[INT(1) < INT(0)])
RETURNS(max_int, args[INT(1) > INT(0)])
RETURNS(min_long, args[LONG(1) < LONG(0)])
RETURNS(max_long, args[LONG(1) > LONG(0)])
RETURNS(min_float, vm_float((float)least(FLOAT(0), FLOAT(1))))
RETURNS(max_float, vm_float((float)greatest(FLOAT(0), FLOAT(1))))
RETURNS(min_double, vm_double(least(DOUBLE(0), DOUBLE(1))))
RETURNS(max_double, vm_double(greatest(DOUBLE(0), DOUBLE(1))))
RETURNS_INT(round_float, (int32_t)saturated(half_up(FLOAT(0)), INT32_MIN, INT32_MAX))
RETURNS(round_double, vm_long(saturated(half_up(DOUBLE(0)), INT64_MIN, INT64_MAX)))
RETURNS(signum_float, vm_float((float)sign_of(FLOAT(0))))
RETURNS(signum_double, vm_double(sign_of(DOUBLE(0))))
RETURNS_INT(floor_div_int, (int32_t)floor_div(vm, INT(0), INT(1)))
RETURNS_INT(floor_mod_int, (int32_t)floor_mod(vm, INT(0), INT(1)))
RETURNS(floor_div_long, vm_long(floor_div(vm, LONG(0), LONG(1))))
RETURNS(floor_mod_long, vm_long(floor_mod(vm, LONG(0), LONG(1))))
RETURNS(math_atan2, vm_double(atan2(DOUBLE(0), DOUBLE(1))))
RETURNS(math_hypot, vm_double(hypot(DOUBLE(0), DOUBLE(1))))
RETURNS(copy_sign, vm_double(copysign(DOUBLE(0), DOUBLE(1))))
RETURNS(next_up, vm_double(nextafter(DOUBLE(0), INFINITY)))
RETURNS(to_radians, vm_double(DOUBLE(0) * (PI / 180)))
RETURNS(to_degrees, vm_double(DOUBLE(0) * (180 / PI)))

/* glibc's cbrt() misses whole roots, such as that of 27. */
RETURNS(math_cbrt, vm_double((double)cbrtl(DOUBLE(0))))

/* For 1 or -1 to an infinite or NaN power, C may return 1 where Java returns NaN. */
RETURNS(math_pow, vm_double(fabs(DOUBLE(0)) == 1 && !isfinite(DOUBLE(1)) ? NAN : pow(DOUBLE(0), DOUBLE(1))))

static const struct vm_native functions_from_c[] = {FROM_C(ROW_FROM_C){0}};
static const struct vm_native math_methods[] = {
    STATIC("abs(I)I", abs_int),
    STATIC("abs(J)J", abs_long),
    STATIC("abs(F)F", abs_float),
    STATIC("abs(D)D", abs_double),
    STATIC("min(II)I", min_int),
    STATIC("min(JJ)J", min_long),
    STATIC("min(FF)F", min_float),
    STATIC("min(DD)D", min_double),
    STATIC("max(II)I", max_int),
    STATIC("max(JJ)J", max_long),
    STATIC("max(FF)F", max_float),
    STATIC("max(DD)D", max_double),
    STATIC("round(F)I", round_float),
    STATIC("round(D)J", round_double),
    STATIC("signum(F)F", signum_float),
    STATIC("signum(D)D", signum_double),
    STATIC("floorDiv(II)I", floor_div_int),
    STATIC("floorDiv(JJ)J", floor_div_long),
    STATIC("floorMod(II)I", floor_mod_int),
    STATIC("floorMod(JJ)J", floor_mod_long),
    STATIC("addExact(II)I", add_int),
    STATIC("addExact(JJ)J", add_long),
    STATIC("subtractExact(II)I", subtract_int),
    STATIC("subtractExact(JJ)J", subtract_long),
    STATIC("multiplyExact(II)I", multiply_int),
    STATIC("multiplyExact(JJ)J", multiply_long),
    STATIC("toIntExact(J)I", to_int_exact),
    STATIC("cbrt(D)D", math_cbrt),
    STATIC("pow(DD)D", math_pow),
    STATIC("atan2(DD)D", math_atan2),
    STATIC("hypot(DD)D", math_hypot),
    STATIC("copySign(DD)D", copy_sign),
    STATIC("nextUp(D)D", next_up),
    STATIC("toRadians(D)D", to_radians),
    STATIC("toDegrees(D)D", to_degrees),
    {0},
};

const struct vm_library_class math_classes[] = {
    {.name = "java.lang.Math", .flags = VM_FINAL, .methods = math_methods, .more_methods = functions_from_c}, {0}};
