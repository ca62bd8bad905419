/*
 * Preloaded by no_memory.py, to fail some of unstack's allocations. The programs that unstack runs are left alone.
 * The file NO_MEMORY_ORDERS holds a struct orders, which the test may read and change while the program runs.
 * Calls that come from a library with NO_MEMORY_SPARED in its path neither count nor fail.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE /* RTLD_NEXT */
#endif
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

/* Allocations count from 1. */
static struct orders {
    _Atomic uint64_t first_to_fail, last_to_fail, count;
} *orders;
static const char *spared;
static _Thread_local bool is_starting_thread;

__attribute__((constructor)) static void arm(void) {
    const char *path = getenv("NO_MEMORY_ORDERS");
    const char *name = strrchr((const char *)getauxval(AT_EXECFN), '/'); /* NOLINT(performance-no-int-to-ptr) */
    int stream = path && name && strncmp(name, "/unstack", strlen("/unstack")) == 0 ? open(path, O_RDWR) : -1;
    if (stream < 0)
        return;
    void *shared = mmap(NULL, sizeof *orders, PROT_READ | PROT_WRITE, MAP_SHARED, stream, 0);
    orders = shared == MAP_FAILED ? NULL : shared;
    close(stream);
    spared = getenv("NO_MEMORY_SPARED");
}

/* What a sanitizer or a coverage tool allocates at the exit is not the program's. */
__attribute__((destructor)) static void disarm(void) {
    orders = NULL;
}

static bool is_spared(const void *caller) {
    Dl_info place;
    return spared && *spared && dladdr(caller, &place) && strstr(place.dli_fname, spared);
}

static bool should_fail(const void *caller) {
    uint64_t number = orders && !is_starting_thread && !is_spared(caller) ? ++orders->count : 0;
    if (!number || number < orders->first_to_fail || number > orders->last_to_fail)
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
    return should_fail(__builtin_return_address(0)) ? NULL : real(size);
}

void *calloc(size_t items, size_t size) {
    REAL(calloc);
    return should_fail(__builtin_return_address(0)) ? NULL : real(items, size);
}

void *realloc(void *block, size_t size) {
    REAL(realloc);
    return should_fail(__builtin_return_address(0)) ? NULL : real(block, size);
}

void *mmap64(void *place, size_t size, int protection, int flags, int stream, off64_t offset) {
    REAL(mmap64);
    return should_fail(__builtin_return_address(0)) ? MAP_FAILED : real(place, size, protection, flags, stream, offset);
}

/* A sanitizer calls this as each thread starts, and dies if it fails. */
int pthread_getattr_np(pthread_t thread, pthread_attr_t *attributes) {
    REAL(pthread_getattr_np);
    is_starting_thread = true;
    int result = real(thread, attributes);
    is_starting_thread = false;
    return result;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
