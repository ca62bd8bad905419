/* How times, methods and threads are spelt. */
#include "base/scan.h"
#include "profile/views/view.h"

const char *clock_name(enum trace_clock clock) {
    return clock == TRACE_WALL ? "wall" : "cpu";
}

/* 0 if it is no unit. */
static uint64_t ns_in(struct slice unit) {
    if (slice_is(unit, "s"))
        return 1000000000;
    if (slice_is(unit, "ms"))
        return 1000000;
    return slice_is(unit, "us") ? 1000 : 0;
}

bool parse_time(struct slice text, const char *plain_unit, uint64_t *ns) {
    uint64_t whole;
    if (!scan_decimal(&text, &whole))
        return false;
    struct slice fraction = scan_text(&text, ".") ? scan_while(&text, is_digit) : NO_SLICE;
    uint64_t unit = ns_in(text.size ? text : slice_of(plain_unit));
    /* Half the range, so that a time can be added to the clock's. */
    if (!unit || whole >= INT64_MAX / unit)
        return false;
    *ns = whole * unit;
    for (size_t i = 0; i < fraction.size; i++) {
        unit /= 10;
        *ns += hex_digit_value(fraction.data[i]) * unit;
    }
    return true;
}

/* By hand, since printf would take most of the time of a long listing. */
void add_milliseconds(struct buffer *out, uint64_t ns, size_t width) {
    enum { DECIMALS = 3 };
    char text[32];
    size_t size = 0;
    for (uint64_t rest = microseconds(ns); rest || size < DECIMALS + 2; rest /= 10) {
        if (size == DECIMALS)
            text[sizeof text - ++size] = '.';
        text[sizeof text - ++size] = (char)('0' + rest % 10);
    }
    while (size < width && size < sizeof text)
        text[sizeof text - ++size] = ' ';
    buffer_add(out, (struct slice){text + sizeof text - size, size});
}

void add_method(struct buffer *out, const struct trace_method *method) {
    buffer_add_inert(out, method->name);
    if (method->signature.size)
        buffer_add_byte(out, ' ');
    buffer_add_inert(out, method->signature);
}

void add_thread(struct buffer *out, const struct trace_thread *thread) {
    buffer_add_text(out, "Thread ");
    buffer_add_decimal(out, thread->id);
    buffer_add_text(out, " \"");
    buffer_add_inert(out, thread->name);
    buffer_add_byte(out, '"');
}
