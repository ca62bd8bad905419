#include "bootimg/properties.h"

#include "base/scan.h"

static bool is_line_for(struct slice line, const char *key) {
    return slice_contains(line, "=") && slice_is(slice_trim(slice_before(line, "=")), key);
}

struct slice property_get(struct slice text, const char *key) {
    while (text.size) {
        struct slice line = scan_line(&text);
        if (is_line_for(line, key))
            return slice_trim(slice_after(line, "="));
    }
    return NO_SLICE;
}

void property_set(struct buffer *text, const char *key, const char *value) {
    struct buffer edited = {.failed = text->failed};
    bool is_set = false;
    for (struct slice rest = buffer_slice(text); rest.size;) {
        struct slice from_line = rest, line = scan_line(&rest);
        bool is_for_key = is_line_for(line, key);
        if (is_for_key && !slice_is(property_get(line, key), value))
            buffer_printf(&edited, "%s=%s%s", key, value, slice_ends(line, "\r") ? "\r\n" : "\n");
        else
            buffer_add(&edited, slice_first(from_line, from_line.size - rest.size));
        is_set = is_set || is_for_key;
    }
    if (!is_set) {
        bool ends_mid_line = edited.size && !slice_ends(buffer_slice(&edited), "\n");
        buffer_printf(&edited, "%s%s=%s\n", ends_mid_line ? "\n" : "", key, value);
    }
    buffer_free(text);
    *text = edited;
}
