/* Versions 1 to 3: records of one size, between which a streaming trace puts names as it meets them. */
#include "profile/events.h"
#include "profile/tables.h"

enum { VERSION_1_RECORD = 9, VERSION_2_RECORD = 10, DUAL_RECORD = 14, MIN_HEADER = 16, VERSION_END = 6 };
enum { READ_AHEAD = 8192 }; /* the processor's own prefetching stops at the end of each page */
enum escape_kind { ESCAPE_METHOD = 1, ESCAPE_THREAD, ESCAPE_SUMMARY };

struct escape {
    uint8_t kind;
    uint16_t thread_id;
    struct slice text;
};

/* In a streaming trace, thread 0 marks a name or the summary. The cursor is past that mark. */
static struct escape read_escape(struct cursor *cursor) {
    struct escape escape = {.kind = cursor_u8(cursor)};
    if (escape.kind == ESCAPE_THREAD)
        escape.thread_id = cursor_u16(cursor);
    escape.text = cursor_bytes(cursor, escape.kind == ESCAPE_SUMMARY ? cursor_u32(cursor) : cursor_u16(cursor));
    return escape;
}

/* False at the end of what can be read. */
static bool take_escape(struct trace *trace, struct cursor *cursor) {
    size_t position = cursor_position(cursor);
    bool has_kind = cursor_left(cursor) > 0;
    struct escape escape = read_escape(cursor);
    if (has_kind && (escape.kind < ESCAPE_METHOD || escape.kind > ESCAPE_SUMMARY))
        trace->damage_at = position;
    if (trace->damage_at || !cursor_ok(cursor))
        return false;
    if (escape.kind == ESCAPE_METHOD)
        tables_read_method_line(trace, escape.text);
    else if (escape.kind == ESCAPE_THREAD)
        tables_name_thread(trace, escape.thread_id, escape.text);
    else
        tables_read_text(trace, escape.text);
    trace->lacks_summary = escape.kind != ESCAPE_SUMMARY;
    return trace->lacks_summary;
}

/* Android 6 and 7 write the summary to a file of its own. */
static bool read_second_file(struct trace *trace, struct unstack_error *error) {
    struct mapped_file second;
    struct slice path = arena_printf(&trace->arena, "%s.sec", trace->path);
    if (!file_exists(path.data))
        return true;
    if (!file_map(path.data, &second, error))
        return false;
    bool is_summary = slice_starts(second.bytes, "*version\n"), is_empty = !second.bytes.size;
    if (is_summary)
        tables_read_text(trace, arena_copy(&trace->arena, second.bytes));
    trace->lacks_summary = !is_summary;
    file_unmap(&second);
    return is_summary || is_empty ||
           fail(error, UNSTACK_DAMAGED,
                "%s is no summary, or was changed as text; copy it with `adb pull`, or remove it", path.data);
}

static bool open_stream(struct trace *trace, struct cursor cursor, struct unstack_error *error) {
    size_t whole;
    trace->lacks_summary = true;
    do
        whole = cursor_position(&cursor);
    while (cursor_u16(&cursor) ? cursor_skip(&cursor, trace->record_size - 2) : take_escape(trace, &cursor));
    if (trace->lacks_summary && whole == trace->bytes.size && !read_second_file(trace, error))
        return false;
    trace->is_cut |= trace->lacks_summary;
    trace->bytes = slice_first(trace->bytes, whole);
    return true;
}

static void open_buffer(struct trace *trace, struct cursor cursor) {
    size_t count = cursor_left(&cursor) / trace->record_size;
    trace->is_cut |= cursor_left(&cursor) % trace->record_size != 0 || count < trace->promised_events;
    trace->bytes = slice_first(trace->bytes, trace->events_at + count * trace->record_size);
}

bool records_open(struct trace *trace, struct cursor cursor, struct unstack_error *error) {
    size_t header_at = cursor_position(&cursor) - VERSION_END;
    size_t header_size = cursor_u16(&cursor);
    cursor_u64(&cursor); /* the start, which event times count from */
    if (trace->version == 3)
        trace->record_size = cursor_u16(&cursor);
    else
        trace->record_size = trace->version == 1 ? VERSION_1_RECORD : VERSION_2_RECORD;
    trace->events_at = header_at + header_size;
    struct cursor events = cursor_at(trace->bytes, trace->events_at);
    if (!cursor_check(&cursor, "the header", error) || !cursor_check(&events, "the header", error))
        return false;
    if (header_size < MIN_HEADER || trace->record_size < (trace->version == 1 ? VERSION_1_RECORD : VERSION_2_RECORD))
        return fail(error, UNSTACK_DAMAGED, "the header gives impossible sizes: %zu for itself and %zu for a record",
                    header_size, trace->record_size);
    if (!trace->is_streaming)
        open_buffer(trace, events);
    else if (!open_stream(trace, events, error))
        return false;

    bool is_dual =
        trace->record_size >= DUAL_RECORD && (slice_is(trace->clock_name, "dual") || !trace->clock_name.size);
    trace->has_clock[TRACE_CPU] = is_dual || slice_is(trace->clock_name, "thread-cpu");
    trace->has_clock[TRACE_WALL] = is_dual || !trace->has_clock[TRACE_CPU];
    trace->is_in_nanoseconds = false;
    return true;
}

/* `record` is past the thread's ID. */
ALWAYS_INLINE void read_record(struct cursor record, bool is_dual, struct trace_event *event) {
    uint32_t word = cursor_u32(&record);
    event->method_id = word & ~(uint32_t)ACTION_MASK;
    event->action = (enum trace_action)(word & ACTION_MASK);
    event->time[TRACE_CPU] = cursor_u32(&record);
    event->time[TRACE_WALL] = is_dual ? cursor_u32(&record) : event->time[TRACE_CPU];
}

/* The cursor is a copy, so that it stays in registers. */
ALWAYS_INLINE size_t read_records(struct event_reader *reader, struct trace_event *events, size_t capacity,
                                  size_t id_size, size_t record_size, bool is_dual) {
    const struct trace_thread *only = reader->only;
    const size_t last_position = event_reader_last_position(reader);
    const bool is_streaming = reader->trace->is_streaming;
    struct cursor cursor = reader->cursor;
    size_t count = 0;
    while (count < capacity && cursor_left(&cursor) >= record_size && cursor_position(&cursor) <= last_position) {
        struct trace_event *event = &events[count];
        if (cursor_left(&cursor) > READ_AHEAD)
            __builtin_prefetch(cursor.at + READ_AHEAD);
        event->position = cursor_position(&cursor);
        event->thread_id = (uint32_t)cursor_uint(&cursor, id_size);
        if (UNLIKELY(!event->thread_id && is_streaming)) {
            reader->cursor = cursor;
            read_escape(&reader->cursor);
            cursor = reader->cursor;
            continue;
        }
        read_record(cursor_split(&cursor, record_size - id_size), is_dual, event);
        count += !only || event->thread_id == only->event_id;
    }
    reader->cursor = cursor;
    return count;
}

size_t records_read(struct event_reader *reader, struct trace_event *events, size_t capacity) {
    const struct trace *trace = reader->trace;
    const bool is_dual = trace->has_clock[TRACE_WALL] && trace->has_clock[TRACE_CPU];
    /* With the sizes of today's traces as constants, the cursor's checks fold into one. */
    if (is_dual && trace->record_size == DUAL_RECORD)
        return read_records(reader, events, capacity, 2, DUAL_RECORD, true);
    if (trace->version == 1)
        return read_records(reader, events, capacity, 1, VERSION_1_RECORD, false);
    return read_records(reader, events, capacity, 2, trace->record_size, is_dual);
}
