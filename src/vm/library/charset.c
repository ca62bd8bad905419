/* The six charsets that every Java has, and the names of UTF-32. */
#include "vm/library/library.h"

#include "base/utf8.h"

#define STANDARD "java.nio.charset.StandardCharsets"

enum charset_encoding { UTF_8, US_ASCII, ISO_8859_1, UTF_16BE, UTF_16LE, UTF_16, UTF_32BE, UTF_32LE, ENCODING_COUNT };
enum { REPLACEMENT = 0xfffd, BYTE_ORDER_MARK = 0xfeff };

static const struct {
    const char *field, *name, *alias;
} encodings[ENCODING_COUNT] = {
    {"UTF_8", "UTF-8", "UTF8"},
    {"US_ASCII", "US-ASCII", "ASCII"},
    {"ISO_8859_1", "ISO-8859-1", "ISO8859_1"},
    {"UTF_16BE", "UTF-16BE", "UTF_16BE"},
    {"UTF_16LE", "UTF-16LE", "UTF_16LE"},
    {"UTF_16", "UTF-16", "UTF16"},
    {"$UTF_32BE", "UTF-32BE", "UTF_32BE"},
    {"$UTF_32LE", "UTF-32LE", "UTF_32LE"},
};

struct charset {
    struct vm_object object;
    enum charset_encoding encoding;
};

struct vm_array *bytes_of(struct vm *vm, struct slice bytes) {
    struct vm_array *array = vm_new_array(vm, "[B", (int64_t)bytes.size);
    if (bytes.size)
        memcpy(BYTES(array), bytes.data, bytes.size);
    return array;
}

struct slice bytes_part(struct vm *vm, const char *exception, struct vm_array *bytes, int32_t start, int32_t count) {
    require_range(vm, exception, start, (int64_t)start + count, ((struct vm_array *)vm_not_null(vm, bytes))->length);
    return slice_first(slice_from(bytes_all(bytes), (size_t)start), (size_t)count);
}

void *charset_default(struct vm *vm) {
    return vm_static(vm, STANDARD, encodings[UTF_8].field)->ref;
}

void *charset_named(struct vm *vm, struct vm_string *name) {
    const char *upper = utf8_of(vm, vm_text_of(vm, ASK(name, "toUpperCase()" STRING).ref));
    for (size_t i = 0; i < ENCODING_COUNT; i++)
        if (strcmp(upper, encodings[i].name) == 0 || strcmp(upper, encodings[i].alias) == 0)
            return vm_static(vm, STANDARD, encodings[i].field)->ref;
    vm_unsupported(vm, "the charset \"%.100s\"", upper);
}

/* OkHttp and Okio look UTF-32 up as they start, and seldom use it. */
static enum charset_encoding usable_encoding(struct vm *vm, void *charset) {
    enum charset_encoding encoding = ((struct charset *)vm_not_null(vm, charset))->encoding;
    if (encoding >= UTF_32BE)
        vm_unsupported(vm, "text in UTF-32");
    return encoding;
}

static void add_unit(struct buffer *out, int32_t unit, enum charset_encoding encoding) {
    buffer_add_byte(out, (char)(encoding == UTF_16LE ? unit : unit >> 8));
    buffer_add_byte(out, (char)(encoding == UTF_16LE ? unit >> 8 : unit));
}

static void add_encoded(struct buffer *out, int32_t code_point, enum charset_encoding encoding) {
    uint16_t units[2];
    struct vm_text text =
        code_point_text(encoding >= UTF_16BE && code_point >> 11 == 0x1b ? REPLACEMENT : code_point, units);
    if (encoding == UTF_8)
        vm_add_utf8(out, text);
    else if (encoding < UTF_16BE)
        buffer_add_byte(out, (char)(code_point < (encoding == US_ASCII ? 0x80 : 0x100) ? code_point : '?'));
    else
        for (int32_t i = 0; i < text.length; i++)
            add_unit(out, units[i], encoding);
}

struct vm_array *charset_encode(struct vm *vm, void *charset, struct vm_text text) {
    enum charset_encoding encoding = usable_encoding(vm, charset);
    struct buffer *out = vm_buffer(vm);
    vm_charge(vm, (uint64_t)text.length);
    vm_reserve(vm, out, (uint64_t)text.length * 3 + 2);
    if (encoding == UTF_16 && text.length)
        add_unit(out, BYTE_ORDER_MARK, encoding);
    for (int32_t i = 0; i < text.length; i += code_point_units(text_code_point(text, i)))
        add_encoded(out, text_code_point(text, i), encoding);
    return bytes_of(vm, buffer_slice(out));
}

/* One replacement stands for the longest run of bytes that could start a character. */
static size_t malformed_size(struct vm *vm, struct slice bytes) {
    if (bytes.size > 1 && (uint8_t)bytes.data[0] == 0xed && (uint8_t)bytes.data[1] >> 5 == 5)
        vm_unsupported(vm, "decoding a surrogate in UTF-8, on which Android's versions differ");
    size_t size = 1;
    for (; size < 3 && size < bytes.size; size++) {
        char completed[] = {'\x80', '\x80', '\x80', '\x80'};
        memcpy(completed, bytes.data, size + 1);
        if (!utf8_size((struct slice){completed, sizeof completed}))
            break;
    }
    return size;
}

static void decode_utf8(struct vm *vm, struct string_builder *out, struct slice bytes) {
    while (bytes.size) {
        size_t size = utf8_size(bytes);
        int32_t code_point = (uint8_t)bytes.data[0] & (size == 1 ? 0x7f : 0x7f >> size);
        for (size_t i = 1; i < size; i++)
            code_point = code_point << 6 | (bytes.data[i] & 0x3f);
        builder_add_code_point(vm, out, size ? code_point : REPLACEMENT);
        bytes = slice_from(bytes, size ? size : malformed_size(vm, bytes));
    }
}

static void decode_utf16(struct vm *vm, struct string_builder *out, struct slice bytes,
                         enum charset_encoding encoding) {
    if (encoding == UTF_16 && (slice_starts(bytes, "\xff\xfe") || slice_starts(bytes, "\xfe\xff"))) {
        encoding = bytes.data[0] == '\xff' ? UTF_16LE : UTF_16BE;
        bytes = slice_from(bytes, 2);
    }
    size_t high = encoding == UTF_16LE;
    for (size_t i = 0; i + 1 < bytes.size; i += 2)
        builder_repeat(vm, out, (uint16_t)((uint8_t)bytes.data[i + high] << 8 | (uint8_t)bytes.data[i + 1 - high]), 1);
    struct vm_text text = builder_text(out);
    for (int32_t i = 0; i < text.length; i += code_point_units(text_code_point(text, i)))
        if (text_code_point(text, i) >> 11 == 0x1b || text.units[i] == 0xfffe)
            vm_unsupported(vm, "decoding malformed UTF-16");
    builder_repeat(vm, out, REPLACEMENT, (int64_t)(bytes.size % 2));
}

struct vm_string *charset_decode(struct vm *vm, void *charset, struct slice bytes) {
    enum charset_encoding encoding = usable_encoding(vm, charset);
    struct string_builder *out = builder_new(vm);
    if (encoding == UTF_8)
        decode_utf8(vm, out, bytes);
    else if (encoding >= UTF_16BE)
        decode_utf16(vm, out, bytes, encoding);
    else
        for (size_t i = 0; i < bytes.size; i++)
            builder_repeat(vm, out,
                           encoding == US_ASCII && (bytes.data[i] & 0x80) ? REPLACEMENT : (uint8_t)bytes.data[i], 1);
    return builder_string(vm, out);
}

NATIVE(standard_start) {
    for (enum charset_encoding i = UTF_8; i < ENCODING_COUNT; i++) {
        struct charset *charset = vm_new(vm, "java.nio.charset.StandardCharset");
        charset->encoding = i;
        vm_static(vm, STANDARD, encodings[i].field)->ref = charset;
    }
    return VM_VOID;
}

NATIVE(for_name) {
    if (!REF(0))
        vm_throw_new(vm, ILLEGAL_ARGUMENT, "Null charset name");
    return vm_ref(charset_named(vm, REF(0)));
}

RETURNS_REF(get_default, charset_default(vm))
RETURNS_REF(get_name, string_of(vm, encodings[SELF(charset)->encoding].name))
RETURNS_INT(hash_code, object_hash(vm, get_name(vm, args).ref))

static const struct vm_native standard_methods[] = {STATIC("<clinit>()V", standard_start), {0}};
static const struct vm_native charset_methods[] = {
    STATIC("forName(" STRING ")" CHARSET, for_name),
    STATIC("defaultCharset()" CHARSET, get_default),
    METHOD("name()" STRING, get_name),
    METHOD("toString()" STRING, get_name),
    METHOD("hashCode()I", hash_code),
    {0},
};

const struct vm_library_class charset_classes[] = {
    {.name = "java.nio.charset.Charset",
     .interfaces = "java.lang.Comparable",
     .flags = VM_ABSTRACT,
     FIELDS(charset, 0),
     .methods = charset_methods},
    {.name = "java.nio.charset.StandardCharset", .super = "java.nio.charset.Charset", .flags = VM_FINAL},
    {.name = STANDARD,
     .flags = VM_FINAL,
     .methods = standard_methods,
     .statics = "UTF_8:" CHARSET " US_ASCII:" CHARSET " ISO_8859_1:" CHARSET " UTF_16BE:" CHARSET " UTF_16LE:" CHARSET
                " UTF_16:" CHARSET " $UTF_32BE:" CHARSET " $UTF_32LE:" CHARSET},
    {0},
};
