/* Usage: walks MODE [FILE...]. Each mode checks what it can itself, and prints a stack for the test to decode. */
#include <dlfcn.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>
#include <unstack/capture.h>

#define KEEP __attribute__((noinline))
#define CHECK(condition) ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(1)))

enum { CAPACITY = 200, APK_OFFSET = 0x40000 };

typedef int plugin_function(int (*)(void));

static char **files;
static volatile int sink;
static uintptr_t pcs[CAPACITY];
static struct unstack_stack stack = {.pcs = pcs, .capacity = CAPACITY};

static void print(const struct unstack_stack *captured) {
    static char text[65536];
    CHECK(unstack_format_stack(captured, false, text, sizeof text) < sizeof text);
    fputs(text, stdout);
}

KEEP static int capture(void) {
    unstack_capture_stack(&stack); /* @capture */
    return sink;
}

static void plain(void) {
    capture(); /* @plain */
    print(&stack);
}

static void no_descriptor(void) {
    CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, 0}) == 0);
    capture(); /* @no-descriptor */
    print(&stack);
}

static void edges(void) {
    char whole[8192], cut[40];
    uintptr_t few[3] = {0, 0, 7};
    errno = EDOM;
    size_t count = unstack_capture(pcs, CAPACITY), length = unstack_format(pcs, count, whole, sizeof whole);
    CHECK(errno == EDOM && count > 2 && length == strlen(whole));
    CHECK(unstack_capture(NULL, 0) == 0 && unstack_capture(few, 2) == 2 && few[1] == pcs[1] && few[2] == 7);
    CHECK(unstack_format(pcs, count, NULL, 0) == length && unstack_format(pcs, count, cut, sizeof cut) == length);
    CHECK(strlen(cut) == sizeof cut - 1 && strncmp(cut, whole, sizeof cut - 1) == 0);
    CHECK(unstack_format(pcs, 0, cut, sizeof cut) == 0 && !cut[0]);
    struct unstack_stack small = {.pcs = few, .capacity = 2};
    unstack_capture_stack(&small);
    CHECK(small.count == 2 && small.end == UNSTACK_END_FULL);
    unstack_format((uintptr_t[]){0, 0x10, UINTPTR_MAX}, 3, whole, sizeof whole);
    fputs(whole, stdout);
}

/* A signal's frame */

static void print_both_ways(int number, siginfo_t *info, void *context) {
    (void)number, (void)info;
    capture(); /* @handler */
    print(&stack);
    unstack_capture_context(context, &stack);
    print(&stack);
    exit(0);
}

KEEP static void fault_after_call(void) {
    static int *volatile nowhere;
    int *target = nowhere;
    sink = getpid();
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the fault is the point */
    *target = 1; /* @fault */
}

static void in_handler(void) {
    CHECK(unstack_crash_prepare_thread() == 0);
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = print_both_ways, .sa_flags = SA_SIGINFO | SA_ONSTACK}, NULL);
    fault_after_call(); /* @in-handler */
    sink++;
}

/* How much of a signal stack a first capture and its text take */

enum { PAINT = 0xa5 };
static unsigned char painted[1 << 16];

static void capture_cold(int number, siginfo_t *info, void *context) {
    static char text[8192];
    unsigned char *top = __builtin_frame_address(0), *lowest = painted;
    (void)number, (void)info, (void)context;
    capture();
    unstack_format_stack(&stack, true, text, sizeof text);
    while (*lowest == PAINT)
        lowest++;
    sink = (int)(top - lowest);
}

static void stack_use(void) {
    memset(painted, PAINT, sizeof painted);
    CHECK(sigaltstack(&(stack_t){.ss_sp = painted, .ss_size = sizeof painted}, NULL) == 0);
    sigaction(SIGUSR1, &(struct sigaction){.sa_sigaction = capture_cold, .sa_flags = SA_SIGINFO | SA_ONSTACK}, NULL);
    raise(SIGUSR1);
    printf("%d\n", sink);
}

/* Libraries that come and go */

static plugin_function *load(const char *path, void **library) {
    plugin_function *function;
    CHECK((*library = dlopen(path, RTLD_NOW)));
    *(void **)&function = dlsym(*library, "through_plugin");
    return function;
}

static void reload(void) {
    uintptr_t first[CAPACITY];
    size_t count = 0, same_address = 0;
    for (int round = 0; round < 40; round++) {
        void *library;
        load(files[round % 2], &library)(capture); /* @reload */
        if (count == 0)
            memcpy(first, pcs, (count = stack.count) * sizeof *pcs);
        CHECK(stack.count == count && pcs[count - 1] == first[count - 1] && pcs[3] == first[3]);
        same_address += round % 2 && pcs[1] == first[1];
        if (round == 39)
            print(&stack);
        dlclose(library);
    }
    printf("same address: %zu\n", same_address);
}

static atomic_bool is_done;

static void *load_and_unload(void *unused) {
    for (int round = 0; round < 300; round++) {
        void *library;
        uintptr_t own[CAPACITY];
        plugin_function *function = load(files[round % 2], &library);
        function(capture);
        memcpy(own, pcs, sizeof own);
        dlclose(library);
        unstack_format(own, 4, NULL, 0);
    }
    is_done = true;
    return unused;
}

/* Addresses of a library that another thread is unloading reach formatting and the tables' reader. */
static void race(void) {
    pthread_t thread;
    uintptr_t own[CAPACITY];
    size_t count = unstack_capture(own, CAPACITY);
    pthread_create(&thread, NULL, load_and_unload, NULL);
    while (!is_done) {
        CHECK(unstack_capture(own, CAPACITY) == count);
        unstack_format((uintptr_t[]){((volatile uintptr_t *)pcs)[1]}, 1, NULL, 0);
    }
    pthread_join(thread, NULL);
}

/* Maps a library that needs no relocation as Android's loader maps one from an APK. */
static void from_apk(void) {
    ElfW(Ehdr) elf;
    ElfW(Phdr) segment;
    int apk = open(files[0], O_RDONLY);
    char *base = mmap(NULL, 1 << 20, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(apk >= 0 && pread(apk, &elf, sizeof elf, APK_OFFSET) == sizeof elf);
    for (size_t i = 0; i < elf.e_phnum; i++) {
        CHECK(pread(apk, &segment, sizeof segment, (off_t)(APK_OFFSET + elf.e_phoff + i * sizeof segment)) > 0);
        size_t slack = segment.p_vaddr % (size_t)getpagesize();
        if (segment.p_type == PT_LOAD)
            CHECK(mmap(base + segment.p_vaddr - slack, segment.p_filesz + slack,
                       PROT_READ | (segment.p_flags & PF_X ? PROT_EXEC : 0), MAP_PRIVATE | MAP_FIXED, apk,
                       (off_t)(APK_OFFSET + segment.p_offset - slack)) != MAP_FAILED);
    }
    plugin_function *function;
    *(void **)&function = base + elf.e_entry;
    function(capture); /* @from-apk */
    print(&stack);
}

/* Other threads */

static atomic_int worker_tid;

KEEP static void *spin(void *blocks_signals) {
    sigset_t all;
    sigfillset(&all);
    if (blocks_signals)
        pthread_sigmask(SIG_BLOCK, &all, NULL);
    /* clang-format off */
    for (worker_tid = (int)syscall(SYS_gettid); !is_done;) sink++; /* @spin */
    /* clang-format on */
    pthread_sigmask(SIG_UNBLOCK, &all, NULL);
    return NULL;
}

static pthread_t start_spinning(void *blocks_signals) {
    pthread_t thread;
    worker_tid = is_done = 0;
    pthread_create(&thread, NULL, spin, blocks_signals);
    while (!worker_tid)
        usleep(1000);
    return thread;
}

static void *watch(void *unused) {
    uintptr_t own[CAPACITY];
    struct unstack_stack watched = {.pcs = own, .capacity = CAPACITY};
    for (int i = 0; i < 20; i++)
        CHECK(unstack_capture_thread(worker_tid, 20000, &watched) == 0 && watched.count > 0 &&
              watched.starts_interrupted);
    return unused;
}

static void other_thread(void) {
    pthread_t watcher, worker = start_spinning("blocks signals");
    CHECK(unstack_capture_thread(worker_tid, 50, &stack) == ETIMEDOUT && stack.count == 0);
    CHECK(stack.end == UNSTACK_END_UNREADABLE);
    is_done = true;
    pthread_join(worker, NULL);
    CHECK(unstack_capture_thread(worker_tid, 20000, &stack) == ESRCH);
    start_spinning(NULL);
    pthread_create(&watcher, NULL, watch, NULL);
    watch(NULL);
    pthread_join(watcher, NULL);
    CHECK(unstack_capture_thread(worker_tid, 20000, &stack) == 0);
    print(&stack);
    CHECK(unstack_capture_thread(getpid(), 0, &stack) == 0); /* @own-thread */
    print(&stack);
}

static void *wait_for_worker(void *unused) {
    unstack_capture_thread(worker_tid, 60000, &(struct unstack_stack){0});
    return unused;
}

/* A watchdog is waiting for a thread at the moment of the fork. */
static void forked(void) {
    pthread_t watcher;
    int status;
    start_spinning("blocks signals");
    pthread_create(&watcher, NULL, wait_for_worker, NULL);
    /* While its turn lasts, nobody else gets as far as to learn that there is no such thread. */
    while (unstack_capture_thread(INT32_MAX, 100, &stack) == ESRCH)
        usleep(1000);
    if (fork() == 0) {
        start_spinning(NULL);
        _exit(unstack_capture_thread(worker_tid, 20000, &stack));
    }
    CHECK(wait(&status) > 0 && status == 0);
}

/* Stacks that are not as they should be */

KEEP static void overwritten(void) {
    uintptr_t *volatile frame = __builtin_frame_address(0);
#ifdef __thumb__
    while (frame[1] != (uintptr_t)__builtin_return_address(0))
        frame++;
#endif
    uintptr_t saved[2] = {frame[0], frame[1]}, value = 0x12345678;
    for (int round = 0; round < 2000; round++) {
        value = value * 1103515245 + 12345;
        frame[0] = round % 3 ? value : (uintptr_t)frame + value % 64;
        frame[1] = round % 2 ? value : saved[1] + value % 4096;
        capture();
    }
    frame[1] = 0x10;
    capture(); /* @overwritten */
    memcpy(frame, saved, sizeof saved);
    print(&stack);
}

static void through_library(void) {
    void *library;
    load(files[0], &library)(capture); /* @through-library */
    print(&stack);
}

static void logs(void) {
    if (files[0])
        CHECK(dlopen(files[0], RTLD_NOW | RTLD_GLOBAL));
    unstack_log("Shop"); /* @log */
    sink++;
}

KEEP static void logs_from(int depth) { /* NOLINT(misc-no-recursion): a deep stack is the point */
    depth ? logs_from(depth - 1) : logs();
    sink++;
}

static void logs_deep(void) {
    logs_from(300);
}

void mangled(void) __asm__("_ZN4shop4Cart3addEi");
KEEP void mangled(void) {
    char text[8192];
    capture();
    CHECK(dlopen("libstdc++.so.6", RTLD_NOW | RTLD_GLOBAL));
    print(&stack);
    unstack_format_stack(&stack, true, text, sizeof text);
    fputs(text, stdout);
}

#ifdef __GLIBC__
static ucontext_t caller, fiber;

static void in_fiber(void) {
    sink += capture(); /* @fiber */
    print(&stack);
}

static void coroutine(void) {
    enum { FIBER_BYTES = 1 << 20 };
    capture();
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = malloc(FIBER_BYTES), .ss_size = FIBER_BYTES};
    fiber.uc_link = &caller;
    makecontext(&fiber, in_fiber, 0);
    swapcontext(&caller, &fiber);
}

/* On x86, thread-local variables lie just below the thread's descriptor, as any mapping might. */
static _Thread_local _Alignas(4096) char beside_descriptor[16][4096];

static void with_frame_pointer_in_hole(void) {
    uintptr_t *volatile frame = __builtin_frame_address(0);
    capture();
    CHECK(mprotect(beside_descriptor[15], 4096, PROT_NONE) == 0);
    frame[0] = (uintptr_t)beside_descriptor[15];
    capture();
    _exit(stack.end != UNSTACK_END_UNREADABLE);
}

static void calls_with_frame_pointer(void) {
    void (*volatile callee)(void) = with_frame_pointer_in_hole;
    callee();
    sink += __builtin_frame_address(0) != NULL;
}

static void hole_above_coroutine(void) {
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = beside_descriptor, .ss_size = 14 * sizeof *beside_descriptor};
    makecontext(&fiber, calls_with_frame_pointer, 0);
    swapcontext(&caller, &fiber);
}

void *__libc_malloc(size_t size);
static atomic_int hooked, depth;
static atomic_bool is_hooking;

void *malloc(size_t size) {
    uintptr_t own[CAPACITY];
    if (is_hooking) {
        CHECK(depth++ == 0);
        hooked += unstack_capture(own, CAPACITY) > 1;
        depth--;
    }
    return __libc_malloc(size);
}

static void *allocate(void *unused) {
    is_hooking = true;
    char *volatile copy = strdup(files[0]);
    free(copy);
    is_hooking = false;
    return unused;
}

/* A thread's first capture, with everything cold, is made from inside malloc(). */
static void malloc_hook(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, allocate, NULL);
    pthread_join(thread, NULL);
    allocate(NULL);
    CHECK(hooked == 2);
}
#endif

static const struct {
    const char *name;
    void (*run)(void);
} modes[] = {
    {"plain", plain},
    {"no-descriptor", no_descriptor},
    {"edges", edges},
    {"in-handler", in_handler},
    {"stack-use", stack_use},
    {"reload", reload},
    {"race", race},
    {"from-apk", from_apk},
    {"other-thread", other_thread},
    {"forked", forked},
    {"overwritten", overwritten},
    {"through-library", through_library},
    {"log", logs},
    {"log-deep", logs_deep},
    {"mangled", mangled},
#ifdef __GLIBC__
    {"coroutine", coroutine},
    {"hole-above-coroutine", hole_above_coroutine},
    {"malloc-hook", malloc_hook},
#endif
};

int main(int argc, char **argv) {
    files = argv + 2;
    for (size_t i = 0; argc > 1 && i < sizeof modes / sizeof *modes; i++) {
        if (strcmp(argv[1], modes[i].name) == 0) {
            modes[i].run(); /* @main */
            return 0;
        }
    }
    return 2;
}
