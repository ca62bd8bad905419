/* The names of methods, as dmtracedump prints them. */
#include "profile/dmtracedump/dmtracedump.h"

/* A line without a signature is all class. The source file is split off only where a line number follows it. */
struct method_name method_name_of(const struct trace_method *method) {
    struct slice after_class = slice_after(method->fields, "\t");
    if (!slice_contains(after_class, "\t"))
        return (struct method_name){.class_name = method->fields};
    struct slice rest = slice_after(after_class, "\t");
    struct slice signature = slice_before(rest, "\t"), place = slice_after(rest, "\t");
    bool has_line = signature.size && slice_contains(place, "\t") && !slice_starts(place, "\t");
    return (struct method_name){
        .class_name = slice_before(method->fields, "\t"),
        .name = slice_before(after_class, "\t"),
        .signature = has_line ? signature : rest,
    };
}

void add_qualified_name(struct buffer *out, struct method_name full_name) {
    buffer_add(out, full_name.class_name);
    if (full_name.class_name.size && full_name.name.size)
        buffer_add_byte(out, '.');
    buffer_add(out, full_name.name);
}

void add_method_name(struct buffer *out, struct method_name full_name) {
    add_qualified_name(out, full_name);
    if (!full_name.name.size)
        return;
    buffer_add_byte(out, ' ');
    buffer_add(out, full_name.signature);
}

int compare_method_names(struct method_name a, struct method_name b) {
    int order = slice_compare(a.class_name, b.class_name);
    order = order ? order : slice_compare(a.name, b.name);
    return order ? order : slice_compare(a.signature, b.signature);
}
