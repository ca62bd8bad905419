/* The unwinder is a pure function, so its tables can be written here byte by byte, whatever the host's processor. */
#include "unit.h"

#include "base/array.h"
#include "unwind/internal.h"

enum { BASE = 0x10000, CODE = 0x20000, STACK = BASE + 0x200, SIZE = 0x400 };

struct fake {
    struct unwind_memory memory;
    uint8_t bytes[SIZE];
};

static bool read_fake(struct unwind_memory *memory, unwind_word address, void *out, size_t size) {
    bool is_inside = address - BASE <= SIZE && size <= SIZE - (address - BASE);
    if (is_inside)
        memcpy(out, ((struct fake *)memory)->bytes + (address - BASE), size);
    return is_inside;
}

static void put32(struct fake *fake, size_t offset, uint32_t value) {
    memcpy(fake->bytes + offset, &value, sizeof value);
}

#define BYTES(text) text, sizeof(text) - 1

static bool evaluate_on(enum unwind_arch arch, const char *code, size_t size, unwind_word *result) {
    struct fake fake = {{.read = read_fake, .arch = arch}, {(uint8_t)size}};
    struct unwind_registers registers = {{[3] = 1000, [4] = STACK}};
    unwind_word cfa = 500;
    memcpy(fake.bytes + 1, code, size);
    put32(&fake, STACK - BASE, 0x1234);
    return unstack__evaluate(&fake.memory, BASE, &registers, &cfa, result);
}

static bool evaluate(const char *code, size_t size, unwind_word *result) {
    return evaluate_on(UNWIND_X86_64_ARCH, code, size, result);
}

UNIT_TEST(expressions) {
    static const struct {
        const char *code;
        size_t size;
        unwind_offset result;
    } cases[] = {
        {BYTES(""), 500},
        {BYTES("\x73\x7e"), 998},                 /* breg3 -2 */
        {BYTES("\x92\x04\x00\x06"), 0x1234},      /* bregx 4 0, deref */
        {BYTES("\x74\x00\x94\x01"), 0x34},        /* breg4, deref_size 1 */
        {BYTES("\x09\xf9\x32\x1b"), -3},          /* const1s -7, lit2, div */
        {BYTES("\x0a\x00\x01\x1c\x23\x06"), 250}, /* const2u 256, minus, plus_uconst 6 */
        {BYTES("\x3f\x1a\x34\x2a\x33\x24"), 8},   /* lit15, and, lit4, ge, lit3, shl: the form of a PLT's rule */
        {BYTES("\x31\x32\x17\x13\x1c"), -498},    /* lit1, lit2, rot, drop, minus */
        {BYTES("\x31\x16\x14\x22\x1f\x19"), 501}, /* lit1, swap, over, plus, neg, abs */
        {BYTES("\x11\x70\x32\x26"), -4},          /* consts -16, lit2, shra */
        {BYTES("\x31\x28\x01\x00\x39\x2f\x00\x00"), 500}, /* lit1, bra over lit9, skip */
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        unwind_word result;
        assert_true(evaluate(cases[i].code, cases[i].size, &result));
        assert_int_equal(result, cases[i].result);
        assert_true(evaluate_on(UNWIND_X86_ARCH, cases[i].code, cases[i].size, &result));
        assert_int_equal(result, (uint32_t)cases[i].result);
    }
}

UNIT_TEST(expressions_that_cannot_be_run) {
    unwind_word result;
    assert_false(evaluate(BYTES("\x2f\xfd\xff"), &result));     /* for ever */
    assert_false(evaluate(BYTES("\x2f\x10\x00"), &result));     /* out of the block */
    assert_false(evaluate(BYTES("\x30\x1b"), &result));         /* by zero */
    assert_false(evaluate(BYTES("\x13\x13"), &result));         /* an empty stack */
    assert_false(evaluate(BYTES("\x06"), &result));             /* unreadable */
    assert_false(evaluate(BYTES("\x12\x2f\xfc\xff"), &result)); /* a full stack */
}

/* An index of one function, CODE to CODE + 0x100, with a CIE whose data factor is -8 and whose return column is 8. */
static struct fake eh_frame(const char *program, size_t size) {
    enum { CIE = 0x20, FDE = 0x40 };
    struct fake fake = {{.read = read_fake, .arch = UNWIND_X86_64_ARCH}, "\x01\x1b\x03\x3b"};
    put32(&fake, 8, 1);
    put32(&fake, 12, CODE - BASE);
    put32(&fake, 16, FDE);
    memcpy(fake.bytes + CIE, BYTES("\x13\0\0\0\0\0\0\0\x01zRS\0\x01\x78\x08\x01\x1b\x0c\x07\x08\x88\x01"));
    put32(&fake, FDE, (uint32_t)(13 + size));
    put32(&fake, FDE + 4, FDE + 4 - CIE);
    put32(&fake, FDE + 8, CODE - (BASE + FDE + 8));
    put32(&fake, FDE + 12, 0x100);
    memcpy(fake.bytes + FDE + 17, program, size);
    return fake;
}

UNIT_TEST(a_frame_program) {
    /* At +1 the frame is 16 bytes and holds r6. From +5 to +7 it is an epilogue's, and then as before. */
    struct fake fake =
        eh_frame(BYTES("\x41\x0e\x10\x86\x02\x44\x0a\x0e\x08\xc6\x09\x03\x02\x02\x02\x0b\x16\x05\x01\x30"));
    const struct unwind_table table = {BASE, 20};
    struct unwind_row row;
    assert_int_equal(unstack__eh_frame_row(&fake.memory, table, CODE, &row), UNWIND_ROW_FROM_TABLE);
    assert_true(row.is_signal_frame && row.cfa_register == 7 && row.cfa_value == 8 && row.values[8] == -8);
    unstack__eh_frame_row(&fake.memory, table, CODE + 6, &row);
    assert_true(row.cfa_value == 8 && row.rules[6] == UNWIND_RULE_SAME && row.rules[3] == UNWIND_RULE_IN_REGISTER);
    unstack__eh_frame_row(&fake.memory, table, CODE + 7, &row);
    assert_true(row.cfa_value == 16 && row.values[6] == -16 && row.rules[3] == UNWIND_RULE_SAME &&
                row.rules[5] == UNWIND_RULE_IS_EXPRESSION);
    assert_int_equal(unstack__eh_frame_row(&fake.memory, table, CODE + 0x100, &row), UNWIND_ROW_GUESSED);
    assert_int_equal(unstack__eh_frame_row(&fake.memory, table, CODE - 1, &row), UNWIND_ROW_GUESSED);
    fake = eh_frame(BYTES("\x0b"));
    assert_int_equal(unstack__eh_frame_row(&fake.memory, table, CODE, &row), UNWIND_ROW_BAD_TABLE);
}

static enum unwind_row_kind exidx_row(uint32_t entry, uint32_t first, uint32_t second, struct unwind_row *row) {
    struct fake fake = {{.read = read_fake, .arch = UNWIND_ARM_ARCH}, {0}};
    put32(&fake, 0, CODE - BASE);
    put32(&fake, 4, entry);
    put32(&fake, 8, first);
    put32(&fake, 12, second);
    return unstack__exidx_row(&fake.memory, (struct unwind_table){BASE, 8}, CODE + 4, row);
}

UNIT_TEST(arm_tables) {
    enum { IN_NEXT_WORD = 4 };
    struct unwind_row row;
    /* add sp, 12; pop {r4, r5, lr} */
    assert_int_equal(exidx_row(0x8002a9b0, 0, 0, &row), UNWIND_ROW_FROM_TABLE);
    assert_true(row.cfa_register == 13 && row.cfa_value == 24 && row.values[4] == -12 && row.values[14] == -4);
    /* mov sp, r7; sub sp, 24; vpop {d8, d9}; pop {r7, lr} */
    assert_int_equal(exidx_row(IN_NEXT_WORD, 0x81019745, 0xc9818408, &row), UNWIND_ROW_FROM_TABLE);
    assert_true(row.cfa_register == 7 && row.cfa_value == 0 && row.values[7] == -8 && row.return_register == 14);
    /* After a personality routine's address: add sp, 0x208 */
    assert_int_equal(exidx_row(IN_NEXT_WORD, 0x100, 0x00b201b0, &row), UNWIND_ROW_FROM_TABLE);
    assert_int_equal(row.cfa_value, 0x208);
    assert_int_equal(exidx_row(1, 0, 0, &row), UNWIND_ROW_GUESSED);
    assert_int_equal(exidx_row(0x808000b0, 0, 0, &row), UNWIND_ROW_BAD_TABLE);
}

static void row_from_fake(struct unwinder *unwinder, struct unwind_place place, struct unwind_row *row) {
    unstack__make_row(unwinder->memory, &(struct unwind_table){BASE, 20}, place, row);
}

UNIT_TEST(damaged_tables_and_stacks_end_a_walk_with_a_reason) {
    uint32_t chance = 1;
    for (int round = 0; round < 20000; round++) {
        struct fake fake = eh_frame(BYTES("\x41\x0e\x10\x86\x02\x0a\x0f\x02\x77\x10\x10\x03\x02\x77\x00\x0b\x00\x00"));
        struct unwind_registers registers = {
            {[UNWIND_X86_64_SP] = STACK, [UNWIND_X86_64_FP] = STACK, [UNWIND_X86_64_PC] = CODE + 9}};
        struct unwind_row row;
        for (int damage = 0; damage < 4; damage++) {
            chance = chance * 1664525 + 1013904223;
            fake.bytes[(chance >> 8) % 0x68] = (uint8_t)(chance >> 24);
        }
        struct unwinder unwinder = {&fake.memory, row_from_fake};
        struct unwind_walk walk = unwind_start(&unwinder, &registers, true);
        size_t count = 0;
        while (count < 8 && unstack__next_frame(&walk))
            count++;
        assert_true(count > 0);
        assert_in_range(walk.end, UNSTACK_END_OUTERMOST, UNSTACK_END_UNREADABLE);
        assert_in_range(exidx_row(chance, chance * 31, chance * 77, &row), UNWIND_ROW_FROM_TABLE, UNWIND_ROW_BAD_TABLE);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(expressions),
        cmocka_unit_test(expressions_that_cannot_be_run),
        cmocka_unit_test(a_frame_program),
        cmocka_unit_test(arm_tables),
        cmocka_unit_test(damaged_tables_and_stacks_end_a_walk_with_a_reason),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
