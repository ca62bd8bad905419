/* What sample.c writes, before the bytes of its stack from `sp` up. */
#ifndef TESTS_UNWIND_DUMP_H
#define TESTS_UNWIND_DUMP_H

#include <stdint.h>

enum { SAMPLE_CALLS = 4 };

struct dump_header {
    uint64_t load_address, fp, link, sp, pc;
    uint64_t returns[SAMPLE_CALLS]; /* innermost first, as each function saw its own return address */
};

#endif
