#include "logs/flattened.h"

#include "base/scan.h"
#include "logs/layout.h"
#include "logs/prefix.h"

enum { LONGEST_FRAME = 1024 };

/* Of the managed frame "at ...)" that starts the text; 0 if none does. */
static size_t frame_size(struct slice text) {
    struct sighting sighting;
    size_t end = slice_starts(text, "at ") ? slice_find_byte(slice_first(text, LONGEST_FRAME), ')') : NOT_FOUND;
    bool is_frame = end != NOT_FOUND && layout_read_frame(slice_first(text, end + 1), &sighting) &&
                    sighting.span.size && sighting.frame.text.data == text.data;
    return is_frame ? end + 1 : 0;
}

bool line_is_flattened(struct slice line) {
    size_t count = 0;
    if (!slice_contains(slice_after(line, ")"), "at "))
        return false;
    while (count < 2 && (line = layout_from_word(line, "at")).size) {
        size_t size = frame_size(line);
        count += size > 0;
        line = slice_from(line, size ? size : 1);
    }
    return count == 2;
}

static bool starts_line(struct slice text) {
    static const char *const starts[] = {"Caused by: ", "Suppressed: ", NULL};
    return slice_any(text, slice_starts, starts) || frame_size(text) > 0;
}

static bool is_in_word(char byte) {
    return !is_blank(byte);
}

struct slice flattened_next_line(struct slice *rest) {
    struct slice whole = *rest, message = prefix_parse(whole).message;
    size_t size = frame_size(message);
    *rest = slice_from(whole, message.size ? (size_t)(message.data - whole.data) + size : whole.size);
    for (struct slice next = *rest; size == 0 && rest->size;) {
        scan_while(&next, is_in_word);
        *rest = next;
        scan_blanks(&next);
        if (starts_line(next))
            break;
    }
    if (slice_trim(*rest).size == 0)
        *rest = NO_SLICE;
    return slice_first(whole, whole.size - rest->size);
}
