#include "unit.h"

#include "formats/ranges.h"

static uint64_t next_random(uint64_t *seed) {
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return *seed >> 33;
}

static size_t plain_search(const struct range *ranges, size_t count, enum overlap_rule rule, uint64_t address) {
    size_t found = NOT_FOUND;
    for (size_t i = 0; i < count; i++)
        if (ranges[i].low <= address && address < ranges[i].high && (found == NOT_FOUND || rule == HIGHEST_OWNER_WINS))
            found = i;
    return found;
}

UNIT_TEST(a_map_of_overlapping_ranges_answers_as_a_plain_search) {
    enum { MAX_COUNT = 150, SPAN = 1000 };
    const uint64_t base = UINT32_MAX - SPAN / 2;
    struct unstack_error error;
    struct lazy_pool pool;
    lazy_pool_init(&pool);
    for (uint64_t count = 0, seed = 1; count < MAX_COUNT; count++) {
        enum overlap_rule rule = count % 2 ? LOWEST_OWNER_WINS : HIGHEST_OWNER_WINS;
        struct range ranges[MAX_COUNT];
        struct range_map map;
        range_list list = {0};
        for (size_t i = 0; i < count; i++) {
            uint64_t low = base + next_random(&seed) % SPAN;
            ranges[i] = (struct range){low, low + 1 + next_random(&seed) % 80, i};
            assert_true(ARRAY_PUSH(&list, ranges[i]));
        }
        assert_true(range_map_build(&map, &list, rule, &pool, &error));
        for (uint64_t address = base - 1; address < base + SPAN + 100; address++)
            assert_int_equal(range_map_find(&map, address), plain_search(ranges, count, rule, address));
        free(list.items);
    }
    lazy_pool_free(&pool);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_map_of_overlapping_ranges_answers_as_a_plain_search)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
