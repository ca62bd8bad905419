/* Usage: hooks MODE. Captures from inside the C library's functions, as a tracker of leaks does. For glibc. */
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <unstack/capture.h>

enum { CAPACITY = 64, KEYS_WITHOUT_HEAP = 32, REENTERED = 3 };

static size_t system_calls;
static bool is_capturing;

__attribute__((noinline)) static size_t capture(void) {
    uintptr_t pcs[CAPACITY];
    if (is_capturing)
        _exit(REENTERED);
    is_capturing = true;
    size_t count = unstack_capture(pcs, CAPACITY);
    is_capturing = false;
    return count;
}

/* The linker's --wrap sends the library's calls here. */
long __real_syscall(long number, long a, long b, long c, long d, long e, long f);
long __wrap_syscall(long number, long a, long b, long c, long d, long e, long f) {
    system_calls++;
    return __real_syscall(number, a, b, c, d, e, f);
}

int close(int fd) {
    capture();
    return (int)syscall(SYS_close, fd);
}

void *__libc_calloc(size_t nmemb, size_t size);
void *calloc(size_t nmemb, size_t size) {
    capture();
    return __libc_calloc(nmemb, size);
}

/* This runs before any constructor, the library's among them. */
static void start(int argc, char **argv) {
    pthread_key_t key;
    if (argc > 1 && strcmp(argv[1], "many-keys") == 0)
        for (int i = 0; i < KEYS_WITHOUT_HEAP; i++)
            pthread_key_create(&key, NULL);
    capture();
}

__attribute__((section(".preinit_array"), used)) static void (*const at_start)(int, char **) = start;

/* Prints the frames and the system calls of a warm capture. */
int main(void) {
    size_t count = 0;
    for (volatile int round = 0; round < 3; round++) {
        system_calls = 0;
        count = capture();
    }
    printf("%zu %zu\n", count, system_calls);
    return 0;
}
