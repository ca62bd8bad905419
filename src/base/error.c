#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void error_set(struct unstack_error *error, enum unstack_error_code code, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    error->code = code;
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
}

void error_prefix(struct unstack_error *error, const char *format, ...) {
    /* Half the room at most, so that a very long path cannot push the cause out. */
    char context[sizeof error->message / 2];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(context, sizeof context, format, arguments);
    va_end(arguments);
    struct unstack_error inner = *error;
    error_set(error, inner.code, "%s: %s", context, inner.message);
}

void error_set_errno(struct unstack_error *error, const char *what) {
    int number = errno;
    error_set(error, number == ENOMEM ? UNSTACK_NO_MEMORY : UNSTACK_SYSTEM, "%s", strerror(number));
    error_prefix(error, "%s", what);
}
