/* Versions 4 and 5: packets of names, and of one thread's events as LEB128 differences. */
#include "profile/events.h"
#include "profile/tables.h"

enum packet_kind { PACKET_THREAD, PACKET_METHOD, PACKET_EVENTS, PACKET_SUMMARY };
enum { DUAL_VERSION = 5, NS_PER_SECOND = 1000000000, LEB_CONTINUES = 0x80 };
enum { FREQUENCY_OF_CPU_CLOCK = 1 }; /* in the header, it marks times as a thread's CPU nanoseconds */

struct name_packet {
    uint64_t id;
    struct slice text;
};

static struct name_packet read_name(struct cursor *cursor, uint8_t kind) {
    static const uint8_t id_sizes[] = {[PACKET_THREAD] = 4, [PACKET_METHOD] = 8, [PACKET_SUMMARY] = 0};
    struct name_packet name = {.id = cursor_uint(cursor, id_sizes[kind & PACKET_SUMMARY])};
    name.text = cursor_bytes(cursor, cursor_u16(cursor));
    return name;
}

static size_t count_numbers(struct cursor body) {
    size_t count = 0;
    while (cursor_left(&body))
        count += cursor_u8(&body) < LEB_CONTINUES;
    return count;
}

static size_t numbers_per_event(const struct trace *trace) {
    return trace->version == DUAL_VERSION ? 3 : 2;
}

/* Replaces `packet`, the one before, with the next. False if its size and its count disagree. */
static bool read_packet(const struct trace *trace, struct cursor *cursor, struct packet *packet) {
    struct packet next = {.position = cursor_position(cursor) - 1};
    next.thread_id = cursor_u32(cursor);
    if (trace->layout == LAYOUT_FIRST_IN_HEADER) {
        next.word = cursor_u64(cursor);
        next.cpu_time = trace->version == DUAL_VERSION ? cursor_u32(cursor) : 0;
        next.main_time = cursor_u32(cursor);
    }
    next.count = (uint32_t)cursor_uint(cursor, trace->layout == LAYOUT_FIRST_IN_HEADER ? 2 : 3);
    next.body = cursor_split(cursor, cursor_uint(cursor, trace->layout == LAYOUT_FIRST_IN_HEADER ? 2 : 4));
    size_t numbers = count_numbers(next.body);
    bool fits = trace->layout == LAYOUT_TICKS || numbers == next.count * numbers_per_event(trace);

    /* A large batch is split, with its count and its differences running on. */
    if (!fits && trace->layout == LAYOUT_DELTAS && next.thread_id == packet->thread_id &&
        numbers == (next.count - packet->count) * numbers_per_event(trace)) {
        packet->count = next.count;
        packet->body = next.body;
        return true;
    }
    *packet = next;
    return fits;
}

static void take_name(struct trace *trace, uint8_t kind, struct name_packet name) {
    if (kind == PACKET_THREAD)
        tables_name_thread(trace, (uint32_t)name.id, name.text);
    else if (kind == PACKET_METHOD)
        tables_name_method(trace, name.id, name.text);
    else
        tables_read_text(trace, name.text);
}

struct packets_extent {
    size_t whole; /* the end of the last packet that is good */
    bool has_summary, is_damaged;
};

static struct packets_extent walk(struct trace *trace, bool takes_names) {
    struct cursor cursor = cursor_at(trace->bytes, trace->events_at);
    struct packets_extent reach = {.whole = trace->events_at};
    struct packet packet = {0};
    while (cursor_left(&cursor) && !reach.has_summary) {
        uint8_t kind = cursor_u8(&cursor);
        struct name_packet name = {0};
        if (kind == PACKET_EVENTS)
            reach.is_damaged = !read_packet(trace, &cursor, &packet) && cursor_ok(&cursor);
        else if (kind > PACKET_SUMMARY)
            reach.is_damaged = true;
        else
            name = read_name(&cursor, kind);
        if (reach.is_damaged || !cursor_ok(&cursor))
            break;
        if (takes_names && kind != PACKET_EVENTS)
            take_name(trace, kind, name);
        reach.whole = cursor_position(&cursor);
        reach.has_summary = kind == PACKET_SUMMARY;
    }
    return reach;
}

/* Nothing marks the two older layouts, so the one that reads further is taken. */
static void choose_layout(struct trace *trace) {
    trace->layout = LAYOUT_TICKS;
    if (trace->ticks_per_second)
        return;
    trace->layout = LAYOUT_FIRST_IN_HEADER;
    size_t rival = walk(trace, false).whole;
    trace->layout = LAYOUT_DELTAS;
    if (walk(trace, false).whole < rival)
        trace->layout = LAYOUT_FIRST_IN_HEADER;
}

/* Microseconds are kept in 32 bits, and no phone has been up for three years of them. */
static bool shows_nanoseconds(const struct trace *trace, uint64_t start) {
    const uint64_t three_years_us = UINT64_C(100000000000000);
    struct event_reader reader = {.trace = trace, .cursor = cursor_at(trace->bytes, trace->events_at)};
    struct trace_event event;
    if (start > three_years_us)
        return true;
    while (packets_read(&reader, &event, 1))
        if (event.time[TRACE_WALL] > UINT32_MAX)
            return true;
    return false;
}

bool packets_open(struct trace *trace, struct cursor cursor, struct unstack_error *error) {
    uint64_t start = cursor_u64(&cursor); /* which event times count from */
    trace->first_tick = cursor_u64(&cursor);
    trace->ticks_per_second = cursor_u64(&cursor);
    cursor_u16(&cursor);
    if (!cursor_check(&cursor, "the header", error))
        return false;
    trace->events_at = cursor_position(&cursor);
    choose_layout(trace);

    struct packets_extent reach = walk(trace, true);
    trace->lacks_summary = !reach.has_summary;
    trace->is_cut |= !reach.has_summary;
    trace->damage_at = reach.is_damaged ? reach.whole : 0;
    trace->bytes = slice_first(trace->bytes, reach.whole);
    trace->is_in_nanoseconds |=
        trace->layout == LAYOUT_TICKS ||
        (trace->lacks_summary && trace->layout == LAYOUT_DELTAS && shows_nanoseconds(trace, start));
    trace->has_clock[TRACE_CPU] = trace->version == DUAL_VERSION || slice_is(trace->clock_name, "thread-cpu") ||
                                  trace->ticks_per_second == FREQUENCY_OF_CPU_CLOCK;
    trace->has_clock[TRACE_WALL] = trace->version == DUAL_VERSION || !trace->has_clock[TRACE_CPU];
    return true;
}

/* Divides first, because the product would overflow within seconds. */
static uint64_t ticks_to_ns(const struct trace *trace, uint64_t ticks) {
    if (!trace->has_clock[TRACE_WALL])
        return ticks;
    ticks = ticks > trace->first_tick ? ticks - trace->first_tick : 0;
    return ticks / trace->ticks_per_second * NS_PER_SECOND +
           ticks % trace->ticks_per_second * NS_PER_SECOND / trace->ticks_per_second;
}

static struct trace_event current_event(const struct trace *trace, const struct packet *packet) {
    struct trace_event event = {.position = packet->position, .thread_id = packet->thread_id};
    if (trace->layout == LAYOUT_TICKS) {
        event.action = (enum trace_action)(packet->main_time & ACTION_MASK);
        event.method_id = event.action == ACTION_ENTER ? packet->word : METHOD_ON_TOP;
        event.time[TRACE_WALL] = ticks_to_ns(trace, packet->main_time >> 2);
    } else {
        event.action = (enum trace_action)(packet->word & ACTION_MASK);
        event.method_id = packet->word & ~(uint64_t)ACTION_MASK;
        event.time[TRACE_WALL] = packet->main_time;
    }
    event.time[TRACE_CPU] = trace->version == DUAL_VERSION ? packet->cpu_time : event.time[TRACE_WALL];
    return event;
}

static bool advance(const struct trace *trace, struct packet *packet) {
    bool has_ticks = trace->layout == LAYOUT_TICKS;
    if (!has_ticks)
        packet->word += cursor_leb(&packet->body, true);
    packet->main_time += cursor_leb(&packet->body, has_ticks);
    if (trace->version == DUAL_VERSION)
        packet->cpu_time += cursor_uleb(&packet->body);
    if (has_ticks && (packet->main_time & ACTION_MASK) == ACTION_ENTER)
        packet->word += cursor_leb(&packet->body, true);
    return cursor_ok(&packet->body);
}

/* Whether the header of the next packet holds an event that is wanted. */
static bool start_packet(struct event_reader *reader) {
    uint8_t kind = cursor_u8(&reader->cursor);
    if (kind != PACKET_EVENTS) {
        read_name(&reader->cursor, kind);
        return false;
    }
    read_packet(reader->trace, &reader->cursor, &reader->packet);
    if (!reader->only || reader->packet.thread_id == reader->only->event_id)
        return reader->trace->layout == LAYOUT_FIRST_IN_HEADER;
    cursor_skip(&reader->packet.body, cursor_left(&reader->packet.body));
    return false;
}

static bool has_next_packet(const struct event_reader *reader) {
    /* The parts of a split batch share the first one's position, so a range's last position may not end it. */
    bool may_run_on = reader->only && reader->packet.thread_id == reader->only->event_id;
    return cursor_left(&reader->cursor) &&
           (may_run_on || cursor_position(&reader->cursor) <= event_reader_last_position(reader));
}

size_t packets_read(struct event_reader *reader, struct trace_event *events, size_t capacity) {
    size_t count = 0;
    while (count < capacity) {
        bool is_in_packet = reader->packet.body.at != reader->packet.body.end;
        if (!is_in_packet && !has_next_packet(reader))
            break;
        if (is_in_packet ? advance(reader->trace, &reader->packet) : start_packet(reader))
            events[count++] = current_event(reader->trace, &reader->packet);
    }
    return count;
}
