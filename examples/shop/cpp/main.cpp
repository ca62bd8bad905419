// Checks out the items named on the command line, and prints a raw stack if that crashes.
#include <csignal>
#include <cstdio>
#include <dlfcn.h>
#include <execinfo.h>
#include <unistd.h>

extern "C" long shop_checkout(const char *const *items, int count);

static void print_frame(int index, const char *pc) {
    Dl_info place = {};
    dladdr(pc, &place);
    dprintf(STDERR_FILENO, "    #%02d pc %016tx  %s", index, pc - (const char *)place.dli_fbase, place.dli_fname);
    if (place.dli_sname)
        dprintf(STDERR_FILENO, " (%s+%td)", place.dli_sname, pc - (const char *)place.dli_saddr);
    dprintf(STDERR_FILENO, "\n");
}

static void print_crash(int number, siginfo_t *info, void *) {
    const int handler_frames = 2;
    void *frames[32];
    int count = backtrace(frames, 32);
    dprintf(STDERR_FILENO, "signal %d (SIGSEGV), fault addr 0x%lx\nbacktrace:\n", number, (unsigned long)info->si_addr);
    for (int i = handler_frames; i < count; i++)
        print_frame(i - handler_frames, (const char *)frames[i] - (i > handler_frames));
    _exit(128 + number);
}

int main(int argc, char **argv) {
    struct sigaction action = {};
    action.sa_sigaction = print_crash;
    action.sa_flags = SA_SIGINFO;
    sigaction(SIGSEGV, &action, nullptr);
    std::printf("%ld cents\n", shop_checkout(argv + 1, argc - 1));
}
