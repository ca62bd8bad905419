/* The names of methods, as dmtracedump prints them. */
#include "cli/compat/dmtracedump.h"

/* The source file is split off only where a line number follows it. */
struct spelling spelling_of(const struct trace_method *method) {
    struct slice after_class = slice_after(method->fields, "\t");
    struct slice rest = slice_after(after_class, "\t");
    bool has_line = slice_contains(slice_after(rest, "\t"), "\t");
    return (struct spelling){
        .class_name = slice_before(method->fields, "\t"),
        .name = slice_before(after_class, "\t"),
        .signature = has_line ? slice_before(rest, "\t") : rest,
    };
}

void add_spelling(struct buffer *out, struct spelling spelling) {
    buffer_add(out, spelling.class_name);
    if (!spelling.name.size)
        return;
    if (spelling.class_name.size)
        buffer_add_byte(out, '.');
    buffer_add(out, spelling.name);
    buffer_add_byte(out, ' ');
    buffer_add(out, spelling.signature);
}
