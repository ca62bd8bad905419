#include "process/machine.h"

#include <string.h>
#include <ucontext.h>

/* C libraries name the members of mcontext_t differently, but all follow the kernel's layout. */
_Static_assert(offsetof(ucontext_t, uc_mcontext) == UNWIND_NATIVE(MCONTEXT), "ucontext_t is not the kernel's");

intptr_t unstack__context_offset(unsigned reg) {
    return (intptr_t)unwind_context_offset(UNWIND_NATIVE(ARCH), reg);
}

uintptr_t unstack__context_register(const void *ucontext, unsigned reg) {
    uintptr_t value;
    memcpy(&value, (const char *)ucontext + unstack__context_offset(reg), sizeof value);
    return value;
}

void unstack__registers_of_context(const void *ucontext, struct unwind_registers *registers) {
    for (unsigned reg = 0; reg < REG_COUNT; reg++)
        registers->r[reg] = unstack__context_register(ucontext, reg);
}

const char *unstack__register_name(unsigned reg) {
    static const char names[REG_COUNT][4] = {
#if defined(__x86_64__)
        "rax", "rdx", "rcx", "rbx", "rsi", "rdi", "rbp", "rsp", "r8",
        "r9",  "r10", "r11", "r12", "r13", "r14", "r15", "rip",
#elif defined(__i386__)
        "eax", "ecx", "edx", "ebx", "esp", "ebp", "esi", "edi", "eip",
#elif defined(__aarch64__)
        "x0",  "x1",  "x2",  "x3",  "x4",  "x5",  "x6",  "x7",  "x8",  "x9",  "x10",
        "x11", "x12", "x13", "x14", "x15", "x16", "x17", "x18", "x19", "x20", "x21",
        "x22", "x23", "x24", "x25", "x26", "x27", "x28", "x29", "lr",  "sp",  "pc",
#else
        "r0", "r1", "r2", "r3", "r4", "r5", "r6", "r7", "r8", "r9", "r10", "r11", "ip", "sp", "lr", "pc",
#endif
    };
    return names[reg];
}

/* The old stack pointer waits in a register that the call must preserve. */
#if defined(__x86_64__)
#define CALL_ON_STACK                                                                                                  \
    "endbr64; push %rbp; mov %rsp, %rbp; mov %rdx, %rsp; mov %rdi, %rax; mov %rsi, %rdi; call *%rax; leave; ret"
#elif defined(__i386__)
#define CALL_ON_STACK                                                                                                  \
    "push %ebp; mov %esp, %ebp; mov 16(%ebp), %esp; sub $12, %esp; push 12(%ebp); call *8(%ebp); leave; ret"
#elif defined(__aarch64__)
#define CALL_ON_STACK                                                                                                  \
    "hint #34; stp x29, x30, [sp, #-16]!; mov x29, sp; mov sp, x2; mov x3, x0; mov x0, x1; blr x3\n"                   \
    "mov sp, x29; ldp x29, x30, [sp], #16; ret"
#else
#define CALL_ON_STACK "push {r4, lr}; mov r4, sp; mov sp, r2; mov r3, r0; mov r0, r1; blx r3; mov sp, r4; pop {r4, pc}"
#endif

#ifdef __thumb__
#define INSTRUCTION_SET ".thumb; .thumb_func\n"
#else
#define INSTRUCTION_SET ""
#endif

__asm__(".pushsection .text; .balign 4; .globl unstack__call_on_stack; .hidden unstack__call_on_stack\n"
        ".type unstack__call_on_stack, %function\n" INSTRUCTION_SET "unstack__call_on_stack:\n" CALL_ON_STACK "\n"
        ".size unstack__call_on_stack, . - unstack__call_on_stack; .popsection");
