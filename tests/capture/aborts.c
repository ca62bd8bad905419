/*
 * Usage: aborts MODE FOLDER [MESSAGE]. Installs the crash handler and aborts with a message.
 * With -DBIONIC=VERSION or -DOHOS, it stands in for that C library's way of keeping the message.
 */
#undef NDEBUG
#include <assert.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>
#include <unstack/capture.h>

static sigjmp_buf before_abort;

#if defined(BIONIC) || defined(OHOS)
/* Pages on both sides merge with the message's into one mapping, as they do where mappings have no names. */
static char *keep(const char *message, size_t header) {
    size_t size = header + sizeof size + strlen(message) + 1, page = 4096;
    char *pages = mmap(NULL, size + 5 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memset(pages, 'x', 2 * page);
    memcpy(pages + 2 * page + header, &size, sizeof size);
    memcpy(pages + 2 * page + header + sizeof size, message, strlen(message) + 1);
    return pages + 2 * page;
}
#endif

#if defined(BIONIC)
void android_set_abort_message(const char *message);
void android_set_abort_message(const char *message) {
    static const uint64_t magic[] = {0xb18e40886ac388f0, 0xc6dfba755a1de0b5};
    size_t header = BIONIC >= 10 ? sizeof magic : 0;
    memcpy(keep(message, header), magic, header);
}

static void give_up(const char *message) {
    android_set_abort_message(message);
    abort();
}
#elif defined(OHOS)
static const char *fatal_message;

const char *get_fatal_message(void);
const char *get_fatal_message(void) {
    return fatal_message;
}

static void give_up(const char *message) {
    fatal_message = keep(message, 0);
    abort();
}
#else
static void give_up(const char *message) {
    __assert_fail(message, "cart.c", 21, "total");
}
#endif

static void jump_back(int number) {
    signal(number, SIG_DFL);
    siglongjmp(before_abort, 1);
}

int main(int argc, char **argv) {
    if (argc < 4)
        return 1;
    if (strcmp(argv[1], "survived") == 0)
        signal(SIGABRT, jump_back);
    if (unstack_crash_install(argv[2]) != 0)
        return 1;
    /* NOLINTNEXTLINE(*vfork,*unsafe-functions,cert-*): the child's message stays in its parent's memory */
    if (strcmp(argv[1], "vfork") == 0 ? vfork() == 0 : !sigsetjmp(before_abort, true))
        give_up(argv[3]); /* NOLINT(clang-analyzer-unix.Vfork) */
    wait(NULL);
    raise(SIGABRT);
    return 1;
}
