/* A program for arm64 or Thumb, without libc, that dumps its registers and stack from four calls deep. */
#include "dump.h"

#define NOTE_RETURN(depth) (header.returns[depth] = (uintptr_t)__builtin_return_address(0))

extern const char __ehdr_start[] __attribute__((visibility("hidden")));

static struct dump_header header;
static uintptr_t stack_top;

uintptr_t system_call(uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t number);

#ifdef __aarch64__
enum { WRITE = 64, EXIT = 93 };
#define READ_REGISTERS "mov %0, x29; mov %1, x30; mov %2, sp; adr %3, ."
#define SYSTEM_CALL "system_call: mov x8, x3; svc 0; ret"
#else
enum { WRITE = 4, EXIT = 1 };
#define READ_REGISTERS "mov %0, r7; mov %1, lr; mov %2, sp; mov %3, pc"
#define SYSTEM_CALL ".thumb_func; system_call: push {r7}; mov r7, r3; svc 0; pop {r7}; bx lr"
#endif
__asm__(".text; .hidden system_call; " SYSTEM_CALL);

__attribute__((noinline)) static int dump(void) {
    uintptr_t fp, link, sp, pc;
    __asm__ volatile(READ_REGISTERS : "=&r"(fp), "=&r"(link), "=&r"(sp), "=&r"(pc));
    NOTE_RETURN(0);
    header.fp = fp, header.link = link, header.sp = sp, header.pc = pc;
    system_call(1, (uintptr_t)&header, sizeof header, WRITE);
    return (int)system_call(1, sp, stack_top - sp, WRITE) + 1;
}

/* Only the frame pointer finds this frame's CFA. */
__attribute__((noinline)) static int variable_frame(unsigned size) {
    volatile char *bytes = __builtin_alloca(size);
    NOTE_RETURN(1);
    bytes[0] = 1;
    return dump() + bytes[0];
}

/* On arm, this frame's instructions are too long for the index, and go to .ARM.extab. */
__attribute__((noinline)) static int large_frame(double factor) {
    volatile unsigned char bytes[600];
    NOTE_RETURN(2);
    bytes[(int)factor] = 40;
    return (int)(variable_frame(bytes[(int)factor]) * factor) + bytes[(int)factor];
}

__attribute__((noinline)) static int small_frame(void) {
    volatile double factor = 2;
    NOTE_RETURN(3);
    return large_frame(factor) + 1;
}

void _start(void);
void _start(void) {
    header.load_address = (uintptr_t)__ehdr_start;
    stack_top = (uintptr_t)__builtin_frame_address(0);
    system_call(!small_frame(), 0, 0, EXIT);
}
