/* Adds threads, registers, memory and the other parts of the process to a report, each within its limit. */
#include "input/report_builder.h"

enum { MIN_MEMORY_ROOM = 256 }; /* what a tombstone prints near one register */

static bool has_room(struct report_builder *builder, enum process_part part, size_t bytes) {
    static const char *const names[PROCESS_PART_COUNT] = {
        [PROCESS_THREADS] = "threads", [PROCESS_REGISTERS] = "registers",      [PROCESS_MEMORY] = "memory dumps",
        [PROCESS_LOCKS] = "locks",     [PROCESS_MAPPINGS] = "memory mappings", [PROCESS_DESCRIPTORS] = "open files",
        [PROCESS_LOG] = "log lines",
    };
    size_t *used = &builder->part_bytes[part];
    if (*used > MAX_PROCESS_PART_BYTES)
        return false;
    *used += bytes;
    if (*used <= MAX_PROCESS_PART_BYTES)
        return true;
    report_remark(&builder->report,
                  arena_printf(&builder->report.arena, "only the first %d MiB of a report's %s are read",
                               MAX_PROCESS_PART_BYTES >> 20, names[part]));
    return false;
}

struct thread *builder_add_thread(struct report_builder *builder, uint64_t id, struct slice name) {
    struct report *report = &builder->report;
    if (!has_room(builder, PROCESS_THREADS, sizeof(struct thread) + name.size))
        return NULL;
    struct thread *thread = ARENA_NEW(&report->arena, struct thread, 1);
    if (!thread || !ARENA_PUSH(&report->arena, &report->process.threads, thread))
        return NULL;
    thread->id = id;
    thread->name = builder_keep(builder, name);
    return thread;
}

void builder_add_register(struct report_builder *builder, struct thread *thread, struct slice name, uint64_t value) {
    struct arena *arena = &builder->report.arena;
    if (thread && has_room(builder, PROCESS_REGISTERS, sizeof(struct cpu_register) + name.size))
        ARENA_PUSH(arena, &thread->registers, (struct cpu_register){arena_copy(arena, name), value});
}

void builder_add_lock(struct report_builder *builder, struct thread *thread, struct thread_lock lock) {
    if (!thread || !has_room(builder, PROCESS_LOCKS, sizeof lock + lock.class_name.size))
        return;
    lock.class_name = builder_keep(builder, lock.class_name);
    ARENA_PUSH(&builder->report.arena, &thread->locks, lock);
}

/* Appends to a range's bytes. They move to twice the room when they outgrow theirs, so a long dump takes linear time.
 */
static void extend_range(struct report_builder *builder, struct memory_range *range, struct slice bytes) {
    size_t size = range->bytes.size;
    bool is_latest = size && range->bytes.data + size == builder->memory_end;
    if (!is_latest || bytes.size > (size_t)(builder->memory_limit - builder->memory_end)) {
        size_t room = 2 * size + (bytes.size > MIN_MEMORY_ROOM ? bytes.size : MIN_MEMORY_ROOM);
        char *moved = has_room(builder, PROCESS_MEMORY, room) ? arena_alloc(&builder->report.arena, room, 1) : NULL;
        if (!moved)
            return;
        range->bytes.data = size ? memcpy(moved, range->bytes.data, size) : moved;
        builder->memory_end = moved + size;
        builder->memory_limit = moved + room;
    }
    memcpy(builder->memory_end, bytes.data, bytes.size);
    builder->memory_end += bytes.size;
    range->bytes.size += bytes.size;
}

void builder_add_memory(struct report_builder *builder, struct thread *thread, struct memory_range range) {
    if (!thread || !range.bytes.size || range.bytes.size > UINT64_MAX - range.address)
        return;
    if (thread->memory.count) {
        struct memory_range *last = &thread->memory.items[thread->memory.count - 1];
        if (last->address + last->bytes.size == range.address && slice_equal(last->label, range.label)) {
            extend_range(builder, last, range.bytes);
            return;
        }
    }
    if (!has_room(builder, PROCESS_MEMORY, sizeof range + range.label.size))
        return;
    struct memory_range kept = {.address = range.address, .label = builder_keep(builder, range.label)};
    extend_range(builder, &kept, range.bytes);
    if (kept.bytes.size)
        ARENA_PUSH(&builder->report.arena, &thread->memory, kept);
}

void builder_add_mapping(struct report_builder *builder, struct memory_mapping mapping) {
    struct report *report = &builder->report;
    bool is_needed = mapping.file.id.hex.size || (mapping.permissions & MAPPING_EXECUTE && mapping.file.path.size);
    if (mapping.start >= mapping.end ||
        !(is_needed || has_room(builder, PROCESS_MAPPINGS, sizeof mapping + mapping.file.path.size)))
        return;
    mapping.file = device_file_copy(&report->arena, mapping.file);
    ARENA_PUSH(&report->arena, &report->process.mappings, mapping);
}

void builder_add_listed_file(struct report_builder *builder, struct device_file file) {
    file = device_file_copy(&builder->report.arena, file);
    ARENA_PUSH(&builder->report.arena, &builder->listed_files, file);
}

void builder_add_descriptor(struct report_builder *builder, struct open_descriptor descriptor) {
    if (!has_room(builder, PROCESS_DESCRIPTORS, sizeof descriptor + descriptor.path.size + descriptor.owner.size))
        return;
    descriptor.path = builder_keep(builder, descriptor.path);
    descriptor.owner = builder_keep(builder, descriptor.owner);
    ARENA_PUSH(&builder->report.arena, &builder->report.process.descriptors, descriptor);
}

void builder_add_log_entry(struct report_builder *builder, struct log_entry entry) {
    size_t text_bytes = entry.buffer.size + entry.time.size + entry.tag.size + entry.message.size;
    if (!has_room(builder, PROCESS_LOG, sizeof entry + text_bytes))
        return;
    entry.buffer = builder_keep(builder, entry.buffer);
    entry.time = builder_keep(builder, entry.time);
    entry.tag = builder_keep(builder, entry.tag);
    entry.message = arena_copy(&builder->report.arena, entry.message);
    ARENA_PUSH(&builder->report.arena, &builder->report.process.log, entry);
}
