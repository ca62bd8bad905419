/*
 * A small DEX file, written byte by byte. It defines one class, x.Y from Y.java, whose methods m() and twin() share
 * this body, and whose m(int) has no code:
 *
 *     pc 0  const/4          no row
 *     pc 1  invoke-static    rows for lines 10 and 12
 *     pc 4  return-void
 *     pc 5  nop              a row for line 8
 *     pc 6  array data, of 5 units
 */
#ifndef TESTS_DEX_SAMPLE_H
#define TESTS_DEX_SAMPLE_H

#include "base/buffer.h"

enum { SAMPLE_CODE_OFFSET = 0x80, SAMPLE_CODE_BYTES = 22 };

/* `markers` are further strings, sorted, in a list that ends in NULL. Free the result with buffer_free(). */
struct buffer dex_sample(const char *const *markers);

#endif
