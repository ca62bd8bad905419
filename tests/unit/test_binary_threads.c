/* The binary is this test's own program, which is built with debug data. */
#include "unit.h"

#include "formats/demangle.h"
#include "symbols/files/binary.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

enum { THREADS = 8, ROUNDS = 10 };

static const char *program;
static struct buffer index_path;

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

static struct binary *open_program(const char *path, bool is_indexed) {
    struct unstack_error error;
    struct binary *binary = binary_open(path, NULL, &error);
    assert_non_null(binary);
    if (is_indexed)
        binary_keep_index(binary);
    return binary;
}

static struct buffer answers_of_one_alone(void) {
    struct worker alone = {.binary = open_program(program, false)};
    work(&alone);
    assert_true(alone.lines > 0);
    return alone.answers;
}

static void assert_threads_answer(struct binary *shared, const struct buffer *wanted) {
    struct worker workers[THREADS] = {0};
    for (size_t i = 0; i < THREADS; i++) {
        workers[i].binary = binary_retain(shared);
        assert_int_equal(pthread_create(&workers[i].thread, NULL, work, &workers[i]), 0);
    }
    binary_release(shared);
    for (size_t i = 0; i < THREADS; i++) {
        pthread_join(workers[i].thread, NULL);
        assert_true(slice_equal(buffer_slice(&workers[i].answers), buffer_slice(wanted)));
        buffer_free(&workers[i].answers);
    }
}

UNIT_TEST(threads_that_share_a_binary_get_the_answers_of_one_alone) {
    struct buffer wanted = answers_of_one_alone();
    for (size_t round = 0; round < ROUNDS; round++)
        assert_threads_answer(open_program(program, false), &wanted);
    buffer_free(&wanted);
}

static size_t find_in_index(const char *text) {
    struct mapped_file file;
    struct unstack_error error;
    assert_true(file_map(index_path.data, &file, &error));
    size_t position = slice_find(file.bytes, text);
    file_unmap(&file);
    return position;
}

/* In place, as a failing disk would. The workers ask about every function, so they need this name. */
static void damage_index(void) {
    size_t position = find_in_index("ask_about");
    int file = open(index_path.data, O_WRONLY);
    assert_int_equal(pwrite(file, "?", 1, (off_t)position), 1);
    assert_int_equal(close(file), 0);
}

UNIT_TEST(threads_share_an_index_that_is_missing_good_or_damaged) {
    struct buffer wanted = answers_of_one_alone();
    remove(index_path.data);
    assert_threads_answer(open_program(program, true), &wanted);
    assert_threads_answer(open_program(program, true), &wanted);
    for (size_t round = 0; round < ROUNDS; round++) {
        damage_index();
        assert_threads_answer(open_program(program, true), &wanted);
        assert_true(find_in_index("?sk_about") == NOT_FOUND);
    }
    remove(index_path.data);
    buffer_free(&wanted);
}

UNIT_TEST(a_binary_is_not_current_once_its_index_is_overwritten) {
    struct binary *binary = open_program(program, true);
    struct inline_chain chain;
    struct unstack_error error;
    assert_true(binary_lookup(binary, 0, &chain, &error));
    assert_true(binary_is_current(binary));
    assert_int_equal(truncate(index_path.data, 1), 0);
    assert_false(binary_is_current(binary));
    remove(index_path.data);
    binary_release(binary);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(threads_that_share_a_binary_get_the_answers_of_one_alone),
                                       cmocka_unit_test(threads_share_an_index_that_is_missing_good_or_damaged),
                                       cmocka_unit_test(a_binary_is_not_current_once_its_index_is_overwritten)};
    program = argc ? argv[0] : "";
    buffer_printf(&index_path, "%s.index", program);
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    buffer_free(&index_path);
    return failures;
}
