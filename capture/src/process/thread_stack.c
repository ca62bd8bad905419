/*
 * pthread_getattr_np() and thread-local variables may both call malloc(), so the bounds are found otherwise. The C
 * libraries put a thread's descriptor at the top of its stack, and the kernel puts AT_RANDOM's bytes at the top of the
 * main one. If each page from the stack pointer up to such an anchor is readable, that stretch is the stack.
 */
#include "process/thread_stack.h"

#include "process/kernel.h"

#include <errno.h>
#include <pthread.h>
#include <sys/auxv.h>
#include <unistd.h>

enum { LOW, HIGH, GAP, KEY_COUNT }; /* GAP is an unreadable page below the stack */
enum { MAX_STACK_DEPTH = 256 << 20 };

static pthread_key_t keys[KEY_COUNT];
static atomic_int key_count;
static uintptr_t main_anchor;

/* glibc keeps the values of its first 32 keys in the thread's descriptor, and calls calloc() for the others. */
static bool needs_heap(pthread_key_t key) {
#ifdef __GLIBC__
    return key >= 32;
#else
    (void)key;
    return false;
#endif
}

bool unstack__make_safe_key(pthread_key_t *key, void (*destructor)(void *)) {
    if (pthread_key_create(key, destructor) != 0)
        return false;
    if (needs_heap(*key))
        pthread_key_delete(*key);
    return !needs_heap(*key);
}

__attribute__((constructor(101))) static void make_keys(void) {
    main_anchor = getauxval(AT_RANDOM);
    while (key_count < KEY_COUNT && unstack__make_safe_key(&keys[key_count], NULL))
        key_count++;
}

__attribute__((destructor)) static void delete_keys(void) {
    while (key_count > 0)
        pthread_key_delete(keys[--key_count]);
}

static uintptr_t get(int key) {
    return (uintptr_t)pthread_getspecific(keys[key]);
}

static void set(int key, uintptr_t value) {
    pthread_setspecific(keys[key], pointer_to(value));
}

static uintptr_t extend_down_to(uintptr_t sp) {
    uintptr_t descriptor = (uintptr_t)pthread_self(), page = sp - sp % MIN_PAGE;
    uintptr_t anchor = descriptor - sp < main_anchor - sp ? descriptor : main_anchor;
    if (anchor - sp > MAX_STACK_DEPTH)
        return sp;
    /* The main thread's descriptor tops no stack: what lies between it and a coroutine's may be unmapped later. */
    if (anchor == descriptor && get(HIGH) != descriptor && unstack__own_tid() == getpid())
        return sp;
    /* In this order, a handler that interrupts us never sees bounds that are too wide. */
    if (get(HIGH) != anchor) {
        set(HIGH, 0);
        set(LOW, anchor);
        set(GAP, 0);
        set(HIGH, anchor);
    }
    if (sp < get(GAP))
        return sp;
    for (uintptr_t at = page, low = get(LOW); at < low; at += MIN_PAGE) {
        char byte;
        if (!unstack__read_checked(at, &byte, 1)) {
            set(GAP, at);
            return sp;
        }
    }
    set(LOW, page);
    return get(HIGH) == anchor ? anchor : sp;
}

uintptr_t unstack__stack_end(uintptr_t sp) {
    if (atomic_load_explicit(&key_count, memory_order_relaxed) < KEY_COUNT)
        return sp;
    uintptr_t high = get(HIGH);
    if (sp < high && sp >= get(LOW))
        return high;
    int saved_errno = errno;
    high = extend_down_to(sp);
    errno = saved_errno;
    return high;
}
