/* The shared cache under several threads, while its shards fill up and are emptied. */
#include "platform/shared_cache.h"
#include "unit.h"

#include <stdatomic.h>

enum { THREADS = 4, ROUNDS = 20000, KEYS = 700 };

struct race {
    struct shared_cache cache;
    atomic_size_t hits, wrong;
};

static void ask(void *context, size_t part) {
    struct race *race = context;
    struct arena arena = {0};
    for (size_t i = 0; i < ROUNDS; i++) {
        size_t number = (i * i + part) % KEYS;
        struct slice key = arena_printf(&arena, "key %zu", number), got;
        struct slice wanted = arena_printf(&arena, "%*zu", (int)number, number);
        if (shared_cache_get(&race->cache, key, &arena, &got)) {
            race->hits++;
            race->wrong += !slice_equal(got, wanted);
        } else {
            shared_cache_put(&race->cache, key, wanted);
        }
    }
    arena_free(&arena);
}

UNIT_TEST(a_key_gives_its_own_value_within_the_bound) {
    enum { MAX_BYTES = 100000 };
    struct race race = {0};
    size_t bytes = 0;
    shared_cache_init(&race.cache, MAX_BYTES);
    run_in_parallel(THREADS, ask, &race);
    for (size_t i = 0; i < COUNT_OF(race.cache.shards); i++)
        bytes += race.cache.shards[i].bytes;
    assert_true(race.hits > 0 && race.hits < THREADS * ROUNDS - KEYS && bytes <= MAX_BYTES);
    assert_int_equal(race.wrong, 0);
    shared_cache_free(&race.cache);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_key_gives_its_own_value_within_the_bound)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
