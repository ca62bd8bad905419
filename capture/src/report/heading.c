/* What a crash report says before its stacks. */
#include "report/abort_message.h"
#include "report/tombstone.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { REGISTERS_PER_LINE = 4, SECONDS_PER_DAY = 86400 };

/* Codes count from 1. */
static const struct signal_names {
    int number;
    const char *name, *codes[9];
} signals[] = {
    {SIGABRT, "SIGABRT", {0}},
    {SIGBUS, "SIGBUS", {"BUS_ADRALN", "BUS_ADRERR", "BUS_OBJERR", "BUS_MCEERR_AR", "BUS_MCEERR_AO"}},
    {SIGFPE,
     "SIGFPE",
     {"FPE_INTDIV", "FPE_INTOVF", "FPE_FLTDIV", "FPE_FLTOVF", "FPE_FLTUND", "FPE_FLTRES", "FPE_FLTINV", "FPE_FLTSUB"}},
    {SIGILL,
     "SIGILL",
     {"ILL_ILLOPC", "ILL_ILLOPN", "ILL_ILLADR", "ILL_ILLTRP", "ILL_PRVOPC", "ILL_PRVREG", "ILL_COPROC", "ILL_BADSTK"}},
    {SIGSEGV,
     "SIGSEGV",
     {"SEGV_MAPERR", "SEGV_ACCERR", "SEGV_BNDERR", "SEGV_PKUERR", "SEGV_ACCADI", "SEGV_ADIDERR", "SEGV_ADIPERR",
      "SEGV_MTEAERR", "SEGV_MTESERR"}},
    {SIGTRAP, "SIGTRAP", {"TRAP_BRKPT", "TRAP_TRACE", "TRAP_BRANCH", "TRAP_HWBKPT"}},
    {SIGSYS, "SIGSYS", {"SYS_SECCOMP"}},
    {SIGSTKFLT, "SIGSTKFLT", {0}},
};

static const struct signal_names *names_of(int number) {
    static const struct signal_names unknown = {0, "?", {0}};
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        if (signals[i].number == number)
            return &signals[i];
    return &unknown;
}

const char *unstack__signal_name(int number) {
    return names_of(number)->name;
}

static const char *code_name(const siginfo_t *info) {
    int code = info->si_code;
    const char *own =
        code > 0 && (size_t)code <= COUNT_OF(signals->codes) ? names_of(info->si_signo)->codes[code - 1] : NULL;
    if (own)
        return own;
    return code == SI_USER     ? "SI_USER"
           : code == SI_QUEUE  ? "SI_QUEUE"
           : code == SI_TKILL  ? "SI_TKILL"
           : code == SI_KERNEL ? "SI_KERNEL"
                               : "?";
}

static void put_signal(struct text *text, const siginfo_t *info) {
    unstack__put(text, "signal ");
    unstack__put_decimal(text, (unsigned)info->si_signo, 1);
    unstack__put(text, " (");
    unstack__put(text, unstack__signal_name(info->si_signo));
    unstack__put(text, info->si_code < 0 ? "), code -" : "), code ");
    unstack__put_decimal(text, (uint64_t)llabs(info->si_code), 1);
    unstack__put(text, " (");
    unstack__put(text, code_name(info));
    bool has_address = info->si_code > 0 && info->si_code != SI_KERNEL;
    unstack__put(text, has_address ? "), fault addr 0x" : "), fault addr --------");
    if (has_address)
        unstack__put_hex(text, (uintptr_t)info->si_addr, 2 * WORD);
    unstack__put(text, "\n");
}

static unsigned days_in(unsigned year, unsigned month) {
    static const uint8_t days[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    bool is_leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    return days[month] + (unsigned)(month == 1 && is_leap);
}

/* gmtime_r() takes a lock. */
static void put_timestamp(struct text *text) {
    struct timespec now = {0};
    clock_gettime(CLOCK_REALTIME, &now);
    uint32_t seconds = (uint32_t)now.tv_sec, day = seconds / SECONDS_PER_DAY, months = 1970 * 12;
    for (; day >= days_in(months / 12, months % 12); months++)
        day -= days_in(months / 12, months % 12);
    const uint32_t parts[] = {months / 12,         months % 12 + 1,   day + 1,
                              seconds / 3600 % 24, seconds / 60 % 60, seconds % 60};
    static const char *const marks[] = {"Timestamp: ", "-", "-", " ", ":", ":"};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        unstack__put(text, marks[i]);
        unstack__put_decimal(text, parts[i], 2);
    }
    unstack__put(text, "+0000\n");
}

static void put_registers(struct text *text, const void *ucontext) {
    struct unwind_registers registers;
    unstack__registers_of_context(ucontext, &registers);
    for (unsigned reg = 0; reg < REG_COUNT; reg++) {
        const char *name = unstack__register_name(reg);
        unstack__put(text, reg % REGISTERS_PER_LINE ? "  " : "    ");
        unstack__put(text, name);
        unstack__put(text, name[2] ? " " : "  ");
        unstack__put_hex(text, registers.r[reg], 2 * WORD);
        if ((reg + 1) % REGISTERS_PER_LINE == 0 || reg + 1 == REG_COUNT)
            unstack__put(text, "\n");
    }
}

void unstack__read_first_line(const char *path, char *out, size_t size) {
    int descriptor = unstack__open(path, O_RDONLY);
    long length = descriptor < 0 ? 0 : unstack__read(descriptor, out, size - 1);
    out[length < 0 ? 0 : length] = '\0';
    out[strcspn(out, "\n")] = '\0';
    if (descriptor >= 0)
        unstack__close(descriptor);
}

void unstack__put_thread_line(struct text *text, const struct crash *crash, int tid) {
    char path[48], name[32];
    struct text path_text = {path, sizeof path, 0, NULL};
    unstack__put(&path_text, "/proc/self/task/");
    unstack__put_decimal(&path_text, (unsigned)tid, 1);
    unstack__put(&path_text, "/comm");
    unstack__finish(&path_text);
    unstack__read_first_line(path, name, sizeof name);
    unstack__put(text, "pid: ");
    unstack__put_decimal(text, (unsigned)unstack__own_pid(), 1);
    unstack__put(text, ", tid: ");
    unstack__put_decimal(text, (unsigned)tid, 1);
    unstack__put(text, ", name: ");
    unstack__put_name(text, name);
    unstack__put(text, "  >>> ");
    unstack__put_name(text, crash->command);
    unstack__put(text, " <<<\n");
}

void unstack__put_heading(struct text *text, const struct crash *crash) {
    unstack__put(text, "*** *** *** *** *** *** *** *** *** *** *** *** *** *** *** ***\n"
                       "Tombstone maker: 'unstack'\nABI: '" ABI_NAME "'\n");
    put_timestamp(text);
    unstack__put_thread_line(text, crash, unstack__own_tid());
    put_signal(text, crash->info);
    unstack__put_abort_message(text, crash->info->si_signo);
    put_registers(text, crash->ucontext);
}
