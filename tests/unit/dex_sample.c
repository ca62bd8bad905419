#include "dex_sample.h"

enum { FILE_SIZE = 0x20, STRINGS = 0x38, TYPES = 0x40, PROTOS = 0x48, METHODS = 0x58, CLASSES = 0x60, HEADER = 0x70 };
enum { STRING_I, STRING_CLASS, STRING_V, STRING_FILE, STRING_M, STRING_TWIN };
enum { MAX_STRINGS = 16 };
enum { TYPE_I, TYPE_CLASS, TYPE_V };

#define ADD_BYTES(out, ...)                                                                                            \
    buffer_add(out,                                                                                                    \
               (struct slice){(const char *)(const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__})})
#define ADD_WORDS(out, ...)                                                                                            \
    buffer_add(out,                                                                                                    \
               (struct slice){(const char *)(const uint32_t[]){__VA_ARGS__}, sizeof((const uint32_t[]){__VA_ARGS__})})

static uint32_t here(const struct buffer *out) {
    return (uint32_t)out->size;
}

static void set_word(struct buffer *out, size_t offset, uint32_t value) {
    if (offset + sizeof value <= out->size)
        memcpy(out->data + offset, &value, sizeof value);
}

static void start_table(struct buffer *out, size_t field, uint32_t count) {
    set_word(out, field, count);
    set_word(out, field + 4, here(out));
}

static void add_strings(struct buffer *out, const char *const *markers) {
    const char *strings[MAX_STRINGS] = {"I", "Lx/Y;", "V", "Y.java", "m", "twin"};
    uint32_t offsets[MAX_STRINGS], count = STRING_TWIN + 1;
    while (markers && *markers)
        strings[count++] = *markers++;
    for (uint32_t i = 0; i < count; i++) {
        offsets[i] = here(out);
        buffer_printf(out, "%c%s%c", (int)strlen(strings[i]), strings[i], 0);
    }
    start_table(out, STRINGS, count);
    buffer_add(out, (struct slice){(const char *)offsets, count * sizeof *offsets});
}

static void add_code(struct buffer *out) {
    ADD_WORDS(out, 1, 0, SAMPLE_CODE_OFFSET + SAMPLE_CODE_BYTES, SAMPLE_CODE_BYTES / 2);
    ADD_BYTES(out, 0x12, 0, 0x71, 0, 0, 0, 0, 0, 0x0e, 0, 0, 0);
    ADD_BYTES(out, 0, 3, 2, 0, 1, 0, 0, 0, 0x71, 0);
    /* A special opcode is 14 + 15 * the step in pc + the step in lines. */
    ADD_BYTES(out, 10, 0, 14 + 15, 14 + 2, 14 + 15 * 4 - 4, 0);
}

struct buffer dex_sample(const char *const *markers) {
    struct buffer file = {0}, *out = &file;
    buffer_add_text(out, "dex\n035");
    while (!out->failed && out->size < HEADER)
        buffer_add_byte(out, 0);
    add_code(out);
    uint32_t members = here(out);
    ADD_BYTES(out, 0, 0, 3, 0, 0, 8, HEADER, 1, 8, 0, 1, 8, HEADER);
    uint32_t one_int = here(out);
    ADD_WORDS(out, 1, TYPE_I);
    add_strings(out, markers);
    start_table(out, TYPES, 3);
    ADD_WORDS(out, STRING_I, STRING_CLASS, STRING_V);
    start_table(out, PROTOS, 2);
    ADD_WORDS(out, STRING_V, TYPE_V, 0, STRING_V, TYPE_V, one_int);
    start_table(out, METHODS, 3);
    ADD_WORDS(out, TYPE_CLASS, STRING_M, TYPE_CLASS | 1 << 16, STRING_M, TYPE_CLASS, STRING_TWIN);
    start_table(out, CLASSES, 1);
    ADD_WORDS(out, TYPE_CLASS, 1, UINT32_MAX, 0, STRING_FILE, 0, members, 0);
    set_word(out, FILE_SIZE, here(out));
    set_word(out, FILE_SIZE + 4, HEADER);
    set_word(out, FILE_SIZE + 8, 0x12345678);
    return file;
}
