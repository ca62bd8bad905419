#include "unit.h"

#include "dex_sample.h"
#include "formats/dex/methods.h"

enum { THREADS = 8, ROUNDS = 20 };

struct worker {
    pthread_t thread;
    struct dex_set *set;
    size_t found;
};

static void *work(void *context) {
    struct worker *worker = context;
    struct arena arena = {0};
    struct dex_methods found = {.arena = &arena};
    struct unstack_error error;
    if (dex_methods_named(worker->set, slice_of("x.Y.m"), &found, &error) &&
        dex_methods_at(worker->set, worker->set->entries.items, SAMPLE_CODE_OFFSET, &found, &error))
        worker->found = found.list.count;
    arena_free(&arena);
    return NULL;
}

UNIT_TEST(threads_race_to_build_the_tables_of_one_set) {
    struct buffer file = dex_sample(NULL);
    for (size_t round = 0; round < ROUNDS; round++) {
        struct dex_set set;
        struct unstack_error error;
        struct worker workers[THREADS] = {0};
        assert_true(dex_set_open(&set, buffer_slice(&file), &error));
        for (size_t i = 0; i < THREADS; i++) {
            workers[i].set = &set;
            assert_int_equal(pthread_create(&workers[i].thread, NULL, work, &workers[i]), 0);
        }
        for (size_t i = 0; i < THREADS; i++) {
            pthread_join(workers[i].thread, NULL);
            assert_int_equal(workers[i].found, 3);
        }
        dex_set_close(&set);
    }
    buffer_free(&file);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(threads_race_to_build_the_tables_of_one_set)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
