/* java.util.Random, whose documentation fixes its algorithms. Drawing from an unseeded Random stops the run. */
#include "vm/library/library.h"

#define MULTIPLIER UINT64_C(0x5deece66d)
#define STATE_MASK ((UINT64_C(1) << 48) - 1)
#define NEXT(bits) VM_CALL(vm, "next(I)I", args[0], vm_int(bits)).i

struct random {
    struct vm_object object;
    uint64_t state;
    bool has_seed;
};

PERFORMS(set_seed, (SELF(random)->state = ((uint64_t)LONG(1) ^ MULTIPLIER) & STATE_MASK, SELF(random)->has_seed = true))

NATIVE(next) {
    struct random *self = REF(0);
    if (!self->has_seed)
        vm_unsupported(vm, "a number from a Random with no seed");
    self->state = (self->state * MULTIPLIER + 11) & STATE_MASK;
    return vm_int((int32_t)(self->state >> ((48 - (uint32_t)INT(1)) & 63)));
}

NATIVE(next_below) {
    int64_t bound = INT(1);
    if (bound <= 0)
        vm_throw_new(vm, ILLEGAL_ARGUMENT, "bound must be positive");
    if (!(bound & (bound - 1)))
        return vm_int((int32_t)(bound * NEXT(31) >> 31));
    for (;;) { /* the last, partial run of the range would favour small numbers */
        int64_t drawn = NEXT(31);
        if (drawn - drawn % bound + bound - 1 <= INT32_MAX)
            return vm_int((int32_t)(drawn % bound));
    }
}

static int64_t two_draws(struct vm *vm, const union vm_value *args, int32_t high_bits, int32_t low_bits) {
    uint64_t high = (uint64_t)NEXT(high_bits) << low_bits;
    return (int64_t)(high + (uint64_t)NEXT(low_bits));
}

NATIVE(next_bytes) {
    uint32_t bits = 0;
    for (int32_t i = 0; i < ARRAY(1)->length; i++) {
        bits = i % 4 ? bits >> 8 : (uint32_t)ASK(REF(0), "nextInt()I").i;
        BYTES(ARRAY(1))[i] = (uint8_t)bits;
    }
    return VM_VOID;
}

RETURNS_INT(next_int, NEXT(32))
RETURNS_INT(next_boolean, NEXT(1) != 0)
RETURNS(next_long, vm_long(two_draws(vm, args, 32, 32)))
RETURNS(next_float, vm_float((float)NEXT(24) * 0x1p-24F))
RETURNS(next_double, vm_double((double)two_draws(vm, args, 26, 27) * 0x1p-53))

static const struct vm_native random_methods[] = {
    METHOD("<init>()V", native_nothing),  METHOD("<init>(J)V", set_seed),
    METHOD("setSeed(J)V", set_seed),      METHOD("next(I)I", next),
    METHOD("nextInt()I", next_int),       METHOD("nextInt(I)I", next_below),
    METHOD("nextLong()J", next_long),     METHOD("nextBoolean()Z", next_boolean),
    METHOD("nextFloat()F", next_float),   METHOD("nextDouble()D", next_double),
    METHOD("nextBytes([B)V", next_bytes), {0},
};

const struct vm_library_class random_classes[] = {
    {.name = "java.util.Random", .interfaces = SERIALIZABLE, FIELDS(random, 0), .methods = random_methods}, {0}};
