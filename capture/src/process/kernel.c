#include "process/kernel.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

enum { FUTEX_WAIT_PRIVATE = 128, FUTEX_WAKE_PRIVATE = 129, KERNEL_SIGSET_BYTES = 8 };

int unstack__own_pid(void) {
    return (int)syscall(SYS_getpid);
}

int unstack__own_tid(void) {
    return (int)syscall(SYS_gettid);
}

bool unstack__has_thread(int tid) {
    return syscall(SYS_tgkill, unstack__own_pid(), tid, 0) == 0 || errno != ESRCH;
}

int unstack__open(const char *path, int flags) {
    return (int)syscall(SYS_openat, AT_FDCWD, path, flags | O_CLOEXEC, 0600);
}

long unstack__read(int descriptor, void *out, size_t size) {
    return syscall(SYS_read, descriptor, out, size);
}

long unstack__write(int descriptor, const void *bytes, size_t size) {
    return syscall(SYS_write, descriptor, bytes, size);
}

void unstack__close(int descriptor) {
    syscall(SYS_close, descriptor);
}

NOT_SANITIZED static void copy(void *out, uintptr_t address, size_t size) {
    const volatile char *from = pointer_to(address);
    for (size_t i = 0; i < size; i++)
        ((char *)out)[i] = from[i];
}

/* The kernel reads the signal set before it rejects the nonsense operation. This needs no descriptor, as a pipe would.
 */
static bool is_readable(uintptr_t page) {
    return page && syscall(SYS_rt_sigprocmask, -1, page, NULL, KERNEL_SIGSET_BYTES) == -1 && errno == EINVAL;
}

bool unstack__read_checked(uintptr_t address, void *out, size_t size) {
    static atomic_bool is_refused; /* by seccomp, or by an emulator */
    if (address + size < address)
        return false;
    if (!atomic_load_explicit(&is_refused, memory_order_relaxed)) {
        struct iovec local = {out, size}, remote = {pointer_to(address), size};
        /* The thread's own ID, since the main thread may have ended. */
        long done = syscall(SYS_process_vm_readv, unstack__own_tid(), &local, 1UL, &remote, 1UL, 0UL);
        if (done >= 0 || errno == EFAULT)
            return done == (long)size;
        atomic_store_explicit(&is_refused, true, memory_order_relaxed);
    }
    for (uintptr_t page = address / MIN_PAGE; size && page <= (address + size - 1) / MIN_PAGE; page++)
        if (!is_readable(page * MIN_PAGE))
            return false;
    copy(out, address, size);
    return true;
}

static bool read_process(struct unwind_memory *interface, uintptr_t address, void *out, size_t size) {
    struct process_memory *memory = (struct process_memory *)interface;
    uintptr_t offset = address % sizeof memory->block, block = address - offset;
    if (address >= memory->trusted_low && address < memory->trusted_high && size <= memory->trusted_high - address) {
        copy(out, address, size);
        return true;
    }
    if (size > sizeof memory->block - offset)
        return unstack__read_checked(address, out, size);
    if (memory->block_address != block)
        memory->block_address = unstack__read_checked(block, memory->block, sizeof memory->block) ? block : 0;
    if (memory->block_address)
        memcpy(out, memory->block + offset, size);
    return memory->block_address;
}

void unstack__memory_init(struct process_memory *memory, uintptr_t trusted_low, uintptr_t trusted_high) {
    memory->memory.read = read_process;
    memory->trusted_low = trusted_low;
    memory->trusted_high = trusted_high;
    memory->block_address = 0;
}

uint64_t unstack__now_ms(void) {
    struct timespec now = {0};
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000 + (uint64_t)(now.tv_nsec / 1000000);
}

bool unstack__wait_while(atomic_int *word, int value, uint64_t deadline_ms) {
    enum { MAX_WAIT_MS = 999 };
    while (atomic_load(word) == value) {
        uint64_t now = unstack__now_ms();
        if (now >= deadline_ms)
            return false;
        /* Two longs are what this system call takes, whatever the C library's time_t is. */
        long wait[] = {0, (long)(deadline_ms - now < MAX_WAIT_MS ? deadline_ms - now : MAX_WAIT_MS) * 1000000};
        syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, value, wait, NULL, 0);
    }
    return true;
}

void unstack__set_and_wake(atomic_int *word, int value) {
    atomic_store(word, value);
    syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
}

signal_set unstack__mask_signals(int how, signal_set signals) {
    signal_set before = 0;
    syscall(SYS_rt_sigprocmask, how, &signals, &before, sizeof before);
    return before;
}

signal_set unstack__pending_signals(void) {
    signal_set pending = 0;
    syscall(SYS_rt_sigpending, &pending, sizeof pending);
    return pending;
}

void unstack__discard_signal(int number) {
    const signal_set wanted = signal_bit(number);
    const long no_wait[2] = {0};
    while (syscall(SYS_rt_sigtimedwait, &wanted, NULL, no_wait, sizeof wanted) == number)
        continue;
}

signal_set unstack__context_mask(const void *ucontext) {
    signal_set signals;
    memcpy(&signals, (const char *)ucontext + offsetof(ucontext_t, uc_sigmask), sizeof signals);
    return signals;
}

void unstack__set_context_mask(void *ucontext, signal_set signals) {
    memcpy((char *)ucontext + offsetof(ucontext_t, uc_sigmask), &signals, sizeof signals);
}

bool unstack__call_handler(const struct sigaction *action, int number, siginfo_t *info, void *ucontext) {
    if (action->sa_handler == SIG_DFL || action->sa_handler == SIG_IGN)
        return false;
    if (action->sa_flags & SA_SIGINFO)
        action->sa_sigaction(number, info, ucontext);
    else
        action->sa_handler(number);
    return true;
}
