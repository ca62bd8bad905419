/* The rule that needs a file in /etc. tests/e2e/test_debuginfod.py has the others. */
#include "unit.h"

#include "symbols/search/debuginfod_servers.h"

UNIT_TEST(a_server_that_the_elfutils_package_names_is_passed_over_with_a_remark) {
    struct arena arena = {0};
    struct slice packaged = slice_of("https://distribution.example/\n");
    struct debuginfod_servers servers =
        debuginfod_servers_choose(slice_of("https://distribution.example/ http://team.example"), packaged, &arena);
    assert_slice(servers.variable, "DEBUGINFOD_URLS=http://team.example ");
    assert_true(slice_starts(servers.notice, "asked debuginfod at team.example "));
    assert_true(slice_contains(servers.notice, "; did not ask debuginfod at distribution.example,"));
    servers = debuginfod_servers_choose(packaged, packaged, &arena);
    assert_slice(servers.variable, "");
    assert_true(slice_starts(servers.notice, "did not ask"));
    arena_free(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_server_that_the_elfutils_package_names_is_passed_over_with_a_remark),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
