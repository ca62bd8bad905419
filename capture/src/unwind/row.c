/* Chooses what describes a frame: the code that it stands at, a table, or failing those a convention. */
#include "unwind/unwind.h"

#include <string.h>
#include <ucontext.h>

enum { SIGINFO_BYTES = 128 };

/* The code that asks the kernel to return from a handler, and where the ucontext_t then lies above the stack pointer.
 */
static const struct {
    char code[10];
    uint8_t size;
    int16_t context;
} signal_returns[] = {
#if defined(__x86_64__)
    {"\x48\xc7\xc0\x0f\0\0\0\x0f\x05", 9, 0},
    {"\xb8\x0f\0\0\0\x0f\x05", 7, 0},
#elif defined(__i386__)
    {"\xb8\xad\0\0\0\xcd\x80", 7, 12 + SIGINFO_BYTES},
    {"\x58\xb8\x77\0\0\0\xcd\x80", 8, 4 - (int)offsetof(ucontext_t, uc_mcontext)},
#elif defined(__aarch64__)
    {"\x68\x11\x80\xd2\x01\0\0\xd4", 8, SIGINFO_BYTES},
#else
    {"\xad\x70\xa0\xe3\0\0\0\xef", 8, SIGINFO_BYTES},
    {"\x77\x70\xa0\xe3\0\0\0\xef", 8, 0},
    {"\xad\x70\xa0\xe3\xad\0\x90\xef", 8, SIGINFO_BYTES},
    {"\x77\x70\xa0\xe3\x77\0\x90\xef", 8, 0},
    {"\xad\x27\0\xdf", 4, SIGINFO_BYTES},
    {"\x77\x27\0\xdf", 4, 0},
    {"\x4f\xf0\xad\x07\0\xdf", 6, SIGINFO_BYTES},
    {"\x4f\xf0\x77\x07\0\xdf", 6, 0},
#endif
};

/* Tables for this code are absent from musl and qemu, and incomplete in arm64's vDSO. */
bool unstack__signal_row(struct memory *memory, uintptr_t pc, struct row *row) {
    char code[sizeof signal_returns->code];
    for (size_t i = 0; i < COUNT_OF(signal_returns); i++) {
        size_t size = signal_returns[i].size;
        if (!memory->read(memory, pc, code, size) || memcmp(code, signal_returns[i].code, size) != 0)
            continue;
        if (!row)
            return true;
        *row = (struct row){.cfa_register = REG_SP, .return_register = REG_PC, .is_signal_frame = true};
        for (unsigned reg = 0; reg < REG_COUNT; reg++) {
            row->rules[reg] = RULE_AT_OFFSET;
            row->values[reg] = signal_returns[i].context + unstack__context_offset(reg);
        }
        return true;
    }
    return false;
}

/* A function that has been called and has done nothing yet. */
static struct row just_called(enum row_kind kind) {
    struct row row = {.kind = (uint8_t)kind, .cfa_register = REG_SP, .return_register = REG_LINK};
#if defined(__x86_64__) || defined(__i386__)
    row.cfa_value = WORD;
    row.rules[REG_PC] = RULE_AT_OFFSET;
    row.values[REG_PC] = -WORD;
#endif
    return row;
}

/* The frame pointer points at its caller's, with the return address above. */
static struct row by_frame_pointer(unsigned frame_pointer) {
    struct row row = {.kind = ROW_GUESSED,
                      .cfa_register = (uint8_t)frame_pointer,
                      .cfa_value = 2 * WORD,
                      .return_register = REG_LINK};
    row.rules[frame_pointer] = row.rules[REG_LINK] = RULE_AT_OFFSET;
    row.values[frame_pointer] = -2 * WORD;
    row.values[REG_LINK] = -WORD;
    return row;
}

#ifdef __arm__
/* These tables hold only between prologue and epilogue, and a stack overflow strikes at the prologue's push. */
static bool is_outside_frame(struct memory *memory, uintptr_t pc) {
    struct cursor cursor = cursor_at(memory, pc);
    uint32_t word = cursor_u32(&cursor), first = word & 0xffff;
    bool in_thumb =
        (first & 0xff00) == 0xb500 || (word & 0x4000ffff) == 0x4000e92d || word == 0xed04f84d || first == 0x4770;
    bool in_arm = (word & 0xffff4000) == 0xe92d4000 || word == 0xe52de004 || word == 0xe12fff1e;
    return in_thumb || (in_arm && pc % 4 == 0);
}

static void make_from_code(struct memory *memory, const struct unwind_table *table, struct frame_place place,
                           struct row *row) {
    uintptr_t pc = plain_pc(place.pc);
    if (place.is_interrupted && is_outside_frame(memory, pc)) {
        *row = just_called(ROW_FROM_TABLE);
        return;
    }
    row->kind = (uint8_t)unstack__exidx_row(memory, *table, pc - !place.is_interrupted, row);
    /* Code without a table is most often a system call's wrapper, which keeps no frame. */
    if (row->kind == ROW_GUESSED)
        *row = place.is_interrupted ? just_called(ROW_GUESSED)
                                    : by_frame_pointer(place.pc & 1 ? REG_THUMB_FP : REG_ARM_FP);
}
#else
static void make_from_code(struct memory *memory, const struct unwind_table *table, struct frame_place place,
                           struct row *row) {
    /* A call that never returns may be its function's last instruction. */
    uintptr_t address = plain_pc(place.pc) - !place.is_interrupted;
    row->kind = (uint8_t)(table->size ? unstack__eh_frame_row(memory, *table, address, row) : ROW_GUESSED);
    if (row->kind == ROW_GUESSED)
        *row = by_frame_pointer(REG_FP);
}
#endif

void unstack__make_row(struct memory *memory, const struct unwind_table *table, struct frame_place place,
                       struct row *row) {
    *row = just_called(ROW_NO_CODE);
    if (!unstack__signal_row(memory, plain_pc(place.pc), row) && table)
        make_from_code(memory, table, place, row);
}
