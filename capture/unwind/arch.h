/*
 * The architectures that the unwinder knows. Registers have their DWARF numbers.
 *
 * The host chooses an architecture at run time. The device library defines UNWIND_NATIVE_ONLY, which makes the choice a
 * constant and shrinks words and register sets to fit: its walks must be fast, and may run on a small signal stack.
 */
#ifndef UNWIND_ARCH_H
#define UNWIND_ARCH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum unwind_arch { UNWIND_ARM64_ARCH, UNWIND_ARM_ARCH, UNWIND_X86_64_ARCH, UNWIND_X86_ARCH };

/* PC is always the last register. x86 has no link register: its tables put the return address in PC's column. */
enum { UNWIND_ARM64_FP = 29, UNWIND_ARM64_LINK = 30, UNWIND_ARM64_SP = 31, UNWIND_ARM64_PC = 32 };
enum { UNWIND_THUMB_FP = 7, UNWIND_ARM_FP = 11, UNWIND_ARM_SP = 13, UNWIND_ARM_LINK = 14, UNWIND_ARM_PC = 15 };
enum { UNWIND_X86_64_FP = 6, UNWIND_X86_64_SP = 7, UNWIND_X86_64_PC = 16 };
enum { UNWIND_X86_SP = 4, UNWIND_X86_FP = 5, UNWIND_X86_PC = 8 };

/* The offset of uc_mcontext in ucontext_t. */
enum { UNWIND_ARM64_MCONTEXT = 176, UNWIND_ARM_MCONTEXT = 20, UNWIND_X86_64_MCONTEXT = 40, UNWIND_X86_MCONTEXT = 20 };

struct unwind_abi {
    uint8_t word_size, fp, sp, link, pc;
};

static inline struct unwind_abi unwind_abi(enum unwind_arch arch) {
    switch (arch) {
    case UNWIND_ARM64_ARCH:
        return (struct unwind_abi){8, UNWIND_ARM64_FP, UNWIND_ARM64_SP, UNWIND_ARM64_LINK, UNWIND_ARM64_PC};
    case UNWIND_ARM_ARCH:
        return (struct unwind_abi){4, UNWIND_ARM_FP, UNWIND_ARM_SP, UNWIND_ARM_LINK, UNWIND_ARM_PC};
    case UNWIND_X86_64_ARCH:
        return (struct unwind_abi){8, UNWIND_X86_64_FP, UNWIND_X86_64_SP, UNWIND_X86_64_PC, UNWIND_X86_64_PC};
    default:
        return (struct unwind_abi){4, UNWIND_X86_FP, UNWIND_X86_SP, UNWIND_X86_PC, UNWIND_X86_PC};
    }
}

/* A register's offset in the kernel's ucontext_t, in bytes. */
static inline unsigned unwind_context_offset(enum unwind_arch arch, unsigned reg) {
    static const uint8_t x86_64_words[] = {13, 12, 14, 11, 9, 8, 10, 15, 0, 1, 2, 3, 4, 5, 6, 7, 16};
    static const uint8_t x86_words[] = {11, 10, 9, 8, 7, 6, 5, 4, 14};
    switch (arch) {
    case UNWIND_ARM64_ARCH:
        return UNWIND_ARM64_MCONTEXT + 8 * (1 + reg);
    case UNWIND_ARM_ARCH:
        return UNWIND_ARM_MCONTEXT + 4 * (3 + reg);
    case UNWIND_X86_64_ARCH:
        return UNWIND_X86_64_MCONTEXT + 8u * x86_64_words[reg];
    default:
        return UNWIND_X86_MCONTEXT + 4u * x86_words[reg];
    }
}

#ifndef UNWIND_NATIVE_ONLY
/* A register or an address of the target. A 32-bit target's is zero-extended. */
typedef uint64_t unwind_word;
typedef int64_t unwind_offset;
enum { UNWIND_MAX_REGISTERS = UNWIND_ARM64_PC + 1 };
#else
#if defined(__aarch64__)
#define UNWIND_NATIVE(name) UNWIND_ARM64_##name
#elif defined(__arm__)
#define UNWIND_NATIVE(name) UNWIND_ARM_##name
#elif defined(__x86_64__)
#define UNWIND_NATIVE(name) UNWIND_X86_64_##name
#elif defined(__i386__)
#define UNWIND_NATIVE(name) UNWIND_X86_##name
#else
#error "unstack_capture supports arm64, arm, x86-64 and x86"
#endif

typedef uintptr_t unwind_word;
typedef intptr_t unwind_offset;
enum { UNWIND_MAX_REGISTERS = UNWIND_NATIVE(PC) + 1 };

/* Strips the pointer signature or the Thumb bit from a code address of this process. */
static inline uintptr_t plain_pc(uintptr_t pc) {
#if defined(__aarch64__)
    register uintptr_t link __asm__("x30") = pc;
    __asm__("hint #7" : "+r"(link)); /* XPACLRI, a no-op on older cores */
    return link;
#elif defined(__arm__)
    return pc & ~(uintptr_t)1;
#else
    return pc;
#endif
}
#endif

#endif
