#include "unit.h"

#include "dex_sample.h"
#include "formats/dex/methods.h"
#include "formats/dex/mutf8.h"

struct fixture {
    struct buffer file;
    struct dex_set set;
    struct arena arena;
    struct dex_methods found;
    struct unstack_error error;
};

static void open_sample(struct fixture *fixture, const char *const *markers) {
    *fixture = (struct fixture){.file = dex_sample(markers), .found.arena = &fixture->arena};
    assert_true(dex_set_open(&fixture->set, buffer_slice(&fixture->file), &fixture->error));
}

static void close_sample(struct fixture *fixture) {
    dex_set_close(&fixture->set);
    arena_free(&fixture->arena);
    buffer_free(&fixture->file);
}

static size_t count_named(struct fixture *fixture, const char *name) {
    fixture->found.list.count = 0;
    assert_true(dex_methods_named(&fixture->set, slice_of(name), &fixture->found, &fixture->error));
    return fixture->found.list.count;
}

static size_t count_at(struct fixture *fixture, uint64_t offset) {
    fixture->found.list.count = 0;
    assert_true(dex_methods_at(&fixture->set, fixture->set.entries.items, offset, &fixture->found, &fixture->error));
    return fixture->found.list.count;
}

UNIT_TEST(a_method_is_found_by_name) {
    struct fixture fixture;
    open_sample(&fixture, NULL);
    assert_int_equal(count_named(&fixture, "x.Y.m"), 1);
    const struct dex_method *method = fixture.found.list.items;
    assert_slice(method->class_name, "x.Y");
    assert_slice(method->name, "m");
    assert_slice(method->descriptor, "()V");
    assert_slice(method->source_file, "Y.java");
    assert_int_equal(method->code.offset, SAMPLE_CODE_OFFSET);
    assert_int_equal(method->code.instructions.size, SAMPLE_CODE_BYTES);
    static const char *const absent[] = {"", ".", "m", "x.Y", "x.Y.", "x.Y.V", "x.Y.z", "x.Z.m", "I.m"};
    for (size_t i = 0; i < COUNT_OF(absent); i++)
        assert_int_equal(count_named(&fixture, absent[i]), 0);
    fixture.found.wants_bodiless = true;
    assert_int_equal(count_named(&fixture, "x.Y.m"), 2);
    assert_slice(fixture.found.list.items[1].descriptor, "(I)V");
    close_sample(&fixture);
}

UNIT_TEST(an_offset_finds_every_method_that_shares_the_body) {
    struct fixture fixture;
    open_sample(&fixture, NULL);
    assert_int_equal(count_at(&fixture, 0), 0);
    assert_int_equal(count_at(&fixture, SAMPLE_CODE_OFFSET - 1), 0);
    assert_int_equal(count_at(&fixture, SAMPLE_CODE_OFFSET + SAMPLE_CODE_BYTES), 0);
    assert_int_equal(count_at(&fixture, SAMPLE_CODE_OFFSET + ((uint64_t)1 << 32)), 0);
    assert_int_equal(count_at(&fixture, SAMPLE_CODE_OFFSET), 2);
    assert_int_equal(count_at(&fixture, SAMPLE_CODE_OFFSET + SAMPLE_CODE_BYTES - 1), 2);
    assert_slice(fixture.found.list.items[0].name, "m");
    assert_slice(fixture.found.list.items[1].name, "twin");
    close_sample(&fixture);
}

UNIT_TEST(each_pc_has_its_kind_and_its_line) {
    static const struct {
        uint64_t pc;
        enum dex_pc_kind kind;
        int64_t line;
    } cases[] = {
        {0, DEX_PC_INSTRUCTION, DEX_NO_ROW},
        {1, DEX_PC_INVOKE, 10},
        {2, DEX_PC_INSIDE, 12},
        {4, DEX_PC_INSTRUCTION, 12},
        {5, DEX_PC_INSTRUCTION, 8},
        {6, DEX_PC_INSIDE, 8},
        {10, DEX_PC_INSIDE, 8},
        {11, DEX_PC_PAST_END, 8},
        {UINT64_MAX, DEX_PC_PAST_END, 8},
    };
    struct fixture fixture;
    open_sample(&fixture, NULL);
    assert_int_equal(count_named(&fixture, "x.Y.twin"), 1);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        enum dex_pc_kind kind;
        int64_t line;
        assert_true(dex_pc_kind(&fixture.found.list.items->code, cases[i].pc, &kind, &fixture.error));
        assert_true(dex_line_at(&fixture.found.list.items->code, cases[i].pc, &line, &fixture.error));
        assert_int_equal(kind, cases[i].kind);
        assert_int_equal(line, cases[i].line);
    }
    close_sample(&fixture);
}

#define MARKER(tool, backend, id) "~~" tool "{\"backend\":\"" backend "\",\"pg-map-id\":\"" id "\",\"version\":\"8\"}"

UNIT_TEST(the_map_id_is_that_of_this_build_alone) {
    static const struct {
        const char *markers[4], *id;
    } cases[] = {
        {{NULL}, ""},
        {{MARKER("D8", "dex", "d8")}, ""},
        {{MARKER("D8", "dex", "d8"), MARKER("R8", "cf", "library"), MARKER("R8", "dex", "9f3c2a1")}, "9f3c2a1"},
        {{MARKER("L8", "cf", "l8"), MARKER("R8", "dex", "desugared")}, ""},
        {{MARKER("R8", "dex", "one"), MARKER("R8", "dex", "two")}, ""},
        {{"~~R8{\"pg-map-id\":\"old\"}"}, "old"},
        {{"~~R8{\"pg-map-id\":\"cut"}, ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct fixture fixture;
        struct slice id;
        open_sample(&fixture, cases[i].markers);
        assert_true(dex_set_map_id(&fixture.set, &id, &fixture.error));
        assert_slice(id, cases[i].id);
        close_sample(&fixture);
    }
}

UNIT_TEST(modified_utf8_converts_both_ways_and_sorts_by_units) {
    static const char standard[] = "a\0\xc3\xa9\xf0\x9f\x98\x80",
                      modified[] = "a\xc0\x80\xc3\xa9\xed\xa0\xbd\xed\xb8\x80";
    struct buffer out = {0};
    mutf8_from_utf8((struct slice){standard, sizeof standard - 1}, &out);
    assert_slice(buffer_slice(&out), modified);
    out.size = 0;
    mutf8_to_utf8(slice_of(modified), &out);
    assert_true(slice_equal(buffer_slice(&out), (struct slice){standard, sizeof standard - 1}));
    out.size = 0;
    mutf8_to_utf8(slice_of("\xed\xa0\xbd-\xff-\xe4-\xc3"), &out);
    assert_slice(buffer_slice(&out), "\xef\xbf\xbd-\xef\xbf\xbd-\xef\xbf\xbd-\xef\xbf\xbd");
    assert_true(mutf8_compare(slice_of("a"), slice_of("a\xc0\x80")) < 0);
    assert_true(mutf8_compare(slice_of("a\xc0\x80"), slice_of("a\x01")) < 0);
    assert_true(mutf8_compare(slice_of("\xef\xbf\xbd"), slice_of("\xed\xa0\xbd\xed\xb8\x80")) > 0);
    buffer_free(&out);
}

static bool ask_everything(struct dex_set *set, struct dex_methods *found, struct unstack_error *error) {
    struct slice id;
    bool ok = dex_methods_named(set, slice_of("x.Y.m"), found, error) &&
              dex_methods_at(set, set->entries.items, SAMPLE_CODE_OFFSET, found, error);
    for (size_t i = 0; ok && i < found->list.count; i++) {
        enum dex_pc_kind kind;
        int64_t line;
        const struct dex_code *code = &found->list.items[i].code;
        ok = dex_pc_kind(code, 10, &kind, error) && dex_line_at(code, 10, &line, error);
    }
    return ok && dex_set_map_id(set, &id, error);
}

/* The copy has no slack, so that the sanitizers see a read past its end. */
static bool survives_change(struct slice file, size_t at, uint8_t byte, bool is_after_opening) {
    char *copy = malloc(file.size);
    assert_non_null(copy);
    memcpy(copy, file.data, file.size);
    struct dex_set set;
    struct arena arena = {0};
    struct unstack_error error = {0};
    if (!is_after_opening)
        copy[at] = (char)byte;
    bool ok = dex_set_open(&set, (struct slice){copy, file.size}, &error);
    copy[at] = (char)byte;
    ok = ok && ask_everything(&set, &(struct dex_methods){.arena = &arena}, &error);
    assert_true(ok || (error.code != UNSTACK_OK && error.code != UNSTACK_NO_MEMORY && error.message[0]));
    dex_set_close(&set);
    arena_free(&arena);
    free(copy);
    return ok;
}

UNIT_TEST(any_changed_byte_ends_in_an_answer_or_an_error) {
    static const uint8_t bytes[] = {0, 1, 3, 0x7f, 0x80, 0xff};
    struct buffer file = dex_sample((const char *[]){MARKER("R8", "dex", "9f3c2a1"), NULL});
    size_t outcomes[2] = {0};
    for (size_t at = 0; at < file.size; at++)
        for (size_t i = 0; i < 2 * COUNT_OF(bytes); i++)
            outcomes[survives_change(buffer_slice(&file), at, bytes[i / 2], i % 2)]++;
    assert_true(outcomes[false] > 0 && outcomes[true] > 0);
    buffer_free(&file);
}

UNIT_TEST(every_truncation_is_refused) {
    struct buffer file = dex_sample(NULL);
    for (size_t size = 0; size < file.size; size++) {
        struct dex_set set;
        struct unstack_error error;
        assert_false(dex_set_open(&set, slice_first(buffer_slice(&file), size), &error));
        dex_set_close(&set);
    }
    buffer_free(&file);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_method_is_found_by_name),
        cmocka_unit_test(an_offset_finds_every_method_that_shares_the_body),
        cmocka_unit_test(each_pc_has_its_kind_and_its_line),
        cmocka_unit_test(the_map_id_is_that_of_this_build_alone),
        cmocka_unit_test(modified_utf8_converts_both_ways_and_sorts_by_units),
        cmocka_unit_test(any_changed_byte_ends_in_an_answer_or_an_error),
        cmocka_unit_test(every_truncation_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
