#include "formats/r8/types.h"

#include "base/scan.h"

static const struct {
    const char *name;
    char letter;
} primitives[] = {{"void", 'V'}, {"boolean", 'Z'}, {"byte", 'B'},  {"char", 'C'},  {"short", 'S'},
                  {"int", 'I'},  {"long", 'J'},    {"float", 'F'}, {"double", 'D'}};

/* 0 for a class. */
static char primitive_letter(struct slice name) {
    for (size_t i = 0; i < COUNT_OF(primitives); i++)
        if (slice_is(name, primitives[i].name))
            return primitives[i].letter;
    return 0;
}

static bool is_between_names(char byte) {
    return is_blank(byte) || byte == ',' || byte == '[' || byte == ']';
}

static bool is_in_name(char byte) {
    return !is_between_names(byte);
}

void types_add_class_name(struct slice descriptor, struct buffer *out) {
    buffer_add_replacing(out, slice_before(slice_from(descriptor, 1), ";"), '/', '.');
}

void types_add_descriptors(struct slice types, struct buffer *out) {
    for (scan_while(&types, is_between_names); types.size;) {
        struct slice name = scan_while(&types, is_in_name);
        for (struct slice after = scan_while(&types, is_between_names); scan_text(&after, "[]");)
            buffer_add_byte(out, '[');
        char letter = primitive_letter(name);
        if (letter) {
            buffer_add_byte(out, letter);
        } else {
            buffer_add_byte(out, 'L');
            buffer_add_replacing(out, name, '.', '/');
            buffer_add_byte(out, ';');
        }
    }
}

void r8_restore_types(const struct r8_mapping *mapping, struct slice types, struct buffer *out) {
    while (types.size) {
        struct slice name = scan_while(&types, is_in_name);
        struct slice original = primitive_letter(name) ? NO_SLICE : r8_class(mapping, name);
        buffer_add(out, original.size ? original : name);
        buffer_add(out, scan_while(&types, is_between_names));
    }
}

void r8_restore_descriptor(const struct r8_mapping *mapping, struct slice shipped, struct buffer *out) {
    while (shipped.size) {
        if (shipped.data[0] != 'L') {
            buffer_add_byte(out, shipped.data[0]);
            shipped = slice_from(shipped, 1);
            continue;
        }
        size_t start = out->size;
        types_add_class_name(shipped, out);
        struct slice original = r8_class(mapping, slice_from(buffer_slice(out), start));
        out->size = start;
        buffer_add_byte(out, 'L');
        buffer_add_replacing(out, original.size ? original : slice_before(slice_from(shipped, 1), ";"), '.', '/');
        buffer_add_byte(out, ';');
        shipped = slice_after(shipped, ";");
    }
}

static bool is_or_starts(struct slice whole, struct slice descriptor) {
    return slice_ends(descriptor, ")") ? slice_has_prefix(whole, descriptor) : slice_equal(whole, descriptor);
}

bool types_match(const struct r8_mapping *mapping, const struct member *member, struct slice descriptor,
                 struct buffer *scratch) {
    if (member->residual_descriptor.size)
        return is_or_starts(member->residual_descriptor, descriptor);
    scratch->size = 0;
    if (!member->is_field) {
        buffer_add_byte(scratch, '(');
        types_add_descriptors(member->arguments, scratch);
        buffer_add_byte(scratch, ')');
    }
    types_add_descriptors(member->type, scratch);
    size_t declared = scratch->size;
    r8_restore_descriptor(mapping, descriptor, scratch);
    return is_or_starts(slice_first(buffer_slice(scratch), declared), slice_from(buffer_slice(scratch), declared));
}
