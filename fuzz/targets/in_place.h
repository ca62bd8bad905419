/* For formats that are full of offsets, which libFuzzer's insertions and removals would all break at once. */
#ifndef FUZZ_TARGETS_IN_PLACE_H
#define FUZZ_TARGETS_IN_PLACE_H

#include <stddef.h>
#include <stdint.h>

/* libFuzzer calls the first, if a target defines it, in place of the second. A program that replays has neither. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t most) __attribute__((weak));

/* Changes a few bytes from `start` on, and before `end`. Returns the size, which stays. */
static inline size_t mutate_in_place(uint8_t *data, size_t size, size_t start, size_t end, unsigned seed) {
    enum { WINDOW = 12 };
    if (start < end) {
        size_t at = start + seed % (end - start), window = end - at < WINDOW ? end - at : WINDOW;
        LLVMFuzzerMutate(data + at, window, window);
    }
    return size;
}

#endif
