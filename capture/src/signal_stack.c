/* A second stack for a thread's signal handlers, without which a stack overflow cannot be handled at all. */
#include "process/kernel.h"
#include "unstack/capture.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>

/* The guard is as large as the largest page. The handler before ours gets this stack too, and may be less frugal. */
enum { GUARD_BYTES = 64 * 1024, STACK_BYTES = 128 * 1024 };

static pthread_once_t once = PTHREAD_ONCE_INIT;
static pthread_key_t key;
static int key_error = EAGAIN;

/* HarmonyOS unmaps whichever stack is installed when a thread ends, so ours is taken out first. */
static void free_stack(void *memory) {
    stack_t current, none = {.ss_flags = SS_DISABLE};
    if (sigaltstack(NULL, &current) == 0 && current.ss_sp == (char *)memory + GUARD_BYTES &&
        sigaltstack(&none, NULL) != 0)
        return;
    munmap(memory, GUARD_BYTES + STACK_BYTES);
}

static void make_key(void) {
    key_error = pthread_key_create(&key, free_stack);
}

/* Once this library is unloaded, an ending thread must not call into it. */
__attribute__((destructor(101))) static void delete_key(void) {
    if (!key_error)
        pthread_key_delete(key);
}

int unstack_crash_prepare_thread(void) {
    stack_t current;
    /* The kernel answers a fault whose signal is blocked by killing the process, and runs no handler. */
    unstack__mask_signals(SIG_UNBLOCK, signal_bit(SIGBUS) | signal_bit(SIGFPE) | signal_bit(SIGILL) |
                                           signal_bit(SIGSEGV) | signal_bit(SIGSYS) | signal_bit(SIGTRAP));
    if (sigaltstack(NULL, &current) != 0)
        return errno;
    if (!(current.ss_flags & SS_DISABLE))
        return 0;
    pthread_once(&once, make_key);
    if (key_error)
        return key_error;
    char *memory = pthread_getspecific(key);
    memory = memory ? memory : mmap(NULL, GUARD_BYTES + STACK_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return errno;
    stack_t stack = {.ss_sp = memory + GUARD_BYTES, .ss_size = STACK_BYTES};
    int error = pthread_setspecific(key, memory);
    if (error)
        munmap(memory, GUARD_BYTES + STACK_BYTES);
    else if (mprotect(stack.ss_sp, STACK_BYTES, PROT_READ | PROT_WRITE) != 0 || sigaltstack(&stack, NULL) != 0)
        error = errno;
    return error;
}
