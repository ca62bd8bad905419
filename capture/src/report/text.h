/* Text without the heap or stdio. Signal-safe. */
#ifndef REPORT_TEXT_H
#define REPORT_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { MAX_LINE_LENGTH = 1024 }; /* of a log or a Java frame */

/*
 * Without `take_line`, it fills `out` as snprintf() does. With it, `out` holds one line at a time, which is handed on
 * without its line end and cut if it is too long.
 */
struct text {
    char *out;
    size_t size, length;
    void (*take_line)(struct text *text, size_t length);
};

void unstack__put(struct text *text, const char *string);

/* A name from the process, in which control characters become "?" so that it stays on its line. */
void unstack__put_name(struct text *text, const char *name);

void unstack__put_decimal(struct text *text, uint64_t value, unsigned least_digits);
void unstack__put_hex(struct text *text, uint64_t value, unsigned least_digits);

/* Ends `out` with a NUL, and returns the whole length. */
size_t unstack__finish(struct text *text);

#endif
