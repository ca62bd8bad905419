/* The parts of java.net that only change text: form encoding, and host names that are ASCII already. */
#include "vm/library/library.h"

#include <stdio.h>

enum { MAX_LABEL_UNITS = 63 };

static bool is_unreserved(struct vm *vm, uint16_t unit) {
    return unit && unit < 0x80 && (character_digit(vm, unit, 36) >= 0 || strchr("-_.* ", unit));
}

NATIVE(url_encode) {
    void *charset = charset_named(vm, REF(1));
    struct vm_text text = TEXT(0);
    struct string_builder *out = builder_new(vm);
    size_t scope = vm_scope(vm);
    for (int32_t at = 0; at < text.length; vm_release(vm, scope)) {
        int32_t start = at++;
        if (is_unreserved(vm, text.units[start])) {
            builder_repeat(vm, out, text.units[start] == ' ' ? '+' : text.units[start], 1);
            continue;
        }
        while (at < text.length && !is_unreserved(vm, text.units[at]))
            at++;
        struct vm_array *bytes = charset_encode(vm, charset, text_part(text, start, at));
        for (int32_t i = 0; i < bytes->length; i++) {
            char escape[4];
            snprintf(escape, sizeof escape, "%%%02X", BYTES(bytes)[i]);
            builder_add_ascii(vm, out, escape);
        }
    }
    return vm_ref(builder_string(vm, out));
}

static int32_t hex_digit(struct vm *vm, struct vm_text text, int32_t at) {
    if (at < text.length && (text.units[at] == '+' || text.units[at] == '-' || text.units[at] >= 0x80))
        vm_unsupported(vm, "an escape in a URL that Android and the JVM read differently");
    int32_t digit = at < text.length ? character_digit(vm, text.units[at], 16) : -1;
    if (digit < 0)
        vm_throw_new(vm, ILLEGAL_ARGUMENT, "URLDecoder: %s",
                     at < text.length ? "Illegal hex characters in escape (%) pattern"
                                      : "Incomplete trailing escape (%) pattern");
    return digit;
}

NATIVE(url_decode) {
    void *charset = charset_named(vm, REF(1));
    struct vm_text text = TEXT(0);
    struct string_builder *out = builder_new(vm);
    struct buffer *bytes = vm_buffer(vm);
    vm_reserve(vm, bytes, (uint64_t)text.length / 3);
    size_t scope = vm_scope(vm);
    for (int32_t at = 0; at < text.length; vm_release(vm, scope)) {
        if (text.units[at] != '%') {
            builder_repeat(vm, out, text.units[at] == '+' ? ' ' : text.units[at], 1);
            at++;
            continue;
        }
        for (bytes->size = 0; at < text.length && text.units[at] == '%'; at += 3)
            buffer_add_byte(bytes, (char)(hex_digit(vm, text, at + 1) * 16 + hex_digit(vm, text, at + 2)));
        builder_add_object(vm, out, charset_decode(vm, charset, buffer_slice(bytes)));
    }
    return vm_ref(builder_string(vm, out));
}

NATIVE(host_to_ascii) {
    struct vm_text text = TEXT(0);
    vm_charge(vm, (uint64_t)text.length);
    for (int32_t at = 0, label = 0; at < text.length; at++) {
        if (text.units[at] >= 0x80 || (text.units[at] == '.' ? !label : label == MAX_LABEL_UNITS))
            vm_unsupported(vm, "the host name %.100s, which is not made of short ASCII labels", utf8_of(vm, text));
        label = text.units[at] == '.' ? 0 : label + 1;
    }
    return args[0];
}

static const struct vm_native encoder_methods[] = {STATIC("encode(" STRING STRING ")" STRING, url_encode), {0}};
static const struct vm_native decoder_methods[] = {STATIC("decode(" STRING STRING ")" STRING, url_decode), {0}};
static const struct vm_native host_methods[] = {STATIC("toASCII(" STRING ")" STRING, host_to_ascii), {0}};

const struct vm_library_class url_classes[] = {
    {.name = "java.net.URLEncoder", .methods = encoder_methods},
    {.name = "java.net.URLDecoder", .methods = decoder_methods},
    {.name = "java.net.IDN", .flags = VM_FINAL, .methods = host_methods},
    {0},
};
