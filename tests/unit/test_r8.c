/* What the mapping reader offers beyond what `unstack retrace` shows: see tests/e2e/test_retrace.py for the rest. */
#include "unit.h"

#include "formats/bounds.h"
#include "formats/r8/r8.h"

#include <stdlib.h>

static const char shop[] = "# compiler: R8\n"
                           "# pg_map_id: 5ca1ab1e\n"
                           "# {'id':'com.android.tools.r8.mapping','version':'2.2'}\n"
                           "shop.Item -> a.a:\n"
                           "# {\"id\":\"sourceFile\",\"fileName\":\"Caf\\u00e9.kt\"}\n"
                           "shop.Cart -> a.b:\n"
                           "    shop.Item[] items -> a\n"
                           "    0:3:int shop.Item.price():40:43 -> a\n"
                           "    0:3:void add(shop.Item[], int):10 -> a\n"
                           "    1:3:void drop(long):21:23 -> a\n"
                           "    4:4:void drop(long):25:25 -> a\n"
                           "    1:1:void pay(shop.Item):30:30 -> b\n"
                           "      # {'id':'com.android.tools.r8.residualsignature','signature':'(I)V'}\n"
                           "    2:2:void pay(shop.Item):31:31 -> b\n"
                           "    3:3:void refund(long):50:50 -> b\n"
                           "    7:7:shop.Item first() -> c\n"
                           "    7:7:java.lang.Object get() -> c\n"
                           "    1:1:void huge():1:4000000000 -> d\n"
                           "    void clear(shop.Item[]) -> e\n"
                           "    void count(int) -> e\n"
                           "    1:2:int outline():0:0 -> f\n"
                           "      # {'id':'com.android.tools.r8.outline'}\n"
                           "shop.Broken -> a.c:\n"
                           "    1:void f() -> a\n";

static struct fixture {
    struct r8_mapping *mapping;
    struct arena arena;
    struct unstack_error error;
    struct r8_answer answer;
} fixture;

static int open_shop(void **state __attribute__((unused))) {
    fixture = (struct fixture){0};
    fixture.mapping = r8_open(slice_of(shop), &fixture.error);
    return !fixture.mapping;
}

static int close_shop(void **state __attribute__((unused))) {
    r8_close(fixture.mapping);
    arena_free(&fixture.arena);
    return 0;
}

static struct r8_query at(const char *method, enum r8_position position, uint64_t line) {
    return (struct r8_query){slice_of("a.b"), slice_of(method), .position = position, .line = line};
}

static struct r8_query described(struct r8_query query, const char *descriptor) {
    query.descriptor = slice_of(descriptor);
    return query;
}

/* The alternatives, as "[inner:1 outer:2][other:3]". */
static struct slice ask(struct r8_query query) {
    assert_true(r8_retrace(fixture.mapping, &query, &fixture.arena, &fixture.answer, &fixture.error));
    struct buffer text = {0};
    for (size_t i = 0; i < fixture.answer.count; i++) {
        struct r8_chain chain = fixture.answer.alternatives[i];
        buffer_add_byte(&text, '[');
        for (size_t j = 0; j < chain.count; j++)
            buffer_printf(&text, "%s%.*s:%u", j ? " " : "", SLICE_ARG(chain.frames[j].name), chain.frames[j].line);
        buffer_add_byte(&text, ']');
    }
    struct slice kept = arena_copy(&fixture.arena, buffer_slice(&text));
    buffer_free(&text);
    return kept;
}

UNIT_TEST(a_head_tells_a_mapping_and_its_id) {
    struct r8_header header;
    assert_true(r8_recognize(slice_of(shop), &header));
    assert_slice(header.id, "5ca1ab1e");
    assert_true(r8_recognize(slice_of("\xef\xbb\xbf\r\nshop.Cart -> a:\r\n    int cou"), &header));
    assert_slice(header.id, "");
    assert_false(r8_recognize(slice_of(""), &header));
    assert_false(r8_recognize(slice_of("# Notes\n"), &header));
    assert_false(r8_recognize(slice_of("def total(cart) -> int:\n"), &header));
    assert_false(r8_recognize(slice_of("shop.Cart\nshop.Cart: int count\n"), &header));
}

UNIT_TEST(the_fit_says_how_much_was_explained) {
    assert_slice(ask((struct r8_query){.class_name = slice_of("a.z")}), "");
    assert_int_equal(fixture.answer.fit, R8_UNKNOWN_CLASS);
    assert_slice(ask(at("z", R8_AT_LINE, 9)), "[z:9]");
    assert_int_equal(fixture.answer.fit, R8_UNKNOWN_METHOD);
    assert_slice(ask(at("b", R8_AT_LINE, 9)), "[b:9]");
    assert_int_equal(fixture.answer.fit, R8_OUTSIDE_RANGES);
    assert_slice(ask(at("b", R8_AT_LINE, 2)), "[pay:31]");
    assert_int_equal(fixture.answer.fit, R8_EXPLAINED);
    assert_slice(fixture.answer.class_name, "shop.Cart");
}

UNIT_TEST(an_answer_outlasts_its_mapping) {
    ask(at("a", R8_AT_LINE, 0));
    r8_close(fixture.mapping);
    fixture.mapping = NULL;
    const struct r8_frame *frames = fixture.answer.alternatives->frames;
    assert_slice(frames[0].class_name, "shop.Item");
    assert_slice(frames[0].file, "Caf\xc3\xa9.kt");
    assert_int_equal(frames[0].line, 40);
    assert_false(frames[0].is_file_inferred);
    assert_slice(frames[1].arguments, "shop.Item[],int");
    assert_slice(frames[1].file, "Cart.java");
    assert_true(frames[1].is_file_inferred);
}

UNIT_TEST(a_compiled_frame_gets_outermost_methods_and_no_line) {
    assert_slice(ask(at("b", R8_ANYWHERE, 2)), "[pay:0][refund:0]");
    assert_slice(ask(at("f", R8_ANYWHERE, 0)), "[]");
    assert_false(fixture.answer.carry.is_set);
}

UNIT_TEST(a_descriptor_settles_overloads) {
    assert_slice(ask(at("e", R8_AT_LINE, 5)), "[clear:5][count:5]");
    assert_slice(ask(described(at("e", R8_AT_LINE, 5), "([La/a;)V")), "[clear:5]");
    assert_slice(ask(described(at("b", R8_ANYWHERE, 0), "(I)V")), "[pay:0]");
    assert_slice(ask(described(at("b", R8_AT_LINE, 2), "(I)V")), "[pay:31]");
    assert_slice(ask(described(at("b", R8_ANYWHERE, 0), "(La/a;)V")), "[pay:0][refund:0]");
    ask(described(at("b", R8_AT_LINE, 3), "(I)V"));
    assert_int_equal(fixture.answer.fit, R8_OUTSIDE_RANGES);
}

UNIT_TEST(overloads_on_the_same_lines_are_not_a_chain) {
    assert_slice(ask(at("c", R8_AT_LINE, 7)), "[first:7][get:7]");
    assert_slice(ask(described(at("c", R8_AT_LINE, 7), "()La/a;")), "[first:7]");
    assert_slice(ask(described(at("a", R8_AT_LINE, 1), "([La/a;I)V")), "[price:41 add:10]");
    assert_slice(ask(at("a", R8_AT_LINE, 1)), "[drop:21][price:41 add:10]");
    struct r8_query query = at("c", R8_AT_LINE, 7);
    query.chains_overloads = true;
    assert_slice(ask(query), "[first:7 get:7]");
}

UNIT_TEST(an_outline_carries_even_position_zero) {
    assert_slice(ask(at("f", R8_AT_LINE, 0)), "[]");
    assert_true(fixture.answer.carry.is_set);
    assert_int_equal(fixture.answer.carry.line, 0);
}

UNIT_TEST(alternatives_are_bounded) {
    ask(at("d", R8_AT_LINE, 1));
    assert_int_equal(fixture.answer.count, MAX_R8_FRAMES);
    assert_true(fixture.answer.is_cut_short);
}

UNIT_TEST(damage_stays_in_its_class) {
    struct r8_query query = {.class_name = slice_of("a.c"), .method = slice_of("a")};
    for (int round = 0; round < 2; round++) {
        assert_false(r8_retrace(fixture.mapping, &query, &fixture.arena, &fixture.answer, &fixture.error));
        assert_int_equal(fixture.error.code, UNSTACK_DAMAGED);
        assert_string_equal(fixture.error.message, "line 24: expected a range of lines, as in \"1:4:\"");
    }
    assert_slice(r8_class(fixture.mapping, slice_of("a.c")), "shop.Broken");
    assert_slice(ask(at("b", R8_AT_LINE, 3)), "[refund:50]");
}

/* Each copy is exactly as long as its text, so that a sanitizer sees any read past the end. */
UNIT_TEST(every_cut_of_a_mapping_answers_or_names_a_line) {
    for (size_t size = 1; size < sizeof shop; size++) {
        char *text = malloc(size);
        assert_non_null(text);
        struct r8_mapping *cut = r8_open((struct slice){memcpy(text, shop, size), size}, &fixture.error);
        struct r8_query query = described(at("b", R8_AT_LINE, 1), "(I)V");
        if (!cut || !r8_retrace(cut, &query, &fixture.arena, &fixture.answer, &fixture.error))
            assert_non_null(strstr(fixture.error.message, "line "));
        r8_close(cut);
        free(text);
    }
}

#define SHOP_TEST(name) cmocka_unit_test_setup_teardown(name, open_shop, close_shop)

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_head_tells_a_mapping_and_its_id),
        SHOP_TEST(the_fit_says_how_much_was_explained),
        SHOP_TEST(an_answer_outlasts_its_mapping),
        SHOP_TEST(a_compiled_frame_gets_outermost_methods_and_no_line),
        SHOP_TEST(a_descriptor_settles_overloads),
        SHOP_TEST(overloads_on_the_same_lines_are_not_a_chain),
        SHOP_TEST(an_outline_carries_even_position_zero),
        SHOP_TEST(alternatives_are_bounded),
        SHOP_TEST(damage_stays_in_its_class),
        SHOP_TEST(every_cut_of_a_mapping_answers_or_names_a_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
