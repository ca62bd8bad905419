/* The processor that this library is built for. Registers have their DWARF numbers. */
#ifndef UNWIND_MACHINE_H
#define UNWIND_MACHINE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define WORD ((intptr_t)sizeof(uintptr_t))

/* REG_LINK is where a call leaves its return address, and MIN_CALL_LENGTH how far before that the call still is. */
#if defined(__x86_64__)
#define ABI_NAME "x86_64"
enum { REG_FP = 6, REG_SP = 7, REG_PC = 16, REG_LINK = REG_PC, MIN_CALL_LENGTH = 1 };
#elif defined(__i386__)
#define ABI_NAME "x86"
enum { REG_FP = 5, REG_SP = 4, REG_PC = 8, REG_LINK = REG_PC, MIN_CALL_LENGTH = 1 };
#elif defined(__aarch64__)
#define ABI_NAME "arm64"
enum { REG_FP = 29, REG_SP = 31, REG_PC = 32, REG_LINK = 30, MIN_CALL_LENGTH = 4 };
#elif defined(__arm__)
#define ABI_NAME "arm"
enum { REG_THUMB_FP = 7, REG_ARM_FP = 11, REG_SP = 13, REG_PC = 15, REG_LINK = 14, MIN_CALL_LENGTH = 2 };
#ifdef __thumb__
#define REG_FP REG_THUMB_FP
#else
#define REG_FP REG_ARM_FP
#endif
#else
#error "unstack_capture supports arm64, arm, x86-64 and x86"
#endif

enum { REG_COUNT = REG_PC + 1 };

struct registers {
    uintptr_t r[REG_COUNT];
};

/* Without a pointer signature or the Thumb bit. */
static inline uintptr_t plain_pc(uintptr_t pc) {
#if defined(__aarch64__)
    register uintptr_t link __asm__("x30") = pc;
    __asm__("hint #7" : "+r"(link)); /* XPACLRI, which older cores pass over */
    return link;
#elif defined(__arm__)
    return pc & ~(uintptr_t)1;
#else
    return pc;
#endif
}

/* Saves what unwinding needs of the calling function's registers. The others are left as they were. */
static inline __attribute__((always_inline)) void registers_of_caller(struct registers *registers) {
#if defined(__x86_64__)
    __asm__ volatile("movq %%rbx, 24(%0); movq %%rbp, 48(%0); movq %%rsp, 56(%0); movq %%r12, 96(%0)\n"
                     "movq %%r13, 104(%0); movq %%r14, 112(%0); movq %%r15, 120(%0)\n"
                     "leaq 0(%%rip), %%rax; movq %%rax, 128(%0)"
                     :
                     : "D"(registers)
                     : "rax", "memory");
#elif defined(__i386__)
    __asm__ volatile(
        "movl %%ebx, 12(%0); movl %%esp, 16(%0); movl %%ebp, 20(%0); movl %%esi, 24(%0); movl %%edi, 28(%0)\n"
        "call 1f; 1: popl 32(%0)"
        :
        : "a"(registers)
        : "memory");
#elif defined(__aarch64__)
    __asm__ volatile("stp x19, x20, [%0, #152]; stp x21, x22, [%0, #168]; stp x23, x24, [%0, #184]\n"
                     "stp x25, x26, [%0, #200]; stp x27, x28, [%0, #216]; stp x29, x30, [%0, #232]\n"
                     "mov x16, sp; adr x17, .; stp x16, x17, [%0, #248]"
                     :
                     : "r"(registers)
                     : "x16", "x17", "memory");
#else
    __asm__ volatile("add ip, %0, #16; stm ip, {r4-r11}; mov ip, sp; str ip, [%0, #52]; str lr, [%0, #56]\n"
                     "mov ip, pc; str ip, [%0, #60]"
                     :
                     : "r"(registers)
                     : "ip", "memory");
#endif
}

/* Where a register lies in a ucontext_t, in bytes. */
intptr_t unstack__context_offset(unsigned reg);

uintptr_t unstack__context_register(const void *ucontext, unsigned reg);
void unstack__registers_of_context(const void *ucontext, struct registers *registers);

/* As a tombstone names it. */
const char *unstack__register_name(unsigned reg);

/* Calls `function` with the stack pointer at `top`, which is aligned to 16 bytes. */
void unstack__call_on_stack(void (*function)(void *), void *argument, void *top);

#endif
