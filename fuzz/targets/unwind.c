/*
 * The device library's unwinder. The input starts with flags, the size of the table and the registers, as 16-bit
 * numbers. The rest is all the memory there is: the table, and then the stack. Registers count from its start.
 */
#include "fuzz.h"

#include "unwind/unwind.h"

enum { BASE = 0x10000, MAX_FRAMES = 16 };
enum { IS_INTERRUPTED = 1, IS_ARM_TABLE = 2, HAS_NO_CODE = 4 };

struct header {
    uint16_t flags, table_size;
    int16_t pc, sp, others[8];
};

struct process {
    struct memory memory;
    struct header header;
    struct slice bytes;
};

static bool read_bytes(struct memory *memory, uintptr_t address, void *out, size_t size) {
    struct slice there = slice_from(((struct process *)memory)->bytes, address - BASE);
    if (size && size <= there.size)
        memcpy(out, there.data, size);
    return size <= there.size;
}

/* Only arm's build would choose its tables, but they can be read on any host. */
static void find_row(struct unwinder *unwinder, struct frame_place place, struct row *row) {
    const struct header *header = &((struct process *)unwinder->memory)->header;
    const struct unwind_table table = {BASE, header->table_size};
    bool is_code = !(header->flags & HAS_NO_CODE) || place.pc < BASE;
    unstack__make_row(unwinder->memory, is_code ? &table : NULL, place, row);
    if ((header->flags & IS_ARM_TABLE) && REG_COUNT >= 16) {
        struct row from_table;
        if (unstack__exidx_row(unwinder->memory, table, place.pc, &from_table) == ROW_FROM_TABLE)
            *row = from_table;
    }
    REQUIRE(row->kind == ROW_BAD_TABLE || (row->cfa_register <= REG_COUNT && row->return_register < REG_COUNT));
}

void fuzz_one(struct slice input) {
    struct process process = {.memory = {read_bytes}, .bytes = slice_from(input, sizeof process.header)};
    const struct header *header = &process.header;
    if (!process.bytes.size)
        return;
    memcpy(&process.header, input.data, sizeof process.header);
    struct registers registers;
    for (size_t i = 0; i < REG_COUNT; i++)
        registers.r[i] = BASE + (uintptr_t)header->others[i % COUNT_OF(header->others)];
    registers.r[REG_SP] = BASE + (uintptr_t)header->sp;
    registers.r[REG_PC] = BASE + (uintptr_t)header->pc;
    uintptr_t pcs[MAX_FRAMES];
    struct unstack_stack stack = {.pcs = pcs, .capacity = MAX_FRAMES};
    unstack__walk(&(struct unwinder){&process.memory, find_row}, &registers, header->flags & IS_INTERRUPTED, &stack);
    REQUIRE(stack.certain <= stack.count && stack.count <= MAX_FRAMES);
    REQUIRE(stack.end != UNSTACK_END_FULL || stack.count == MAX_FRAMES);
    REQUIRE(stack.count || !(header->flags & IS_INTERRUPTED));
}
