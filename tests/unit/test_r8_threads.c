#include "unit.h"

#include "formats/r8/r8.h"

#include <pthread.h>

enum { THREADS = 4, ROUNDS = 10, CLASSES = 200, DAMAGED_EVERY = 7 };

struct worker {
    pthread_t thread;
    struct r8_mapping *mapping;
    unsigned right;
};

/* Each class inlines from the next, so that the table of original names is raced for too. */
static void write_mapping(struct buffer *text) {
    for (unsigned i = 0; i < CLASSES; i++) {
        buffer_printf(text, "shop.C%u -> c%u:\n# {id:'sourceFile',fileName:'F%u.kt'}\n", i, i, i);
        buffer_printf(text, "    1:2:void shop.C%u.inner():%u:%u -> a\n", (i + 1) % CLASSES, i + 1, i + 2);
        buffer_add_text(text, i % DAMAGED_EVERY ? "    1:2:void outer():7 -> a\n" : "    damaged\n");
    }
}

static bool answers_rightly(struct r8_mapping *mapping, unsigned i, struct arena *arena) {
    struct r8_query query = {arena_printf(arena, "c%u", i), slice_of("a"), .line = 2};
    struct r8_answer answer;
    struct unstack_error error;
    if (!r8_retrace(mapping, &query, arena, &answer, &error))
        return i % DAMAGED_EVERY == 0 && error.code == UNSTACK_DAMAGED;
    const struct r8_chain *chain = answer.alternatives;
    return answer.count == 1 && chain->count == 2 && chain->frames->line == i + 2 &&
           slice_equal(chain->frames->file, arena_printf(arena, "F%u.kt", (i + 1) % CLASSES));
}

static void *work(void *context) {
    struct worker *worker = context;
    struct arena arena = {0};
    for (unsigned i = 0; i < CLASSES; i++)
        worker->right += answers_rightly(worker->mapping, i, &arena);
    arena_free(&arena);
    return NULL;
}

static void race_for(struct slice text, struct slice index) {
    for (size_t round = 0; round < ROUNDS; round++) {
        struct unstack_error error;
        struct r8_mapping *shared = r8_open_indexed(text, (struct r8_index){.bytes = index}, &error);
        assert_non_null(shared);
        struct worker workers[THREADS];
        for (size_t i = 0; i < THREADS; i++) {
            workers[i] = (struct worker){.mapping = shared};
            assert_int_equal(pthread_create(&workers[i].thread, NULL, work, &workers[i]), 0);
        }
        for (size_t i = 0; i < THREADS; i++) {
            pthread_join(workers[i].thread, NULL);
            assert_int_equal(workers[i].right, CLASSES);
        }
        r8_close(shared);
    }
}

UNIT_TEST(threads_share_a_mapping_from_its_first_use) {
    struct buffer text = {0}, index = {0};
    struct unstack_error error;
    write_mapping(&text);
    race_for(buffer_slice(&text), NO_SLICE);

    struct r8_mapping *mapping = r8_open(buffer_slice(&text), &error);
    assert_true(r8_make_index(mapping, &index, &error));
    r8_close(mapping);
    race_for(buffer_slice(&text), buffer_slice(&index));
    index.data[index.size / 2] ^= 1; /* so that they give it up midway */
    race_for(buffer_slice(&text), buffer_slice(&index));
    buffer_free(&index);
    buffer_free(&text);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(threads_share_a_mapping_from_its_first_use)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
