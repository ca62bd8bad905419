#include "unit.h"

#include "base/array.h"
#include "base/buffer.h"
#include "base/build_id.h"
#include "base/cursor.h"
#include "base/scan.h"
#include "base/table.h"
#include "base/utf8.h"
#include "formats/html_writer.h"
#include "formats/inflate.h"
#include "formats/json/writer.h"
#include "platform/os.h"
#include "platform/process.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define BYTES(text) ((struct slice){text, sizeof(text) - 1})

UNIT_TEST(a_failed_cursor_stays_failed_and_says_where) {
    struct unstack_error error;
    struct cursor cursor = cursor_over(BYTES("\x01\x02\x03"));
    assert_int_equal(cursor_u16(&cursor), 0x0201);
    assert_int_equal(cursor_u32(&cursor), 0);
    assert_int_equal(cursor_u8(&cursor), 0);
    assert_false(cursor_check(&cursor, "the header", &error));
    assert_string_equal(error.message, "the header is cut short or malformed at offset 0x2");
}

UNIT_TEST(a_sub_cursor_cannot_read_its_parents_bytes) {
    struct cursor parent = cursor_over(BYTES("ab\0"));
    struct cursor part = cursor_split(&parent, 2);
    assert_slice(cursor_string(&part), "");
    assert_false(cursor_ok(&part));
    assert_true(cursor_ok(&parent));
}

UNIT_TEST(leb128) {
    struct cursor cursor = cursor_over(BYTES("\xe5\x8e\x26\xc0\xbb\x78\x80"));
    assert_int_equal(cursor_uleb(&cursor), 624485);
    assert_int_equal(cursor_sleb(&cursor), -123456);
    cursor_uleb(&cursor);
    assert_false(cursor_ok(&cursor));
}

UNIT_TEST(a_number_too_large_is_no_number) {
    struct slice text = slice_of("18446744073709551616");
    uint64_t value = 7;
    assert_false(scan_decimal(&text, &value));
    text = slice_of("0xffffffffffffffff)");
    assert_true(scan_hex(&text, &value));
    assert_int_equal(value, UINT64_MAX);
    assert_slice(text, ")");
}

/* The text is full of near misses, and its storage ends where it does, for the address sanitizer to guard. */
static size_t search_with_match_at(size_t size, size_t at, struct slice wanted) {
    char *text = malloc(size);
    assert_non_null(text);
    for (size_t i = 0; i < size; i++)
        text[i] = wanted.data[i % 2 ? 0 : wanted.size - 1];
    memcpy(text + at, wanted.data, size - at < wanted.size ? size - at : wanted.size);
    size_t found = slice_search((struct slice){text, size}, wanted);
    free(text);
    return found;
}

UNIT_TEST(a_search_finds_a_match_at_any_place_and_never_one_that_is_cut_off) {
    const struct slice texts[] = {BYTES("a..b"), BYTES("\xe5\0\0\x86"), BYTES("(longer than a block of bytes.)")};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        for (size_t size = 1; size < 80; size++)
            for (size_t at = 0; at < size; at++)
                assert_int_equal(search_with_match_at(size, at, texts[i]), at + texts[i].size <= size ? at : NOT_FOUND);
}

UNIT_TEST(text_stays_text_in_html) {
    struct buffer out = {0};
    html_text(&out, BYTES("<a b='\"&\0\x1b\xff\u5546\n"));
    assert_slice(buffer_slice(&out), "&lt;a b=&#39;&quot;&amp;\ufffd\ufffd\ufffd\u5546\n");
    assert_slice(utf8_first(slice_of("a\u5546\u5e97"), 6), "a\u5546");
    buffer_free(&out);
}

UNIT_TEST(a_size_that_the_bytes_cannot_hold_is_damage_and_takes_no_memory) {
    struct unstack_error error;
    assert_null(inflate_sized(PACKING_ZSTD, slice_of("tiny"), (uint64_t)4 << 30, &error));
    assert_int_equal(error.code, UNSTACK_DAMAGED);
    assert_null(inflate_sized(PACKING_ZLIB, slice_of("tiny"), (uint64_t)9 << 30, &error));
    assert_string_equal(error.message, "it inflates past the limit of 8192 MiB");
}

UNIT_TEST(two_tables_do_not_share_their_collisions) {
    struct table one = {0}, other = {0};
    uint64_t hashes[2] = {0};
    assert_true(table_put(&one, slice_of("key"), &one) && table_put(&other, slice_of("key"), &other));
    for (size_t i = 0; i < one.capacity && i < other.capacity; i++) {
        hashes[0] |= one.slots[i].hash;
        hashes[1] |= other.slots[i].hash;
    }
    assert_int_not_equal(hashes[0], hashes[1]);
    table_free(&one);
    table_free(&other);
}

UNIT_TEST(patterns) {
    assert_true(slice_matches(slice_of("/data/app/libshop.so"), slice_of("*/lib*p.s?")));
    assert_false(slice_matches(slice_of("libshop.so.1"), slice_of("lib*.so")));
    assert_true(slice_matches(NO_SLICE, slice_of("**")));
}

UNIT_TEST(a_table_keeps_every_key_as_it_grows) {
    struct arena arena = {0};
    struct table table = {0};
    for (int i = 0; i < 1000; i++) {
        struct slice key = arena_printf(&arena, "key %d", i);
        assert_true(table_put(&table, key, (void *)key.data));
    }
    for (int i = 0; i < 1000; i++) {
        struct slice key = arena_printf(&arena, "key %d", i);
        assert_string_equal(table_get(&table, key), key.data);
    }
    assert_null(table_get(&table, slice_of("key")));
    table_free(&table);
    arena_free(&arena);
}

UNIT_TEST(an_arena_refuses_a_size_that_overflows) {
    struct arena arena = {0};
    assert_null(ARENA_NEW(&arena, uint64_t, SIZE_MAX / 4));
    assert_true(arena.failed);
}

UNIT_TEST(control_characters_are_spelt_out) {
    struct buffer out = {0};
    buffer_add_inert(&out, BYTES("\033[2J\t\xe5\xb4\xa9\xc2\x9b\x9b\n"));
    assert_slice(buffer_slice(&out), "\\x1b[2J\t\xe5\xb4\xa9\\x9b\\x9b\\x0a");
    out.size = 0;
    json_string(&out, NULL, BYTES("\"\xed\xa0\x80\0"));
    assert_slice(buffer_slice(&out), "\"\\\"\\ufffd\\ufffd\\ufffd\\u0000\"");
    buffer_free(&out);
}

UNIT_TEST(a_control_character_is_found_anywhere_in_plain_text) {
    for (size_t at = 0; at < 20; at++) {
        for (unsigned byte = 0; byte < 0xa0; byte++) {
            char text[20];
            struct buffer out = {0};
            memset(text, at % 2 ? ' ' : '~', sizeof text);
            text[at] = (char)byte;
            buffer_add_inert(&out, (struct slice){text, sizeof text});
            assert_int_equal(out.size > sizeof text, (byte < ' ' && byte != '\t') || byte > '~');
            buffer_free(&out);
        }
    }
}

UNIT_TEST(parts_of_a_build_id) {
    struct slice bytes = BYTES("\x9f\x3c\x01");
    assert_true(build_id_matches((struct build_id){slice_of("9f3c01"), ID_WHOLE}, bytes));
    assert_false(build_id_matches((struct build_id){slice_of("9f3c"), ID_WHOLE}, bytes));
    assert_true(build_id_matches((struct build_id){slice_of("9f3"), ID_START}, bytes));
    assert_true(build_id_matches((struct build_id){slice_of("9f3c010000"), ID_START}, bytes));
    assert_true(build_id_matches((struct build_id){slice_of("3c01"), ID_END}, bytes));
    assert_false(build_id_matches((struct build_id){slice_of("9f3c"), ID_END}, bytes));
}

UNIT_TEST(a_mapped_file_that_is_truncated_reads_as_zeros) {
    char path[] = "/tmp/unstack-test-XXXXXX";
    int descriptor = mkstemp(path);
    struct mapped_file file;
    struct unstack_error error;
    assert_int_equal(pwrite(descriptor, "x", 1, 100000), 1);
    assert_true(file_map(path, &file, &error));
    assert_int_equal(ftruncate(descriptor, 0), 0);
    os_survive_truncation();
    assert_int_equal(((const volatile char *)file.bytes.data)[100000], 0);
    assert_false(file_is_unchanged(path, &file.stamp));
    file_unmap(&file);
    close(descriptor);
    remove(path);
}

UNIT_TEST(a_program_that_hangs_is_killed_at_its_limit) {
    struct unstack_error error;
    struct child_process process = {.limit_ms = 50, .is_shielded = true};
    assert_false(process_run(&process, (const char *const[]){"sleep", "600", NULL}, &error));
    assert_string_equal(error.message, "sleep did not finish within 0.05 s");
    process_free(&process);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_failed_cursor_stays_failed_and_says_where),
        cmocka_unit_test(a_sub_cursor_cannot_read_its_parents_bytes),
        cmocka_unit_test(leb128),
        cmocka_unit_test(a_number_too_large_is_no_number),
        cmocka_unit_test(a_search_finds_a_match_at_any_place_and_never_one_that_is_cut_off),
        cmocka_unit_test(text_stays_text_in_html),
        cmocka_unit_test(a_size_that_the_bytes_cannot_hold_is_damage_and_takes_no_memory),
        cmocka_unit_test(two_tables_do_not_share_their_collisions),
        cmocka_unit_test(patterns),
        cmocka_unit_test(a_table_keeps_every_key_as_it_grows),
        cmocka_unit_test(an_arena_refuses_a_size_that_overflows),
        cmocka_unit_test(control_characters_are_spelt_out),
        cmocka_unit_test(a_control_character_is_found_anywhere_in_plain_text),
        cmocka_unit_test(parts_of_a_build_id),
        cmocka_unit_test(a_mapped_file_that_is_truncated_reads_as_zeros),
        cmocka_unit_test(a_program_that_hangs_is_killed_at_its_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
