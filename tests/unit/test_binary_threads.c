/* The binary is this test's own program, which is built with debug data. */
#include "unit.h"

#include "formats/demangle.h"
#include "symbols/binary.h"

enum { THREADS = 8, ROUNDS = 10 };

static const char *program;

struct worker {
    pthread_t thread;
    struct binary *binary;
    struct buffer answers;
    size_t lines;
};

static bool add_alias(void *answers, const struct binary_symbol *symbol) {
    buffer_add(answers, symbol->name);
    return true;
}

static bool ask_about(void *context, const struct binary_symbol *symbol) {
    struct worker *worker = context;
    struct inline_chain chain;
    struct unstack_error error;
    uint64_t address = symbol->address + symbol->size / 2;
    if (!binary_lookup(worker->binary, address, &chain, &error) ||
        !binary_symbols_at(worker->binary, address, add_alias, &worker->answers, &error))
        buffer_add_text(&worker->answers, error.message);
    for (size_t i = 0; i < chain.count; i++) {
        demangle(chain.frames[i].function, &worker->answers);
        buffer_add(&worker->answers, chain.frames[i].file);
        buffer_add_decimal(&worker->answers, chain.frames[i].line);
        worker->lines += chain.frames[i].line > 0;
    }
    demangle(slice_of("_ZN4shop4Cart3addEPKcl"), &worker->answers);
    return true;
}

static void *work(void *context) {
    struct worker *worker = context;
    struct unstack_error error;
    buffer_add_decimal(&worker->answers, binary_detail(worker->binary));
    binary_each_symbol(worker->binary, ask_about, worker, &error);
    buffer_add_decimal(&worker->answers, binary_is_current(worker->binary));
    binary_release(worker->binary);
    return NULL;
}

static struct binary *open_program(void) {
    struct unstack_error error;
    struct binary *binary = binary_open(program, NULL, &error);
    assert_non_null(binary);
    return binary;
}

UNIT_TEST(threads_that_share_a_binary_get_the_answers_of_one_alone) {
    struct worker alone = {.binary = open_program()};
    work(&alone);
    assert_true(alone.lines > 0);
    for (size_t round = 0; round < ROUNDS; round++) {
        struct binary *shared = open_program();
        struct worker workers[THREADS] = {0};
        for (size_t i = 0; i < THREADS; i++) {
            workers[i].binary = binary_retain(shared);
            assert_int_equal(pthread_create(&workers[i].thread, NULL, work, &workers[i]), 0);
        }
        binary_release(shared);
        for (size_t i = 0; i < THREADS; i++) {
            pthread_join(workers[i].thread, NULL);
            assert_true(slice_equal(buffer_slice(&workers[i].answers), buffer_slice(&alone.answers)));
            buffer_free(&workers[i].answers);
        }
    }
    buffer_free(&alone.answers);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(threads_that_share_a_binary_get_the_answers_of_one_alone)};
    program = argc ? argv[0] : "";
    return cmocka_run_group_tests(tests, NULL, NULL);
}
