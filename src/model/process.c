#include "model/process.h"

const struct cpu_register *thread_register(const struct thread *thread, const char *name) {
    for (size_t i = 0; thread && i < thread->registers.count; i++)
        if (slice_is(thread->registers.items[i].name, name))
            return &thread->registers.items[i];
    return NULL;
}

const struct memory_mapping *process_mapping_at(const struct process *process, uint64_t address) {
    const struct memory_mapping *mappings = process->mappings.items;
    size_t low = 0, high = process->mappings.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (mappings[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low && address < mappings[low - 1].end ? &mappings[low - 1] : NULL;
}

const char *event_kind_name(enum event_kind kind) {
    static const char *const names[] = {
        [EVENT_UNKNOWN] = "",  [EVENT_CRASH] = "crash",
        [EVENT_HANG] = "hang", [EVENT_LOGGED_EXCEPTION] = "logged-exception",
        [EVENT_DUMP] = "dump",
    };
    return names[kind];
}
