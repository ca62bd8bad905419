/* cmocka, with the headers that it expects first, and assertions on slices. */
#ifndef TESTS_UNIT_H
#define TESTS_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* cmocka has a fail() of its own. Include this header first, and use fail_msg() to fail a test. */
#undef fail
#undef fail_msg
#define fail_msg(...) (print_error(__VA_ARGS__), _fail(__FILE__, __LINE__))

#include "base/slice.h"

#define UNIT_TEST(name) static void name(void **state __attribute__((unused)))

#define assert_slice(actual, wanted) check_slice(actual, wanted, __FILE__, __LINE__)

static inline void check_slice(struct slice actual, const char *wanted, const char *file, int line) {
    if (slice_is(actual, wanted))
        return;
    print_error("\"%.*s\" is not \"%s\"\n", SLICE_ARG(actual), wanted);
    _fail(file, line);
}

#endif
