/*
 * The unwinder. The input starts with flags, the size of the table and the registers, as 16-bit
 * numbers. The rest is all the memory there is: the table, and then the stack. Registers count from its start.
 */
#include "fuzz.h"

#include "unwind/unwind.h"

enum { BASE = 0x10000, MAX_FRAMES = 16 };
enum { IS_INTERRUPTED = 1, IS_ARM = 2, HAS_NO_CODE = 4, IS_X86 = 8, IS_ARM64 = 16 };

struct header {
    uint16_t flags, table_size;
    int16_t pc, sp, others[8];
};

struct process {
    struct unwind_memory memory;
    struct header header;
    struct slice bytes;
};

static bool read_bytes(struct unwind_memory *memory, unwind_word address, void *out, size_t size) {
    struct slice there = slice_from(((struct process *)memory)->bytes, address - BASE);
    if (size && size <= there.size)
        memcpy(out, there.data, size);
    return size <= there.size;
}

static void find_row(struct unwinder *unwinder, struct unwind_place place, struct unwind_row *row) {
    const struct header *header = &((struct process *)unwinder->memory)->header;
    const struct unwind_table table = {BASE, header->table_size};
    bool is_code = !(header->flags & HAS_NO_CODE) || place.pc < BASE;
    unstack__make_row(unwinder->memory, is_code ? &table : NULL, place, row);
    REQUIRE(row->kind == UNWIND_ROW_BAD_TABLE ||
            (row->cfa_register <= UNWIND_CFA_IS_EXPRESSION && row->return_register < UNWIND_MAX_REGISTERS));
}

void fuzz_one(struct slice input) {
    struct process process = {.memory = {.read = read_bytes}, .bytes = slice_from(input, sizeof process.header)};
    const struct header *header = &process.header;
    if (!process.bytes.size)
        return;
    memcpy(&process.header, input.data, sizeof process.header);
    process.memory.arch = header->flags & IS_ARM     ? UNWIND_ARM_ARCH
                          : header->flags & IS_X86   ? UNWIND_X86_ARCH
                          : header->flags & IS_ARM64 ? UNWIND_ARM64_ARCH
                                                     : UNWIND_X86_64_ARCH;
    const struct unwind_abi abi = unwind_abi(process.memory.arch);
    struct unwind_registers registers;
    for (size_t i = 0; i < UNWIND_MAX_REGISTERS; i++)
        registers.r[i] = BASE + (unwind_word)header->others[i % COUNT_OF(header->others)];
    registers.r[abi.sp] = BASE + (unwind_word)header->sp;
    registers.r[abi.pc] = BASE + (unwind_word)header->pc;
    struct unwinder unwinder = {&process.memory, find_row};
    struct unwind_walk walk = unwind_start(&unwinder, &registers, header->flags & IS_INTERRUPTED);
    size_t count = 0;
    for (; count < MAX_FRAMES && unstack__next_frame(&walk); count++)
        for (size_t i = 0; abi.word_size == 4 && i <= abi.pc; i++)
            REQUIRE(registers.r[i] <= UINT32_MAX);
    REQUIRE(count > 0 && walk.end != UNSTACK_END_FULL);
}
