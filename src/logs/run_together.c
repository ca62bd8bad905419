#include "logs/run_together.h"

#include "base/scan.h"

/* "#01 pc 1f2a4", "#01 abs 71c4a3f2a4", or a sanitizer's "#1 0x71c4a3f2a4 (PATH+0x1f2a4)". */
static bool starts_frame(struct slice text) {
    uint64_t number;
    if (!scan_text(&text, "#") || !scan_hex(&text, &number) || !scan_blanks(&text))
        return false;
    if (scan_text(&text, "pc") || scan_text(&text, "abs"))
        return scan_blanks(&text) && scan_hex(&text, &number);
    return scan_0x(&text, &number) && scan_blanks(&text) && (slice_starts(text, "(") || slice_starts(text, "in "));
}

static struct slice from_next_frame(struct slice text) {
    while ((text = slice_from(text, slice_find_byte(text, '#'))).size && !starts_frame(text))
        text = slice_from(text, 1);
    return text;
}

bool frames_run_together(struct slice line) {
    return from_next_frame(slice_from(from_next_frame(line), 1)).size > 0;
}

void frames_to_lines(struct slice line, struct buffer *text) {
    for (struct slice rest = from_next_frame(line); rest.size;) {
        struct slice next = from_next_frame(slice_from(rest, 1));
        struct slice frame = slice_before(slice_before(slice_first(rest, rest.size - next.size), "\\n"), "\\r");
        /* What follows a build ID is the prefix of the next line, or the rest of the report. */
        size_t id = slice_find(frame, "(BuildId:"), end = slice_find_byte(slice_from(frame, id), ')');
        buffer_add(text, slice_trim(end == NOT_FOUND ? frame : slice_first(frame, id + end + 1)));
        buffer_add_byte(text, '\n');
        rest = next;
    }
}
