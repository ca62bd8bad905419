/*
 * A qsort() that keeps equal items in their order, as glibc's does, so that output is the same on both systems.
 * Microsoft's does not, and crafted input can make it take quadratic time. The linker sends every call here.
 */
#include <stdlib.h>
#include <string.h>

typedef int comparison(const void *a, const void *b);

void __real_qsort(void *items, size_t count, size_t size, comparison *compare);
void __wrap_qsort(void *items, size_t count, size_t size, comparison *compare);

/* `spare` has room for half of the items. */
static void merge_sort(char *items, size_t count, size_t size, comparison *compare, char *spare) {
    if (count < 2)
        return;
    size_t left_bytes = count / 2 * size;
    char *right = items + left_bytes, *end = items + count * size;
    merge_sort(items, count / 2, size, compare, spare);
    merge_sort(right, count - count / 2, size, compare, spare);
    if (compare(right - size, right) <= 0)
        return;
    char *left = memcpy(spare, items, left_bytes);
    for (char *out = items; left < spare + left_bytes; out += size) {
        char **least = right < end && compare(left, right) > 0 ? &right : &left;
        memcpy(out, *least, size);
        *least += size;
    }
}

void __wrap_qsort(void *items, size_t count, size_t size, comparison *compare) {
    char *spare = count > 1 ? malloc(count / 2 * size) : NULL;
    if (spare)
        merge_sort(items, count, size, compare, spare);
    else
        __real_qsort(items, count, size, compare);
    free(spare);
}
