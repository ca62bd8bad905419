/* The processor that this library is built for: its registers, and how to read them from a context. */
#ifndef PROCESS_MACHINE_H
#define PROCESS_MACHINE_H

#include "unwind/unwind.h"

#ifndef UNWIND_NATIVE_ONLY
#error "compile every file of unstack_capture with -DUNWIND_NATIVE_ONLY, as its CMakeLists.txt does"
#endif

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define WORD ((intptr_t)sizeof(uintptr_t))

/* MIN_CALL_LENGTH is subtracted from a return address to get an address inside the call. */
#if defined(__x86_64__)
#define ABI_NAME "x86_64"
enum { MIN_CALL_LENGTH = 1 };
#elif defined(__i386__)
#define ABI_NAME "x86"
enum { MIN_CALL_LENGTH = 1 };
#elif defined(__aarch64__)
#define ABI_NAME "arm64"
enum { MIN_CALL_LENGTH = 4 };
#else
#define ABI_NAME "arm"
enum { MIN_CALL_LENGTH = 2 };
#endif

enum { REG_SP = UNWIND_NATIVE(SP), REG_PC = UNWIND_NATIVE(PC), REG_COUNT = REG_PC + 1 };
#ifdef __thumb__
enum { REG_FP = UNWIND_THUMB_FP };
#else
enum { REG_FP = UNWIND_NATIVE(FP) };
#endif

/* Saves what unwinding needs of the calling function's registers. The others are left as they were. */
static inline __attribute__((always_inline)) void registers_of_caller(struct unwind_registers *registers) {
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
void unstack__registers_of_context(const void *ucontext, struct unwind_registers *registers);

/* As a tombstone names it. */
const char *unstack__register_name(unsigned reg);

/* Calls `function` with the stack pointer at `top`, which is aligned to 16 bytes. */
void unstack__call_on_stack(void (*function)(void *), void *argument, void *top);

#endif
