/* Whatever an index holds, a mapping gives the answers of its text. */
#include "unit.h"

#include "formats/r8/r8.h"
#include "symbols/files/listed_file.h"

#include <stdio.h>

static const char shop[] = "# compiler: R8\r\n"
                           "shop.Old -> o:\r\n"
                           "    1:1:void made():3 -> a\r\n"
                           "    # {id:'com.android.tools.r8.synthesized'}\r\n"
                           "# {id:'com.android.tools.r8.mapping',version:'9.9'}\n"
                           "shop.Item -> a:\n"
                           "# {id:'sourceFile',fileName:'First.kt'}\n"
                           "  shop.Cart -> b:\n"
                           "    1:3:int shop.Item.price():40:42 -> a\n"
                           "    1:3:void add(int):10 -> a\n"
                           "shop.Item -> c:\n"
                           "# {id:'sourceFile',fileName:'Last.kt'}\n"
                           "shop.Broken -> d:\n"
                           "    1:void f() -> a\n"
                           "shop.Twin -> e:\nshop.Twin -> e:\n"
                           "shop.One -> f:\nshop.Other -> f:\n"
                           "shop.Thrice -> g:\nshop.Thrice -> g:\nshop.Thrice -> g:\n"
                           "shop.Plum -> plumless:\nshop.Buck -> buckeroo:\n" /* these have one CRC */
                           "shop.Kept -> shop.Kept:\n"
                           "    1:1:void made():3 -> a\n"
                           "    # {id:'com.android.tools.r8.synthesized'}";

static const char *const names[] = {"a",          "b",           "c",         "d",           "e",         "f",
                                    "g",          "o",           "plumless",  "buckeroo",    "absent",    "",
                                    "shop.Old",   "shop.Item",   "shop.Cart", "shop.Broken", "shop.Twin", "shop.One",
                                    "shop.Other", "shop.Thrice", "shop.Plum", "shop.Buck",   "shop.Kept"};

static void describe_name(struct r8_mapping *mapping, struct slice name, struct buffer *out) {
    struct arena arena = {0};
    struct r8_answer answer;
    struct unstack_error error;
    buffer_printf(out, "\n%.*s %d ", SLICE_ARG(r8_class(mapping, name)), r8_renames(mapping, name));
    if (!r8_retrace(mapping, &(struct r8_query){name, slice_of("a"), .line = 1}, &arena, &answer, &error))
        buffer_add_text(out, error.message);
    for (size_t i = 0; answer.count && i < answer.alternatives->count; i++) {
        const struct r8_frame *frame = &answer.alternatives->frames[i];
        buffer_printf(out, "%.*s(%.*s:%u)", SLICE_ARG(frame->name), SLICE_ARG(frame->file), frame->line);
    }
    arena_free(&arena);
}

static struct buffer describe(struct r8_mapping *mapping) {
    struct buffer out = {0};
    assert_non_null(mapping);
    buffer_printf(&out, "%zu %.*s", r8_class_count(mapping), SLICE_ARG(r8_unknown_version(mapping)));
    for (size_t i = 0; i < COUNT_OF(names); i++)
        describe_name(mapping, slice_of(names[i]), &out);
    return out;
}

static void expect_answers_of(struct slice text, struct r8_mapping *mapping) {
    struct unstack_error error;
    struct r8_mapping *plain = r8_open(text, &error);
    struct buffer wanted = describe(plain), actual = describe(mapping);
    assert_string_equal(buffer_text(&actual), buffer_text(&wanted));
    buffer_free(&wanted);
    buffer_free(&actual);
    r8_close(plain);
}

static struct buffer index_of(struct slice text) {
    struct buffer index = {0};
    struct unstack_error error;
    struct r8_mapping *mapping = r8_open(text, &error);
    assert_true(r8_make_index(mapping, &index, &error));
    r8_close(mapping);
    return index;
}

static void count_renewal(void *count, const struct r8_mapping *mapping) {
    (void)mapping;
    ++*(unsigned *)count;
}

/* Also checks the answers. */
static unsigned renewals(struct slice text, struct slice index) {
    unsigned count = 0;
    struct unstack_error error;
    struct r8_mapping *mapping =
        r8_open_indexed(text, (struct r8_index){.bytes = index, .renew = count_renewal, .context = &count}, &error);
    expect_answers_of(text, mapping);
    r8_close(mapping);
    return count;
}

UNIT_TEST(a_sound_index_answers_by_itself) {
    const char *const texts[] = {shop, "", "# pg_map_id: 1\n", "\xef\xbb\xbfshop.Cart -> a:"};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        struct buffer index = index_of(slice_of(texts[i]));
        assert_int_equal(renewals(slice_of(texts[i]), buffer_slice(&index)), 0);
        buffer_free(&index);
    }
}

UNIT_TEST(no_flipped_byte_changes_an_answer) {
    struct buffer index = index_of(slice_of(shop));
    size_t noticed = 0;
    for (size_t at = 0; at < index.size; at++) {
        uint8_t *byte = (uint8_t *)index.data + at, bit = (uint8_t)(1 << at % 8);
        *byte ^= bit;
        unsigned count = renewals(slice_of(shop), buffer_slice(&index));
        assert_in_range(count, 0, 1);
        noticed += count;
        *byte ^= bit;
    }
    assert_true(noticed > index.size / 2); /* the rest lie in entries that no name leads to */
    buffer_free(&index);
}

UNIT_TEST(an_index_that_is_cut_short_is_renewed) {
    struct buffer index = index_of(slice_of(shop));
    for (size_t size = 0; size < index.size; size++)
        assert_int_equal(renewals(slice_of(shop), (struct slice){index.data, size}), 1);
    /* What a file loses while it is mapped reads as zeros. */
    for (size_t size = index.size - 4; size > 0; size -= 4) {
        memset(index.data + size, 0, 4);
        assert_int_equal(renewals(slice_of(shop), buffer_slice(&index)), 1);
    }
    buffer_free(&index);
}

UNIT_TEST(the_index_of_another_text_is_renewed) {
    struct buffer text = {0};
    buffer_add_text(&text, shop);
    for (unsigned i = 0; i < 2000; i++)
        buffer_add_text(&text, "\n    9:9:void filler():7 -> z");
    struct buffer index = index_of(buffer_slice(&text));
    assert_int_equal(renewals(slice_of(shop), buffer_slice(&index)), 1);
    const size_t places[] = {5, 3000, text.size - 1}; /* the second lies between two samples */
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        text.data[places[i]] ^= 1;
        assert_int_equal(renewals(buffer_slice(&text), buffer_slice(&index)), 1);
        text.data[places[i]] ^= 1;
    }
    buffer_free(&index);
    buffer_free(&text);
}

/* Files */

#define FOLDER "test_r8_index.files"
#define MAPPING FOLDER "/mapping.txt"
#define INDEX MAPPING ".index"

static void put(const char *path, struct slice bytes) {
    struct new_file file;
    struct unstack_error error;
    assert_true(new_file_start(&file, path, &error) && stream_write(file.stream, path, bytes, &error) &&
                new_file_commit(&file, &error));
}

static int remove_files(void **state __attribute__((unused))) {
    return remove(INDEX) | remove(MAPPING) | remove(FOLDER);
}

/* Returns whether document_write_index() succeeds, if that is asked for. */
static bool use_document(bool keeps_index, bool writes) {
    struct listed_file file = {.path = slice_of(MAPPING), .keeps_index = keeps_index};
    struct unstack_error error;
    struct document *document = document_open(&file, DOCUMENT_MAPPING, &error);
    assert_non_null(document);
    expect_answers_of(slice_of(shop), document->mapping);
    bool is_written = writes && document_write_index(document, &error);
    document_release(document);
    return is_written;
}

static struct file_stamp expect_sound_index(void) {
    struct buffer wanted = index_of(slice_of(shop));
    struct mapped_file file;
    struct unstack_error error;
    assert_true(file_map(INDEX, &file, &error) && slice_equal(file.bytes, buffer_slice(&wanted)));
    struct file_stamp stamp = file.stamp;
    file_unmap(&file);
    buffer_free(&wanted);
    return stamp;
}

UNIT_TEST(only_a_stored_mapping_gets_an_index_unasked) {
    put(MAPPING, slice_of(shop));
    use_document(false, false);
    assert_false(file_exists(INDEX));
    use_document(true, false);
    struct file_stamp stamp = expect_sound_index();
    assert_true(use_document(true, true));
    assert_true(file_is_unchanged(INDEX, &stamp));
}

UNIT_TEST(a_damaged_file_is_written_again) {
    struct buffer index = index_of(slice_of(shop));
    index.data[index.size - 1] ^= 1;
    put(MAPPING, slice_of(shop));
    put(INDEX, buffer_slice(&index));
    use_document(true, false);
    expect_sound_index();
    put(INDEX, buffer_slice(&index));
    assert_true(use_document(false, true));
    expect_sound_index();
    buffer_free(&index);
}

UNIT_TEST(an_index_that_cannot_be_written_fails_only_who_asks_for_it) {
    struct unstack_error error;
    put(MAPPING, slice_of(shop));
    assert_true(folder_make(slice_of(INDEX), &error));
    assert_false(use_document(true, true));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sound_index_answers_by_itself),
        cmocka_unit_test(no_flipped_byte_changes_an_answer),
        cmocka_unit_test(an_index_that_is_cut_short_is_renewed),
        cmocka_unit_test(the_index_of_another_text_is_renewed),
        cmocka_unit_test_teardown(only_a_stored_mapping_gets_an_index_unasked, remove_files),
        cmocka_unit_test_teardown(a_damaged_file_is_written_again, remove_files),
        cmocka_unit_test_teardown(an_index_that_cannot_be_written_fails_only_who_asks_for_it, remove_files),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
