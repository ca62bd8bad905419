/* Values as text: arguments and stubs on the way in, and a result on the way out. */
#include "base/scan.h"
#include "formats/dex/mutf8.h"
#include "vm/machine.h"

static const struct values_box {
    const char *name, *primitive, *value_of;
} boxes[] = {
    {"java.lang.Boolean", "boolean", "valueOf(Z)Ljava/lang/Boolean;"},
    {"java.lang.Byte", "byte", "valueOf(B)Ljava/lang/Byte;"},
    {"java.lang.Character", "char", "valueOf(C)Ljava/lang/Character;"},
    {"java.lang.Short", "short", "valueOf(S)Ljava/lang/Short;"},
    {"java.lang.Integer", "int", "valueOf(I)Ljava/lang/Integer;"},
    {"java.lang.Long", "long", "valueOf(J)Ljava/lang/Long;"},
    {"java.lang.Float", "float", "valueOf(F)Ljava/lang/Float;"},
    {"java.lang.Double", "double", "valueOf(D)Ljava/lang/Double;"},
};

struct literal {
    struct vm *vm;
    struct vm_class *type;
    struct slice text;
    const char *what;
};

static _Noreturn void refuse(struct literal literal, const char *expected) {
    vm_stop(literal.vm, UNSTACK_INVALID, "%s: \"%.*s\" is no %s; expected %s", literal.what, SLICE_ARG(literal.text),
            vm_shown_class(literal.vm, literal.type), expected);
}

/* Hexadecimal gives the bits, so 0xff is the byte -1. */
static union vm_value parse_integer(struct literal literal, unsigned bits) {
    struct slice text = literal.text;
    bool is_negative = scan_text(&text, "-"), is_hex = slice_starts(text, "0x");
    uint64_t magnitude = 0, sign = (uint64_t)1 << (bits - 1);
    bool is_number = is_hex ? scan_0x(&text, &magnitude) : scan_decimal(&text, &magnitude);
    if (bits == 64)
        scan_text(&text, "L");
    if (!is_number || text.size || magnitude > (is_negative ? sign : is_hex ? sign - 1 + sign : sign - 1))
        refuse(literal, "a whole number in its range, in decimal or after 0x");
    uint64_t value = is_negative ? -magnitude : magnitude;
    return vm_long(bits == 64 ? (int64_t)value : narrowed(literal.type->kind, (uint32_t)value));
}

static union vm_value parse_real(struct literal literal) {
    struct buffer *copy = vm_buffer(literal.vm);
    buffer_add(copy, literal.text);
    const char *start = buffer_text(copy);
    char *end;
    union vm_value value = literal.type->kind == 'F' ? vm_float(strtof(start, &end)) : vm_double(strtod(start, &end));
    if (end == start || *end)
        refuse(literal, "a number, NaN or Infinity");
    return value;
}

static bool scan_unicode_escape(struct slice *text, uint64_t *unit) {
    struct slice digits = slice_first(slice_from(*text, 2), 4);
    if (!slice_starts(*text, "\\u") || digits.size < 4 || !slice_all(digits, is_hex_digit))
        return false;
    *text = slice_from(*text, 2 + digits.size);
    return scan_hex(&digits, unit);
}

static union vm_value parse_char(struct literal literal) {
    struct slice rest = literal.text;
    uint64_t unit = 0;
    if (scan_unicode_escape(&rest, &unit) && rest.size == 0)
        return vm_int((int32_t)unit);
    struct vm_text text = vm_text_of(literal.vm, vm_string_from_utf8(literal.vm, literal.text));
    if (text.length != 1)
        refuse(literal, "one character, or \\uXXXX");
    return vm_int(text.units[0]);
}

static union vm_value parse_primitive(struct literal literal) {
    switch (literal.type->kind) {
    case 'Z':
        if (!slice_is(literal.text, "true") && !slice_is(literal.text, "false"))
            refuse(literal, "true or false");
        return vm_int(slice_is(literal.text, "true"));
    case 'C':
        return parse_char(literal);
    case 'B':
        return parse_integer(literal, 8);
    case 'S':
        return parse_integer(literal, 16);
    case 'I':
        return parse_integer(literal, 32);
    case 'J':
        return parse_integer(literal, 64);
    default:
        return parse_real(literal);
    }
}

static struct vm_array *parse_hex_bytes(struct literal literal) {
    struct slice digits = literal.text;
    scan_text(&digits, "0x");
    if (digits.size % 2 || (digits.size && !slice_all(digits, is_hex_digit)))
        refuse(literal, "pairs of hexadecimal digits, or [1,2,3]");
    struct vm_array *array = vm_new_array_of(literal.vm, literal.type, (int64_t)(digits.size / 2));
    uint8_t *bytes = VM_ELEMENTS(uint8_t, array);
    for (size_t i = 0; i < digits.size; i += 2)
        bytes[i / 2] = (uint8_t)(hex_digit_value(digits.data[i]) << 4 | hex_digit_value(digits.data[i + 1]));
    return array;
}

/* Takes the text up to the next comma outside brackets and quotes. `*has_more` says whether a comma followed. */
static struct slice next_element(struct slice *list, bool *has_more) {
    size_t size = 0, depth = 0;
    for (bool is_quoted = false; size < list->size && (is_quoted || depth || list->data[size] != ','); size++) {
        char byte = list->data[size];
        size += is_quoted && byte == '\\';
        is_quoted ^= byte == '"';
        depth += !is_quoted && byte == '[';
        depth -= !is_quoted && byte == ']' && depth;
    }
    struct slice element = slice_trim(slice_first(*list, size));
    *has_more = size < list->size;
    *list = slice_from(*list, size + 1);
    return element;
}

static bool is_between(struct slice text, const char *open, const char *close) {
    return text.size >= 2 && slice_starts(text, open) && slice_ends(text, close);
}

static struct slice inside(struct slice text) {
    return slice_from(slice_first(text, text.size - 1), 1);
}

static struct slice unquoted(struct vm *vm, struct slice text) {
    struct buffer *out = vm_buffer(vm);
    for (text = inside(text); text.size;) {
        uint64_t unit = 0;
        if (scan_unicode_escape(&text, &unit)) {
            buffer_add_character(out, (uint32_t)unit);
        } else if (scan_text(&text, "\\n")) {
            buffer_add_byte(out, '\n');
        } else {
            scan_text(&text, "\\");
            buffer_add(out, slice_first(text, 1));
            text = slice_from(text, 1);
        }
    }
    vm_require_memory(vm, !out->failed);
    return buffer_slice(out);
}

static bool takes_text(struct vm *vm, struct vm_class *type) {
    return vm_ask_subtype(vm, vm->string_class, type) == ANSWER_YES;
}

static union vm_value parse_element(struct literal list, struct slice text) {
    struct vm *vm = list.vm;
    struct vm_class *type = list.type->element;
    if (!is_between(text, "\"", "\""))
        return vm_parse_value(vm, type, text, list.what);
    text = unquoted(vm, text);
    return takes_text(vm, type) ? vm_ref(vm_string_from_utf8(vm, text)) : vm_parse_value(vm, type, text, list.what);
}

static struct vm_array *parse_array(struct literal literal) {
    bool has_brackets = is_between(literal.text, "[", "]");
    if (literal.type->element->kind == 'B' && !has_brackets && !slice_contains(literal.text, ","))
        return parse_hex_bytes(literal);
    struct slice list = slice_trim(has_brackets ? inside(literal.text) : literal.text), rest = list;
    int64_t count = 0;
    for (bool has_more = list.size > 0; has_more; count++)
        next_element(&rest, &has_more);
    struct vm_array *array = vm_new_array_of(literal.vm, literal.type, count);
    size_t size = vm_element_size(array);
    for (size_t i = 0; i < (size_t)count; i++) {
        bool has_more;
        union vm_value value = parse_element(literal, next_element(&list, &has_more));
        memcpy(VM_ELEMENTS(char, array) + i * size, &value, size);
    }
    return array;
}

static void *parse_enum(struct literal literal) {
    struct vm *vm = literal.vm;
    union vm_value mirror = vm_ref(vm_class_mirror(vm, literal.type));
    struct vm_array *constants = VM_CALL(vm, "getEnumConstants()[Ljava/lang/Object;", mirror).ref;
    struct buffer *names = vm_buffer(vm);
    buffer_add_text(names, "null");
    for (int32_t i = 0; constants && i < constants->length; i++) {
        void *constant = VM_ELEMENTS(void *, constants)[i];
        buffer_add_text(names, ", ");
        size_t start = names->size;
        vm_add_utf8(names, vm_text_of(vm, VM_CALL(vm, "name()Ljava/lang/String;", vm_ref(constant)).ref));
        if (slice_equal(slice_from(buffer_slice(names), start), literal.text))
            return constant;
    }
    refuse(literal, buffer_text(names));
}

/* An object of a missing class gets no constructor call. It exists so that its methods can be stubbed. */
static void *parse_new(struct literal literal) {
    if (!slice_is(literal.text, "new"))
        refuse(literal, "null, or new for a default-constructed one");
    struct vm *vm = literal.vm;
    union vm_value object = vm_ref(vm_new_of(vm, literal.type));
    if (literal.type->origin != ORIGIN_MISSING)
        vm_call_exact(vm, literal.type, "<init>()V", &object);
    return object.ref;
}

union vm_value vm_parse_value(struct vm *vm, struct vm_class *type, struct slice text, const char *what) {
    struct literal literal = {vm, type, text, what};
    vm_charge(vm, text.size);
    if (!is_reference_kind(type->kind))
        return parse_primitive(literal);
    if (slice_is(text, "null"))
        return vm_ref(NULL);
    if (type->element)
        return vm_ref(parse_array(literal));
    if (takes_text(vm, type))
        return vm_ref(vm_string_from_utf8(vm, slice_is(text, "\"null\"") ? inside(text) : text));
    for (const struct values_box *box = boxes; box < boxes + COUNT_OF(boxes); box++) {
        if (strcmp(type->name, box->name) == 0) {
            union vm_value value = vm_parse_value(vm, vm_class(vm, box->primitive), text, what);
            return vm_call_exact(vm, type, box->value_of, &value);
        }
    }
    return vm_ref(type->flags & VM_ENUM ? parse_enum(literal) : parse_new(literal));
}

static const char *value_of_signature(char kind) {
    switch (kind) {
    case 'Z':
        return "valueOf(Z)Ljava/lang/String;";
    case 'C':
        return "valueOf(C)Ljava/lang/String;";
    case 'J':
        return "valueOf(J)Ljava/lang/String;";
    case 'F':
        return "valueOf(F)Ljava/lang/String;";
    case 'D':
        return "valueOf(D)Ljava/lang/String;";
    default:
        return is_reference_kind(kind) ? "valueOf(Ljava/lang/Object;)Ljava/lang/String;"
                                       : "valueOf(I)Ljava/lang/String;";
    }
}

static void add_value(struct vm *vm, struct buffer *out, char kind, union vm_value value, unsigned depth);

static void add_array(struct vm *vm, struct buffer *out, struct vm_array *array, unsigned depth) {
    bool is_shown = depth < MAX_VM_RESULT_NESTING;
    char kind = array->object.class->element->kind;
    size_t size = vm_element_size(array);
    if (kind == 'B') {
        vm_reserve(vm, out, 2 * (uint64_t)array->length);
        buffer_add_hex_bytes(out, (struct slice){VM_ELEMENTS(char, array), (size_t)array->length});
        return;
    }
    buffer_add_byte(out, '[');
    for (int32_t i = 0; is_shown && i < array->length; i++) {
        union vm_value element = VM_VOID;
        memcpy(&element, VM_ELEMENTS(char, array) + (size_t)i * size, size);
        vm_charge(vm, STEPS_OF_NATIVE_CALL);
        vm_reserve(vm, out, strlen(", [...]"));
        buffer_add_text(out, i ? ", " : "");
        add_value(vm, out, kind,
                  size < sizeof(int32_t) ? vm_int((int32_t)narrowed(kind, (uint32_t)element.i)) : element, depth + 1);
    }
    buffer_add_text(out, is_shown ? "]" : "...]");
}

static void add_value(struct vm *vm, struct buffer *out, char kind, union vm_value value, unsigned depth) {
    size_t scope = vm_scope(vm);
    if (is_reference_kind(kind) && value.ref && vm_class_of(value.ref)->element) {
        add_array(vm, out, vm_keep(vm, value.ref), depth);
    } else {
        const struct vm_string *string = vm_call_exact(vm, vm->string_class, value_of_signature(kind), &value).ref;
        struct vm_text text = vm_text_of(vm, string ? string : vm_string_from_utf8(vm, slice_of("null")));
        vm_reserve(vm, out, (uint64_t)text.length);
        vm_add_utf8(out, text);
    }
    vm_release(vm, scope);
}

void vm_add_value(struct vm *vm, struct buffer *out, struct vm_class *type, union vm_value value) {
    add_value(vm, out, type->kind, value, 0);
    vm_require_memory(vm, !out->failed);
}
