/* java.util.Base64, which is strict, and android.util.Base64, which skips what it does not know. */
#include "vm/library/library.h"

#define ENCODER "Ljava/util/Base64$Encoder;"
#define DECODER "Ljava/util/Base64$Decoder;"

/* android.util.Base64's flags, used here for both classes. */
enum base64_flag { NO_PADDING = 1, NO_WRAP = 2, CRLF = 4, URL_SAFE = 8 };
enum { GROUPS_PER_LINE = 19 };

struct base64_coder {
    struct vm_object object;
    int32_t options;
};

static const char *alphabet(int32_t options) {
    return options & URL_SAFE ? "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_"
                              : "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
}

static struct slice encode(struct vm *vm, struct slice bytes, int32_t options) {
    struct buffer *out = vm_buffer(vm);
    vm_charge(vm, bytes.size);
    vm_reserve(vm, out, bytes.size * 3 / 2 + 8);
    for (size_t group = 1; bytes.size; group++) {
        size_t count = bytes.size < 3 ? bytes.size : 3;
        uint32_t bits = 0;
        for (size_t i = 0; i < count; i++)
            bits |= (uint32_t)(uint8_t)bytes.data[i] << (16 - 8 * i);
        for (size_t i = 0; i <= (options & NO_PADDING ? count : 3); i++)
            buffer_add_byte(out, (char)(i <= count ? alphabet(options)[bits >> (18 - 6 * i) & 63] : '='));
        bytes = slice_from(bytes, count);
        if (!(options & NO_WRAP) && (!bytes.size || group % GROUPS_PER_LINE == 0))
            buffer_add_text(out, options & CRLF ? "\r\n" : "\n");
    }
    return buffer_slice(out);
}

static struct vm_array *decode(struct vm *vm, struct slice text, int32_t options, bool is_android) {
    struct buffer *out = vm_buffer(vm);
    vm_charge(vm, text.size);
    vm_reserve(vm, out, text.size);
    size_t digits = 0, pads = 0;
    uint32_t bits = 0;
    bool is_valid = true;
    for (size_t i = 0; i < text.size; i++) {
        size_t digit = slice_find_byte((struct slice){alphabet(options), 64}, text.data[i]);
        pads += text.data[i] == '=';
        if (digit == NOT_FOUND && text.data[i] != '=' && !is_android && !pads)
            vm_throw_new(vm, ILLEGAL_ARGUMENT, "Illegal base64 character %s",
                         integer_text((int8_t)text.data[i], true, 16, (char[NUMBER_TEXT_BYTES]){0}));
        is_valid &= digit == NOT_FOUND ? text.data[i] == '=' || is_android : !pads;
        if (digit == NOT_FOUND)
            continue;
        bits = bits << 6 | (uint32_t)digit;
        if (digits++ % 4)
            buffer_add_byte(out, (char)(bits >> (4 - digits % 4) % 4 * 2));
    }
    if (!is_valid || digits % 4 == 1 || (pads && pads != (4 - digits % 4) % 4))
        vm_throw_new(vm, ILLEGAL_ARGUMENT, "%s",
                     is_android ? "bad base-64" : "Input byte array has wrong 4-byte ending unit");
    return bytes_of(vm, buffer_slice(out));
}

static struct base64_coder *coder_new(struct vm *vm, const char *class_name, int32_t options) {
    struct base64_coder *coder = vm_new(vm, class_name);
    coder->options = options | NO_WRAP;
    return coder;
}

#define OPTIONS (SELF(base64_coder)->options)
#define WHOLE(n) bytes_all(ARRAY(n))
#define WHOLE_TEXT(n) bytes_all(charset_encode(vm, charset_default(vm), TEXT(n)))
#define PART bytes_part(vm, OUTSIDE_ARRAY, REF(0), INT(1), INT(2))

RETURNS_REF(get_encoder, coder_new(vm, "java.util.Base64$Encoder", 0))
RETURNS_REF(get_url_encoder, coder_new(vm, "java.util.Base64$Encoder", URL_SAFE))
RETURNS_REF(get_decoder, coder_new(vm, "java.util.Base64$Decoder", 0))
RETURNS_REF(get_url_decoder, coder_new(vm, "java.util.Base64$Decoder", URL_SAFE))
RETURNS_REF(without_padding, coder_new(vm, "java.util.Base64$Encoder", OPTIONS | NO_PADDING))
RETURNS_REF(encode_bytes, bytes_of(vm, encode(vm, WHOLE(1), OPTIONS)))
RETURNS_REF(encode_text, vm_string_from_utf8(vm, encode(vm, WHOLE(1), OPTIONS)))
RETURNS_REF(decode_bytes, decode(vm, WHOLE(1), OPTIONS, false))
RETURNS_REF(decode_text, decode(vm, WHOLE_TEXT(1), OPTIONS, false))
RETURNS_REF(android_encode, bytes_of(vm, encode(vm, WHOLE(0), INT(1))))
RETURNS_REF(android_encode_text, vm_string_from_utf8(vm, encode(vm, WHOLE(0), INT(1))))
RETURNS_REF(android_encode_part, vm_string_from_utf8(vm, encode(vm, PART, INT(3))))
RETURNS_REF(android_decode, decode(vm, WHOLE(0), INT(1), true))
RETURNS_REF(android_decode_text, decode(vm, WHOLE_TEXT(0), INT(1), true))

static const struct vm_native factories[] = {STATIC("getEncoder()" ENCODER, get_encoder),
                                             STATIC("getUrlEncoder()" ENCODER, get_url_encoder),
                                             STATIC("getDecoder()" DECODER, get_decoder),
                                             STATIC("getUrlDecoder()" DECODER, get_url_decoder),
                                             {0}};
static const struct vm_native encoder_methods[] = {METHOD("withoutPadding()" ENCODER, without_padding),
                                                   METHOD("encode([B)[B", encode_bytes),
                                                   METHOD("encodeToString([B)" STRING, encode_text),
                                                   {0}};
static const struct vm_native decoder_methods[] = {
    METHOD("decode([B)[B", decode_bytes), METHOD("decode(" STRING ")[B", decode_text), {0}};
static const struct vm_native android_methods[] = {
    STATIC("encode([BI)[B", android_encode),
    STATIC("encodeToString([BI)" STRING, android_encode_text),
    STATIC("encodeToString([BIII)" STRING, android_encode_part),
    STATIC("decode([BI)[B", android_decode),
    STATIC("decode(" STRING "I)[B", android_decode_text),
    {0},
};

const struct vm_library_class base64_classes[] = {
    {.name = "java.util.Base64", .methods = factories},
    {.name = "java.util.Base64$Encoder", FIELDS(base64_coder, 0), .methods = encoder_methods},
    {.name = "java.util.Base64$Decoder", FIELDS(base64_coder, 0), .methods = decoder_methods},
    {.name = "android.util.Base64", .methods = android_methods},
    {0},
};
