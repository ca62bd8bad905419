/*
 * Preloaded by no_memory.py, to fail unstack's allocations from number NO_MEMORY_FROM to NO_MEMORY_TO, counting from 1.
 * At exit it writes how many there were to the file NO_MEMORY_COUNT. The programs that unstack runs are left alone.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE /* RTLD_NEXT */
#endif
#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

static unsigned long first_to_fail, last_to_fail;
static atomic_ulong count;
static bool is_armed;

__attribute__((constructor)) static void arm(void) {
    const char *from = getenv("NO_MEMORY_FROM"), *to = getenv("NO_MEMORY_TO");
    const char *name = strrchr((const char *)getauxval(AT_EXECFN), '/'); /* NOLINT(performance-no-int-to-ptr) */
    if (from && to && name && strncmp(name, "/unstack", strlen("/unstack")) == 0) {
        first_to_fail = strtoul(from, NULL, 10);
        last_to_fail = strtoul(to, NULL, 10);
        is_armed = true;
    }
}

__attribute__((destructor)) static void report(void) {
    const char *path = is_armed ? getenv("NO_MEMORY_COUNT") : NULL;
    is_armed = false;
    FILE *file = path ? fopen(path, "w") : NULL;
    if (file) {
        fprintf(file, "%lu\n", (unsigned long)count);
        fclose(file);
    }
}

static bool should_fail(void) {
    unsigned long number = is_armed ? ++count : 0;
    if (!number || number < first_to_fail || number > last_to_fail)
        return false;
    errno = ENOMEM;
    return true;
}

/* Declares `real`, the function that this one stands before. */
#define REAL(function)                                                                                                 \
    static __typeof__(function) *real;                                                                                 \
    if (!real)                                                                                                         \
    *(void **)&real = dlsym(RTLD_NEXT, #function)

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved */
void *malloc(size_t size) {
    REAL(malloc);
    return should_fail() ? NULL : real(size);
}

void *calloc(size_t items, size_t size) {
    REAL(calloc);
    return should_fail() ? NULL : real(items, size);
}

void *realloc(void *block, size_t size) {
    REAL(realloc);
    return should_fail() ? NULL : real(block, size);
}

void *mmap64(void *place, size_t size, int protection, int flags, int stream, off64_t offset) {
    REAL(mmap64);
    return should_fail() ? MAP_FAILED : real(place, size, protection, flags, stream, offset);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
