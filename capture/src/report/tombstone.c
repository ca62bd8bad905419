/* The stacks and modules of a crash report. What matters most comes first, in case the process is killed meanwhile. */
#include "report/tombstone.h"

#include "process/early_modules.h"
#include "process/row_cache.h"
#include "process/threads.h"

#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { ONE_THREAD_MS = 250, ALL_THREADS_MS = 3000, MOST_THREADS = 1024 };

struct writer {
    struct module_finder finder;
    struct text *text;
    const struct crash *crash;
    size_t module_count;
    bool has_more_modules;
};

struct fresh_unwinder {
    struct unwinder unwinder;
    struct process_memory memory;
    struct writer *writer;
};

static bool keep_module(void *context, const struct module *module) {
    struct writer *writer = context;
    writer->has_more_modules = writer->module_count == MOST_MODULES;
    if (!writer->has_more_modules)
        writer->crash->room->modules[writer->module_count++] = *module;
    return !writer->has_more_modules;
}

static void find_module(struct module_finder *finder, uintptr_t address, struct module *module) {
    const struct writer *writer = (const struct writer *)finder;
    const struct module *modules = writer->crash->room->modules;
    size_t low = 0;
    if (writer->module_count == 0 || (writer->has_more_modules && address >= modules[MOST_MODULES - 1].end)) {
        unstack__find_early(address, module);
        return;
    }
    for (size_t high = writer->module_count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (modules[middle].end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    *module = low < writer->module_count && modules[low].start <= address ? modules[low] : (struct module){0};
}

static void find_row(struct unwinder *unwinder, struct frame_place place, struct row *row) {
    struct module module;
    find_module(&((struct fresh_unwinder *)unwinder)->writer->finder, plain_pc(place.pc) - !place.is_interrupted,
                &module);
    unstack__row_in_module(unwinder->memory, &module, place, row);
}

static struct unstack_stack walk(struct writer *writer, const void *ucontext) {
    struct fresh_unwinder fresh = {.unwinder = {&fresh.memory.memory, find_row}, .writer = writer};
    struct unstack_stack stack = {.pcs = writer->crash->room->pcs, .capacity = MOST_FRAMES};
    struct registers registers;
    unstack__memory_init(&fresh.memory, 0, 0);
    unstack__registers_of_context(ucontext, &registers);
    unstack__walk(&fresh.unwinder, &registers, true, &stack);
    return stack;
}

static void put_backtrace(struct writer *writer, const void *ucontext) {
    struct unstack_stack stack = walk(writer, ucontext);
    unstack__put(writer->text, "\nbacktrace:\n");
    unstack__put_frames((struct frame_printer){writer->text, &writer->finder, NULL}, &stack);
    unstack__put_end(writer->text, &stack);
}

static bool put_if_crashed(struct writer *writer, int tid) {
    for (const struct fellow_crash *fellow = writer->crash->fellows;
         fellow < writer->crash->fellows + MOST_FELLOW_CRASHES; fellow++) {
        if (atomic_load(&fellow->tid) != tid)
            continue;
        unstack__put(writer->text, "This thread crashed too, with ");
        unstack__put(writer->text, unstack__signal_name(fellow->signal));
        unstack__put(writer->text, ".\n");
        put_backtrace(writer, fellow->ucontext);
        return true;
    }
    return false;
}

static void put_thread(struct writer *writer, int tid, uint64_t deadline_ms) {
    const void *ucontext;
    uint64_t now = unstack__now_ms();
    unstack__put(writer->text, "\n--- --- --- --- --- --- --- --- --- --- --- --- --- --- --- ---\n");
    unstack__put_thread_line(writer->text, writer->crash, tid);
    if (put_if_crashed(writer, tid))
        return;
    if (now < deadline_ms && unstack__hold_thread(HOLD_FOR_CRASH, tid, now + ONE_THREAD_MS, &ucontext) == 0) {
        put_backtrace(writer, ucontext);
        unstack__release_thread(HOLD_FOR_CRASH);
    } else if (!put_if_crashed(writer, tid)) {
        unstack__put(writer->text, now < deadline_ms ? "(no stack: the thread has ended, or blocks signals)\n"
                                                     : "(no stack: out of time)\n");
    }
}

/* opendir() allocates. Lists one more than a report takes, if there is one. */
static size_t list_threads(int *tids) {
    enum { RECORD_SIZE_AT = 16, NAME_AT = 19 };
    _Alignas(8) char records[1024];
    size_t count = 0;
    int folder = unstack__open("/proc/self/task", O_RDONLY | O_DIRECTORY);
    for (long size; folder >= 0 && (size = syscall(SYS_getdents64, folder, records, sizeof records)) > 0;) {
        for (uint16_t at = 0, record_size; at < size && count <= MOST_THREADS; at += record_size) {
            memcpy(&record_size, records + at + RECORD_SIZE_AT, sizeof record_size);
            tids[count] = 0;
            for (const char *digit = records + at + NAME_AT; *digit >= '0' && *digit <= '9'; digit++)
                tids[count] = tids[count] * 10 + (*digit - '0');
            count += tids[count] && tids[count] != unstack__own_tid();
        }
    }
    if (folder >= 0)
        unstack__close(folder);
    return count;
}

static void put_limit(struct text *text, unsigned limit, const char *things) {
    unstack__put(text, "\n(the rest are left out: a report has a limit of ");
    unstack__put_decimal(text, limit, 1);
    unstack__put(text, things);
    unstack__put(text, ")\n");
}

static void put_modules(const struct writer *writer) {
    struct text *text = writer->text;
    unstack__put(text, writer->module_count ? "\nmemory map (code only):\n"
                                            : "\n(no modules: /proc/self/maps cannot be read)\n");
    for (const struct module *module = writer->crash->room->modules;
         module < writer->crash->room->modules + writer->module_count; module++) {
        unstack__put(text, "    ");
        unstack__put_hex(text, module->start, 2 * WORD);
        unstack__put(text, "-");
        unstack__put_hex(text, module->end - 1, 2 * WORD);
        unstack__put(text, " r-x  ");
        unstack__put_hex(text, module->offset, 8);
        unstack__put(text, "  ");
        unstack__put_hex(text, module->end - module->start, 8);
        unstack__put(text, "  ");
        unstack__put_name(text, module->path);
        unstack__put_build_id(text, module);
        unstack__put(text, "\n");
    }
    if (writer->has_more_modules)
        put_limit(text, MOST_MODULES, " modules");
}

void unstack__put_tombstone(struct text *text, const struct crash *crash) {
    struct writer writer = {{find_module}, text, crash, 0, false};
    struct module module;
    int tids[MOST_THREADS + 1];
    unstack__put_heading(text, crash);
    unstack__each_module(&module, keep_module, &writer);
    put_backtrace(&writer, crash->ucontext);
    put_modules(&writer);
    uint64_t deadline_ms = unstack__now_ms() + ALL_THREADS_MS;
    size_t count = list_threads(tids);
    for (size_t i = 0; i < count && i < MOST_THREADS; i++)
        put_thread(&writer, tids[i], deadline_ms);
    if (count > MOST_THREADS)
        put_limit(text, MOST_THREADS, " other threads");
}
