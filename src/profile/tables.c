#include "profile/tables.h"

#include "base/bounds.h"
#include "base/scan.h"
#include "base/utf8.h"

#include <inttypes.h>

static uint32_t add_id(struct trace *trace, struct id_map *ids, uint64_t id, size_t number) {
    if (number <= UINT32_MAX && id_map_put(ids, id, (uint32_t)number))
        return (uint32_t)number;
    trace->arena.failed = true;
    return 0;
}

static uint32_t add_method(struct trace *trace, uint64_t id, struct trace_method method) {
    method.id = id;
    if (!ARENA_PUSH(&trace->arena, &trace->methods, method) ||
        !ARENA_PUSH(&trace->arena, &trace->by_serial, id_map_get(&trace->method_ids, trace->by_serial.count * 4)))
        return 0;
    uint32_t number = add_id(trace, &trace->method_ids, id, trace->methods.count);
    if (id % 4 == 0 && id / 4 < trace->by_serial.count)
        trace->by_serial.items[id / 4] = number;
    return number;
}

uint32_t tables_method(struct trace *trace, uint64_t id) {
    uint32_t number = id_map_get(&trace->method_ids, id);
    if (number)
        return number;
    struct slice name = arena_printf(&trace->arena, "(unnamed method 0x%" PRIx64 ")", id);
    return add_method(trace, id, (struct trace_method){.name = name});
}

/* Up to Android 14, a record holds 16 bits of the kernel's thread ID and the table holds all of it. */
uint32_t tables_thread(struct trace *trace, uint32_t id) {
    uint32_t event_id = trace->layout == LAYOUT_RECORDS ? id & UINT16_MAX : id;
    uint32_t number = id_map_get(&trace->thread_ids, event_id);
    if (number)
        return number;
    if (trace->threads.count == MAX_TRACE_THREADS) {
        trace->has_too_many_threads = true;
        return 0;
    }
    struct trace_thread thread = {.id = id, .event_id = event_id, .name = slice_of("(unnamed)")};
    return ARENA_PUSH(&trace->arena, &trace->threads, thread)
               ? add_id(trace, &trace->thread_ids, event_id, trace->threads.count)
               : 0;
}

/* Each line of a listing repeats a name. */
static struct slice cut_to_limit(struct trace *trace, struct slice text) {
    trace->has_cut_names |= text.size > MAX_LINE_BYTES;
    return utf8_first(text, MAX_LINE_BYTES);
}

void tables_name_thread(struct trace *trace, uint32_t id, struct slice name) {
    uint32_t number = tables_thread(trace, id);
    if (!number)
        return;
    trace->threads.items[number - 1].id = id;
    if (name.size)
        trace->threads.items[number - 1].name = cut_to_limit(trace, name);
}

/* Dalvik spells classes with slashes. */
static struct slice dotted_name(struct arena *arena, struct slice class_name, struct slice method) {
    char *name = arena_alloc(arena, class_name.size + 1 + method.size, 1);
    if (!name)
        return NO_SLICE;
    for (size_t i = 0; i < class_name.size; i++)
        name[i] = (char)(class_name.data[i] == '/' ? '.' : class_name.data[i]);
    name[class_name.size] = '.';
    memcpy(name + class_name.size + 1, method.data, method.size);
    return (struct slice){name, class_name.size + 1 + method.size};
}

void tables_name_method(struct trace *trace, uint64_t id, struct slice fields) {
    const struct slice line = cut_to_limit(trace, scan_line(&fields));
    fields = line;
    struct slice class_name = scan_field(&fields, '\t');
    struct slice name = scan_field(&fields, '\t');
    if (!class_name.size || !name.size || id_map_get(&trace->method_ids, id))
        return;
    struct trace_method method = {.signature = scan_field(&fields, '\t')};
    method.file = scan_field(&fields, '\t');

    /* The oldest lines are "class, source, line", where the first field holds the method's name too. */
    if (!method.file.size && method.signature.size && !slice_starts(method.signature, "(")) {
        method = (struct trace_method){.file = name};
        name = slice_contains(class_name, ".") ? slice_after_last(class_name, ".") : slice_of("?");
        class_name = slice_before_last(class_name, ".");
    }
    method.name = dotted_name(&trace->arena, class_name, name);
    method.class_size = class_name.size;
    method.fields = line;
    add_method(trace, id, method);
}

void tables_read_method_line(struct trace *trace, struct slice line) {
    uint64_t id;
    if (scan_hex(&line, &id) && scan_text(&line, "\t"))
        tables_name_method(trace, id, line);
}

static void read_thread_line(struct trace *trace, struct slice line) {
    uint64_t id;
    if (scan_decimal(&line, &id) && id <= UINT32_MAX && scan_text(&line, "\t"))
        tables_name_thread(trace, (uint32_t)id, line);
}

static void read_key(struct trace *trace, struct slice line) {
    uint64_t elapsed;
    if (scan_text(&line, "clock="))
        trace->clock_name = line;
    else if (scan_text(&line, "pid="))
        scan_decimal(&line, &trace->pid);
    else if (scan_text(&line, "num-method-calls="))
        scan_decimal(&line, &trace->promised_events);
    else if (scan_text(&line, "elapsed-time-usec="))
        trace->may_hide_wraps = scan_decimal(&line, &elapsed) && elapsed > UINT32_MAX;
    else if (slice_starts(line, "elapsed-time-nsec="))
        trace->is_in_nanoseconds = true;
    else if (slice_is(line, "data-file-overflow=true"))
        trace->has_overflowed = true;
    else if (slice_is(line, "is_streaming=true") && trace->layout != LAYOUT_RECORDS)
        trace->is_streaming = true; /* Android 17 no longer marks it in the version */
    else if (slice_is(line, "names=unverified"))
        trace->has_unverified_names = true;
    else if (slice_is(line, "sampled=false"))
        trace->has_every_call = true;
}

void tables_read_text(struct trace *trace, struct slice text) {
    void (*read_line)(struct trace *, struct slice) = read_key;
    while (text.size) {
        struct slice line = scan_line(&text);
        if (slice_is(line, "*threads"))
            read_line = read_thread_line;
        else if (slice_is(line, "*methods"))
            read_line = tables_read_method_line;
        else
            read_line(trace, line);
    }
}
