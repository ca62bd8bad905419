/*
 * A register, or a field of an app's class, says by itself what it holds. A number is 32 bits with zeros above, a
 * reference is its address negated, and 0 is both zero and null. A long or a double takes two, as in the bytecode.
 *
 * No arithmetic yields a negative register, so no code can forge a reference, and the collector needs no maps.
 */
#ifndef VM_REGISTERS_H
#define VM_REGISTERS_H

#include "vm/native.h"

typedef int64_t vm_register;

static inline bool holds_object(vm_register value) {
    return value < 0;
}

/* For a register that holds_object(). */
static inline struct vm_object *object_in(vm_register value) {
    return (struct vm_object *)(uintptr_t)-value; /* NOLINT(performance-no-int-to-ptr): see above */
}

static inline struct vm_object *object_or_null_in(vm_register value) {
    return holds_object(value) ? object_in(value) : NULL;
}

static inline vm_register register_of(const void *object) {
    return -(vm_register)(uintptr_t)object;
}

static inline uint64_t wide_in(const vm_register *pair) {
    return (uint32_t)pair[0] | (uint64_t)pair[1] << 32;
}

static inline void set_wide(vm_register *pair, uint64_t bits) {
    pair[0] = (uint32_t)bits;
    pair[1] = (uint32_t)(bits >> 32);
}

/* A kind is the first letter of a type's descriptor. */

static inline bool is_reference_kind(char kind) {
    return kind == 'L' || kind == '[';
}

static inline bool is_wide_kind(char kind) {
    return kind == 'J' || kind == 'D';
}

static inline unsigned registers_of_kind(char kind) {
    return is_wide_kind(kind) ? 2 : kind != 'V';
}

static inline uint32_t narrowed(char kind, uint32_t bits) {
    switch (kind) {
    case 'Z':
        return (uint8_t)bits != 0;
    case 'B':
        return (uint32_t)(int8_t)bits;
    case 'S':
        return (uint32_t)(int16_t)bits;
    case 'C':
        return (uint16_t)bits;
    default:
        return bits;
    }
}

static inline union vm_value value_in(const vm_register *registers, char kind) {
    if (is_reference_kind(kind))
        return vm_ref(object_or_null_in(*registers));
    return vm_long(is_wide_kind(kind) ? (int64_t)wide_in(registers) : narrowed(kind, (uint32_t)*registers));
}

static inline void set_value(vm_register *registers, char kind, union vm_value value) {
    if (is_reference_kind(kind))
        *registers = register_of(value.ref);
    else if (is_wide_kind(kind))
        set_wide(registers, (uint64_t)value.j);
    else if (kind != 'V')
        *registers = (uint32_t)value.i;
}

#endif
