/* Java's arithmetic, where C's would be undefined or different. Integers are handled as unsigned bits, which wrap. */
#ifndef VM_ARITHMETIC_H
#define VM_ARITHMETIC_H

#include "vm/registers.h"

#include <float.h>
#include <math.h>

_Static_assert(FLT_EVAL_METHOD == 0, "Java rounds each operation to its type: on x86, build with -mfpmath=sse");

static inline float float_in(vm_register bits) {
    return vm_int((int32_t)bits).f;
}

static inline uint32_t bits_of_float(float value) {
    return (uint32_t)vm_float(value).i;
}

static inline double double_in(const vm_register *pair) {
    return vm_long((int64_t)wide_in(pair)).d;
}

static inline uint64_t bits_of_double(double value) {
    return (uint64_t)vm_double(value).j;
}

/* The divisor must not be 0. INT_MIN / -1 wraps to INT_MIN. */

static inline uint32_t divide_ints(int32_t dividend, int32_t divisor) {
    return divisor == -1 ? -(uint32_t)dividend : (uint32_t)(dividend / divisor);
}

static inline uint32_t remainder_of_ints(int32_t dividend, int32_t divisor) {
    return divisor == -1 ? 0 : (uint32_t)(dividend % divisor);
}

static inline uint64_t divide_longs(int64_t dividend, int64_t divisor) {
    return divisor == -1 ? -(uint64_t)dividend : (uint64_t)(dividend / divisor);
}

static inline uint64_t remainder_of_longs(int64_t dividend, int64_t divisor) {
    return divisor == -1 ? 0 : (uint64_t)(dividend % divisor);
}

/* NaN becomes 0, and a value out of range is clamped. */

static inline int32_t int_from_double(double value) {
    if (isnan(value))
        return 0;
    return value >= INT32_MAX ? INT32_MAX : value <= INT32_MIN ? INT32_MIN : (int32_t)value;
}

static inline int64_t long_from_double(double value) {
    if (isnan(value))
        return 0;
    return value >= 0x1p63 ? INT64_MAX : value <= -0x1p63 ? INT64_MIN : (int64_t)value;
}

static inline int32_t compare_doubles(double left, double right, int32_t if_unordered) {
    return left > right ? 1 : left < right ? -1 : left == right ? 0 : if_unordered;
}

#endif
