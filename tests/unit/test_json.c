/* tests/e2e/test_json.py compares the grammar and the strings with Python's. */
#include "unit.h"

#include "formats/json/reader.h"

UNIT_TEST(stepping_over_members_stops_at_a_cut) {
    struct slice object = slice_of("{\"a\\\\\" : [1, \"]\\\"\"], \"b\": -2.5, \"cut\": {"), key, value;
    assert_true(json_next_member(&object, &key, &value));
    assert_slice(value, "[1, \"]\\\"\"]");
    assert_int_equal(json_item_count(value), 2);
    assert_true(json_next_member(&object, &key, &value));
    assert_slice(value, "-2.5");
    assert_false(json_next_member(&object, &key, &value));
}

UNIT_TEST(a_member_is_found_by_its_whole_unescaped_name_and_the_last_counts) {
    struct slice object = slice_of("{\"id\": 1, \"\\u0069d\": 2, \"id\\u0000\": 3, \"in\": {\"id\": 4}, \"i\": 5}");
    assert_slice(json_member(object, "id"), "2");
    assert_slice(json_member(object, "none"), "");
    assert_slice(json_member(slice_of("[\"id\", 1]"), "id"), "");
}

UNIT_TEST(counts_are_exact) {
    static const struct {
        const char *json;
        uint64_t count;
    } counts[] = {{"9007199254740993", (UINT64_C(1) << 53) + 1},
                  {"18446744073709551615", UINT64_MAX},
                  {"1.8446744073709551615e19", UINT64_MAX},
                  {"3.00", 3},
                  {"300E-2", 3},
                  {"0.03e+3", 30},
                  {"-0", 0},
                  {"0e99999999999999999999", 0}};
    static const char *const others[] = {
        "18446744073709551616", "2e19", "1e99999999999999999999", "1e-1", "3.01", "-1", "\"1\"", "null", ""};
    uint64_t count;
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        assert_true(json_count(slice_of(counts[i].json), &count));
        assert_int_equal(count, counts[i].count);
    }
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        assert_false(json_count(slice_of(others[i]), &count));
        assert_int_equal(count, 0);
    }
}

UNIT_TEST(an_error_names_the_first_bad_byte) {
    struct unstack_error error;
    struct slice value;
    assert_false(json_parse(slice_of("{\"a\": [1, 02]}"), &value, &error));
    assert_string_equal(error.message, "the JSON is cut short or malformed at byte 11");
    assert_slice(value, "");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(stepping_over_members_stops_at_a_cut),
        cmocka_unit_test(a_member_is_found_by_its_whole_unescaped_name_and_the_last_counts),
        cmocka_unit_test(counts_are_exact),
        cmocka_unit_test(an_error_names_the_first_bad_byte),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
