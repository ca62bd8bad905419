/* The stacks and modules of a crash report. What matters most comes first, in case the process is killed meanwhile. */
#include "report/tombstone.h"

#include "process/cached_walk.h"
#include "process/early_modules.h"
#include "process/row_cache.h"

enum { ALL_THREADS_MS = 3000 };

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
    writer->has_more_modules = writer->module_count == MAX_MODULES;
    if (!writer->has_more_modules)
        writer->crash->buffers->modules[writer->module_count++] = *module;
    return !writer->has_more_modules;
}

static void find_module(struct module_finder *finder, uintptr_t address, struct module *module) {
    const struct writer *writer = (const struct writer *)finder;
    const struct module *modules = writer->crash->buffers->modules;
    size_t low = 0;
    if (writer->module_count == 0 || (writer->has_more_modules && address >= modules[MAX_MODULES - 1].end)) {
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

static void find_row(struct unwinder *unwinder, struct unwind_place place, struct unwind_row *row) {
    struct module module;
    find_module(&((struct fresh_unwinder *)unwinder)->writer->finder, plain_pc(place.pc) - !place.is_interrupted,
                &module);
    unstack__row_in_module(unwinder->memory, &module, place, row);
}

static struct unstack_stack walk(struct writer *writer, const void *ucontext) {
    struct fresh_unwinder fresh = {.unwinder = {&fresh.memory.memory, find_row}, .writer = writer};
    struct unstack_stack stack = {.pcs = writer->crash->buffers->pcs, .capacity = MAX_FRAMES};
    struct unwind_registers registers;
    unstack__memory_init(&fresh.memory, 0, 0);
    unstack__registers_of_context(ucontext, &registers);
    unstack__walk(&fresh.unwinder, &registers, true, &stack);
    return stack;
}

static void put_stack(struct frame_printer printer, const struct unstack_stack *stack) {
    unstack__put(printer.text, "\nbacktrace:\n");
    unstack__put_frames(printer, stack);
    unstack__put_end(printer.text, stack);
}

static void put_backtrace(struct writer *writer, const void *ucontext) {
    struct unstack_stack stack = walk(writer, ucontext);
    put_stack((struct frame_printer){writer->text, &writer->finder, NULL, false}, &stack);
}

static const struct concurrent_crash *crash_of(const struct crash *crash, int tid) {
    for (size_t i = 0; i < MAX_CONCURRENT_CRASHES; i++)
        if (atomic_load(&crash->others[i].tid) == tid)
            return &crash->others[i];
    return NULL;
}

static bool is_in_crash_handler(const void *crash, int tid) {
    return crash_of(crash, tid);
}

static void put_thread(struct writer *writer, const struct stopped_thread *thread, uint64_t deadline_ms) {
    const struct concurrent_crash *other = crash_of(writer->crash, thread->tid);
    const void *ucontext = other ? other->ucontext : atomic_load(&thread->ucontext);
    unstack__put(writer->text, "\n--- --- --- --- --- --- --- --- --- --- --- --- --- --- --- ---\n");
    unstack__put_thread_line(writer->text, writer->crash, thread->tid);
    if (other && other->signal) {
        unstack__put(writer->text, "This thread crashed too, with ");
        unstack__put(writer->text, unstack__signal_name(other->signal));
        unstack__put(writer->text, ".\n");
    }
    if (!ucontext)
        unstack__put(writer->text, "(no stack: the thread has ended, or blocks signals)\n");
    else if (unstack__now_ms() >= deadline_ms)
        unstack__put(writer->text, "(no stack: out of time)\n");
    else
        put_backtrace(writer, ucontext);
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
    for (const struct module *module = writer->crash->buffers->modules;
         module < writer->crash->buffers->modules + writer->module_count; module++) {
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
        put_limit(text, MAX_MODULES, " modules");
}

void unstack__put_tombstone(struct text *text, const struct crash *crash) {
    struct writer writer = {{find_module}, text, crash, 0, false};
    struct module module;
    struct all_threads *threads = &crash->buffers->threads;
    unstack__put_heading(text, crash);
    unstack__each_module(&module, keep_module, &writer);
    put_backtrace(&writer, crash->ucontext);
    put_modules(&writer);
    uint64_t deadline_ms = unstack__now_ms() + ALL_THREADS_MS;
    unstack__stop_all_threads(threads, is_in_crash_handler, crash);
    for (size_t i = 0; i < threads->count; i++)
        put_thread(&writer, &threads->list[i], deadline_ms);
    if (threads->has_more)
        put_limit(text, MAX_THREADS, " other threads");
}

void unstack__put_brief_tombstone(struct text *text, const struct crash *crash) {
    struct unstack_stack stack = {.pcs = crash->buffers->pcs, .capacity = MAX_FRAMES};
    unstack__put_heading(text, crash);
    unstack__walk_context(crash->ucontext, false, &stack);
    put_stack((struct frame_printer){text, unstack__cache_finder(), NULL, true}, &stack);
    unstack__put(text, "\n(a brief report: the process ended in an earlier handler, which had survived this signal "
                       "before)\n");
}
