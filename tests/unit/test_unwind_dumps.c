/* The host unwinds other architectures' stacks, from an ELF file and a copy of stack memory. See unwind/regenerate. */
#include "unit.h"

#include "formats/elf/elf.h"
#include "unwind/dump.h"
#include "unwind/unwind.h"

#include <stdio.h>

enum { MAX_FILE_BYTES = 16384, PT_EH_FRAME_HDR = 0x6474e550, PT_EXIDX = 0x70000001 };
#define SIGNATURE_MASK UINT64_C(0x007f000000000000) /* with qemu's 48-bit addresses */

struct dump {
    struct unwind_memory memory;
    struct dump_header header;
    struct slice stack;
    struct elf elf;
    struct unwind_table table;
    char elf_bytes[MAX_FILE_BYTES], dump_bytes[MAX_FILE_BYTES];
};

static struct slice read_fixture(const char *path, char bytes[MAX_FILE_BYTES]) {
    FILE *file = fopen(path, "rb");
    size_t size = file ? fread(bytes, 1, MAX_FILE_BYTES, file) : 0;
    assert_true(file && fclose(file) == 0);
    assert_in_range(size, sizeof(struct dump_header), MAX_FILE_BYTES - 1);
    return (struct slice){bytes, size};
}

static bool read_dump(struct unwind_memory *memory, unwind_word address, void *out, size_t size) {
    const struct dump *dump = (struct dump *)memory;
    struct slice bytes = address - dump->header.sp < dump->stack.size
                             ? slice_from(dump->stack, address - dump->header.sp)
                             : elf_bytes_at(&dump->elf, address - dump->header.load_address, 0);
    if (size && size <= bytes.size)
        memcpy(out, bytes.data, size);
    return size <= bytes.size;
}

static void find_row(struct unwinder *unwinder, struct unwind_place place, struct unwind_row *row) {
    struct dump *dump = (struct dump *)unwinder->memory;
    uint64_t address = unwind_plain_pc(&dump->memory, place.pc) - dump->header.load_address;
    unstack__make_row(&dump->memory, elf_bytes_at(&dump->elf, address, PF_X).size ? &dump->table : NULL, place, row);
}

static void open_dump(struct dump *dump, const char *elf_path, const char *dump_path) {
    struct unstack_error error;
    struct slice bytes = read_fixture(dump_path, dump->dump_bytes);
    memcpy(&dump->header, bytes.data, sizeof dump->header);
    dump->stack = slice_from(bytes, sizeof dump->header);
    assert_true(elf_open(&dump->elf, read_fixture(elf_path, dump->elf_bytes), &error));
    for (size_t i = 0; i < dump->elf.segment_count; i++) {
        const struct elf_segment *segment = &dump->elf.segments[i];
        if (segment->type == (dump->memory.arch == UNWIND_ARM_ARCH ? PT_EXIDX : PT_EH_FRAME_HDR))
            dump->table = (struct unwind_table){dump->header.load_address + segment->address, segment->memory_size};
    }
}

/* Returns how many callers the tables gave. Each must be the one that the program recorded. */
static size_t count_callers(struct dump *dump, unsigned frame_pointer, enum unstack_end *end) {
    const struct unwind_abi abi = unwind_abi(dump->memory.arch);
    struct unwind_registers registers = {0};
    registers.r[frame_pointer] = dump->header.fp;
    registers.r[abi.link] = dump->header.link;
    registers.r[abi.sp] = dump->header.sp;
    registers.r[abi.pc] = dump->header.pc;
    struct unwinder unwinder = {&dump->memory, find_row};
    struct unwind_walk walk = unwind_start(&unwinder, &registers, true);
    assert_true(unstack__next_frame(&walk));
    size_t count = 0;
    for (; count < SAMPLE_CALLS && unstack__next_frame(&walk); count++) {
        assert_true(walk.is_certain && !walk.place.is_interrupted);
        assert_int_equal(unwind_plain_pc(&dump->memory, walk.place.pc), dump->header.returns[count] & ~UINT64_C(1));
    }
    *end = walk.end;
    return count;
}

static void check_dump(struct dump *dump, unsigned frame_pointer) {
    enum unstack_end end;
    assert_int_equal(count_callers(dump, frame_pointer, &end), SAMPLE_CALLS);
    dump->stack.size /= 2; /* ends inside the large frame */
    assert_int_equal(count_callers(dump, frame_pointer, &end), 2);
    assert_int_equal(end, UNSTACK_END_UNREADABLE);
    elf_close(&dump->elf);
}

UNIT_TEST(arm64_with_signed_return_addresses) {
    struct dump dump = {.memory = {read_dump, UNWIND_ARM64_ARCH, SIGNATURE_MASK}};
    open_dump(&dump, FIXTURES "/arm64.elf", FIXTURES "/arm64.dump");
    assert_true(dump.header.link & SIGNATURE_MASK);
    check_dump(&dump, UNWIND_ARM64_FP);
}

UNIT_TEST(thumb) {
    struct dump dump = {.memory = {read_dump, UNWIND_ARM_ARCH, 0}};
    open_dump(&dump, FIXTURES "/thumb.elf", FIXTURES "/thumb.dump");
    check_dump(&dump, UNWIND_THUMB_FP);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(arm64_with_signed_return_addresses),
        cmocka_unit_test(thumb),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
