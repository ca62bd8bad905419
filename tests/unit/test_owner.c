#include "unit.h"

#include "model/owner_rules.h"

/* A pattern that is malformed, listed twice or left out of the index would give another rule's answer. */
UNIT_TEST(every_pattern_finds_its_own_rule) {
    for (const struct owner_rule *rule = owner_rules; rule->patterns; rule++) {
        for (struct slice rest = slice_of(rule->patterns); rest.size; rest = slice_after(rest, ", ")) {
            const struct slice pattern = slice_before(rest, ", ");
            const struct slice name = slice_before(slice_from(pattern, slice_starts(pattern, "*")), "*");
            const struct ownership found = ownership_of(rule->kind, name);
            if (name.size < 2 || found.owner != rule->owner || found.scope != rule->scope)
                fail_msg("%.*s\n", SLICE_ARG(pattern));
        }
    }
}

UNIT_TEST(only_a_star_is_wild) {
    assert_int_equal(ownership_of(NAME_FUNCTION, slice_of("abort_order")).owner, OWNER_APP);
    assert_int_equal(ownership_of(NAME_FUNCTION, slice_of("shop::std::sort")).owner, OWNER_APP);
    assert_int_equal(ownership_of(NAME_FUNCTION, slice_of("shop.Cart.pay$default$x")).owner, OWNER_APP);
    assert_int_equal(ownership_of(NAME_CLASS, slice_of("abort")).owner, OWNER_APP);
    assert_int_equal(ownership_of(NAME_CLASS, NO_SLICE).owner, OWNER_APP);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_pattern_finds_its_own_rule),
                                       cmocka_unit_test(only_a_star_is_wild)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
