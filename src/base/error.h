/* Filling in errors. Each function returns false, so that a failure is one `return` statement. */
#ifndef BASE_ERROR_H
#define BASE_ERROR_H

#include "base/compiler.h"
#include "unstack/error.h"

#include <stdbool.h>

void error_set(struct unstack_error *error, enum unstack_error_code code, const char *format, ...) PRINTF_LIKE(3, 4);

/* Puts "context: " before the message, as the error passes a layer that knows the file or the section. */
void error_prefix(struct unstack_error *error, const char *format, ...) PRINTF_LIKE(2, 3);

/* "what: " and the text of errno. */
void error_set_errno(struct unstack_error *error, const char *what);

static inline bool failed(void) {
    return false;
}

/* Macros, so that the compiler and the analyser see the result at each call. */
#define fail(...) (error_set(__VA_ARGS__), failed())
#define fail_within(...) (error_prefix(__VA_ARGS__), failed())
#define fail_errno(error, what) (error_set_errno(error, what), failed())
#define fail_no_memory(error) fail(error, UNSTACK_NO_MEMORY, "out of memory")

#endif
