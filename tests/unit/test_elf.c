/* A 32-bit ARM library, written byte by byte, for what no linker at hand produces. */
#include "unit.h"

#include "base/buffer.h"
#include "formats/elf/identity.h"
#include "symbols/files/binary.h"

enum { NOTE_AT = 116, CODE_AT = 136, SECTIONS_AT = 140, NAMES_AT = 260, BASE = 0x1000 };

static void add_numbers(struct buffer *file, size_t size, const uint32_t *numbers, size_t count) {
    for (size_t i = 0; i < count; i++)
        buffer_add(file, (struct slice){(const char *)&numbers[i], size});
}

#define ADD(file, size, ...) add_numbers(file, size, (uint32_t[]){__VA_ARGS__}, COUNT_OF(((uint32_t[]){__VA_ARGS__})))

/* Its counts are in the first section's entry, as in a file with more than 65,279 sections. */
static struct buffer library(void) {
    static const char names[] = "\0.text";
    struct buffer file = {0};
    ADD(&file, 1, 0x7f, 'E', 'L', 'F', 1, 1, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 3, 0, 40, 0);
    ADD(&file, 4, 1, 0, 52, SECTIONS_AT, 0);
    ADD(&file, 2, 52, 32, 2, 40, 0, 0xffff);
    ADD(&file, 4, 1, 0, BASE, BASE, SECTIONS_AT, SECTIONS_AT, 5, 4096); /* PT_LOAD */
    ADD(&file, 4, 4, NOTE_AT, 0, 0, 20, 20, 4, 4);                      /* PT_NOTE */
    ADD(&file, 4, 4, 4, 3, 0x554e47, 0x64636261);                       /* "GNU", "abcd" */
    buffer_add_text(&file, "code");
    ADD(&file, 4, 0, 0, 0, 0, 0, 3, 2, 0, 0, 0);
    ADD(&file, 4, 1, 1, 6, BASE + CODE_AT, CODE_AT, 4, 0, 0, 4, 0);
    ADD(&file, 4, 0, 3, 0, 0, NAMES_AT, sizeof names, 0, 0, 1, 0);
    buffer_add(&file, (struct slice){names, sizeof names});
    return file;
}

static struct binary *adopt(struct buffer file, struct unstack_error *error) {
    return binary_adopt("libx.so", (struct file_bytes){.bytes = buffer_slice(&file), .heap = file.data}, NULL, error);
}

UNIT_TEST(the_head_tells_the_abi_and_the_build_id) {
    struct buffer file = library();
    struct elf_identity identity;
    assert_true(elf_identify(slice_first(buffer_slice(&file), CODE_AT), &identity));
    assert_true(identity.is_loadable);
    assert_int_equal(identity.abi, ABI_ARM);
    assert_slice(identity.build_id, "abcd");
    assert_true(elf_identify(slice_first(buffer_slice(&file), CODE_AT - 1), &identity));
    assert_slice(identity.build_id, "");
    assert_false(elf_identify(slice_of("PK\3\4"), &identity));
    buffer_free(&file);
}

UNIT_TEST(extended_counts_are_read) {
    struct unstack_error error;
    struct binary *binary = adopt(library(), &error);
    uint64_t address, size;
    assert_non_null(binary);
    assert_int_equal(binary_info(binary)->segment_count, 1);
    assert_int_equal(binary_detail(binary), DETAIL_EXPORTS);
    assert_true(binary_section(binary, ".text", &address, &size));
    assert_slice(binary_code(binary, address, 100), "code");
    assert_slice(binary_code(binary, address + size, 100), "");
    binary_release(binary);
}

UNIT_TEST(every_truncation_says_so) {
    for (size_t size = 4; size <= NAMES_AT; size++) {
        struct unstack_error error;
        struct buffer file = library();
        file.size = size;
        assert_null(adopt(file, &error));
        assert_true(slice_matches(slice_of(error.message), slice_of("libx.so: *cut short*")));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_head_tells_the_abi_and_the_build_id),
                                       cmocka_unit_test(extended_counts_are_read),
                                       cmocka_unit_test(every_truncation_says_so)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
