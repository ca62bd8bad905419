/*
 * Functions of MinGW's that miss by more than the one unit in the last place that Java allows. Its sin() and cos() know
 * too few digits of pi, and its pow() multiplies doubles for a whole exponent. The linker sends every call here.
 */
#include <math.h>

/* MinGW's library hides these of msvcrt.dll behind its own, but has their entries in the table of imports. */
extern double (*system_sin)(double) __asm__("__imp_sin");
extern double (*system_cos)(double) __asm__("__imp_cos");
extern double (*system_pow)(double, double) __asm__("__imp_pow");

double __real_pow(double base, double exponent);
double __wrap_pow(double base, double exponent);
double __wrap_sin(double angle);
double __wrap_cos(double angle);
double __wrap_expm1(double exponent);

double __wrap_sin(double angle) {
    return system_sin(angle);
}

double __wrap_cos(double angle) {
    return system_cos(angle);
}

/* msvcrt.dll is older than C99's rules for zeros, infinities and NaN. */
double __wrap_pow(double base, double exponent) {
    return base != 0 && isfinite(base) && isfinite(exponent) ? system_pow(base, exponent) : __real_pow(base, exponent);
}

double __wrap_expm1(double exponent) {
    return (double)expm1l(exponent);
}
