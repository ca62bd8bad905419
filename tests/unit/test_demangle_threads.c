#include "unit.h"

#include "formats/bounds.h"
#include "formats/demangle_cache.h"

#include <stdatomic.h>

enum { THREADS = 4, PADDING = 600, NAMES = LIMIT_DEMANGLE_CACHE_BYTES / PADDING / 2 + 1000 };

struct race {
    struct demangle_cache cache;
    atomic_uint wrong;
};

/* Two threads have each name, and together they have more than fits. */
static void work(void *context, size_t part) {
    struct race *race = context;
    for (size_t i = part % 2; i < NAMES; i += 2) {
        struct arena arena = {0};
        struct slice name = arena_printf(&arena, "_Z%df%0*zui", PADDING + 1, PADDING, i);
        struct slice wanted = arena_printf(&arena, "f%0*zu(int)", PADDING, i);
        for (size_t again = 0; again < 2; again++)
            race->wrong += !slice_equal(demangle_cached(&race->cache, name, &arena), wanted);
        arena_free(&arena);
    }
}

UNIT_TEST(threads_share_a_cache_that_overflows) {
    struct race race = {0};
    demangle_cache_init(&race.cache);
    run_in_parallel(THREADS, work, &race);
    assert_int_equal(race.wrong, 0);
    size_t bytes = 0;
    for (size_t i = 0; i < COUNT_OF(race.cache.shelves); i++)
        bytes += race.cache.shelves[i].bytes;
    assert_in_range(bytes, 1, LIMIT_DEMANGLE_CACHE_BYTES);
    demangle_cache_free(&race.cache);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(threads_share_a_cache_that_overflows)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
