/* The field numbers are those of tombstone.proto in Android's debuggerd. */
#include "input/structured/protobuf.h"

#include "formats/protobuf_wire.h"

#include <inttypes.h>

enum { ARCH = 1, FINGERPRINT = 2, TIMESTAMP = 4, PID = 5, TID = 6, COMMAND_LINE = 9, SIGNAL = 10, ABORT_MESSAGE = 14 };
enum { CAUSES = 15, THREADS = 16, MAPPINGS = 17, GUEST_THREADS = 25 };
enum { SIGNAL_NUMBER = 1, SIGNAL_NAME, SIGNAL_CODE, SIGNAL_CODE_NAME };
enum { SIGNAL_HAS_ADDRESS = 8, SIGNAL_ADDRESS };
enum { ENTRY_KEY = 1, ENTRY_VALUE };
enum { THREAD_NAME = 2, THREAD_REGISTERS, THREAD_FRAMES };
enum {
    FRAME_PC = 1,
    FRAME_ABSOLUTE_PC,
    FRAME_SP,
    FRAME_FUNCTION,
    FRAME_FUNCTION_OFFSET,
    FRAME_FILE,
    FRAME_FILE_OFFSET,
    FRAME_BUILD_ID
};
enum { CAUSE_TEXT = 1, CAUSE_MEMORY_ERROR, ERROR_HEAP_OBJECT };
enum { ALLOCATION_TID = 3, ALLOCATION_FRAMES, DEALLOCATION_TID, DEALLOCATION_FRAMES };
enum { MAP_BEGIN = 1, MAP_END, MAP_OFFSET, MAP_READ, MAP_WRITE, MAP_EXECUTE, MAP_NAME, MAP_BUILD_ID };

enum { ARCH_ARM, ARCH_ARM64, ARCH_X86, ARCH_X86_64, ARCH_RISCV64 };

enum { MAX_PROCESS_NAME_LENGTH = 256 }; /* it is repeated for each thread */

#define NUMBER(message, number) wire_find(message, number).value
#define BYTES(message, number) wire_find(message, number).bytes
#define TEXT(message, number) SLICE_ARG(BYTES(message, number))

struct protobuf_printer {
    struct printout *printout;
    struct buffer *out; /* its text */
    struct slice tombstone;
    int digits; /* of an address */
};

static bool next_field(const struct protobuf_printer *printer, struct cursor *cursor, uint64_t number,
                       struct wire_field *field) {
    return printout_goes_on(printer->printout) && wire_next_numbered(cursor, number, field);
}

static void print_build_id(struct buffer *out, struct slice id) {
    if (id.size)
        buffer_printf(out, " (BuildId: %.*s)", SLICE_ARG(id));
}

static void print_frames(const struct protobuf_printer *printer, struct slice owner, uint64_t number) {
    struct cursor cursor = cursor_over(owner);
    struct wire_field field;
    for (unsigned index = 0; next_field(printer, &cursor, number, &field) && cursor_ok(&cursor); index++) {
        struct slice frame = field.bytes;
        buffer_printf(printer->out, "      #%02u pc %0*" PRIx64 "  %.*s", index, printer->digits,
                      NUMBER(frame, FRAME_PC), TEXT(frame, FRAME_FILE));
        if (NUMBER(frame, FRAME_FILE_OFFSET))
            buffer_printf(printer->out, " (offset 0x%" PRIx64 ")", NUMBER(frame, FRAME_FILE_OFFSET));
        if (BYTES(frame, FRAME_FUNCTION).size)
            buffer_printf(printer->out, " (%.*s+%" PRIu64 ")", TEXT(frame, FRAME_FUNCTION),
                          NUMBER(frame, FRAME_FUNCTION_OFFSET));
        print_build_id(printer->out, BYTES(frame, FRAME_BUILD_ID));
        buffer_add_byte(printer->out, '\n');
    }
}

static void print_registers(const struct protobuf_printer *printer, struct slice thread) {
    enum { PER_LINE = 4 };
    struct cursor cursor = cursor_over(thread);
    struct wire_field field;
    unsigned count = 0;
    while (next_field(printer, &cursor, THREAD_REGISTERS, &field)) {
        buffer_printf(printer->out, "%s%-3.*s %0*" PRIx64, count % PER_LINE ? "  " : "    ",
                      TEXT(field.bytes, ENTRY_KEY), printer->digits, NUMBER(field.bytes, ENTRY_VALUE));
        if (++count % PER_LINE == 0)
            buffer_add_byte(printer->out, '\n');
    }
    if (count % PER_LINE)
        buffer_add_byte(printer->out, '\n');
}

static void print_cause(const struct protobuf_printer *printer) {
    struct slice signal = BYTES(printer->tombstone, SIGNAL);
    buffer_printf(printer->out, "signal %" PRIu64 " (%.*s), code %d (%.*s), fault addr ", NUMBER(signal, SIGNAL_NUMBER),
                  TEXT(signal, SIGNAL_NAME), (int32_t)NUMBER(signal, SIGNAL_CODE), TEXT(signal, SIGNAL_CODE_NAME));
    if (NUMBER(signal, SIGNAL_HAS_ADDRESS))
        buffer_printf(printer->out, "0x%0*" PRIx64 "\n", printer->digits, NUMBER(signal, SIGNAL_ADDRESS));
    else
        buffer_add_text(printer->out, "--------\n");
    struct cursor cursor = cursor_over(printer->tombstone);
    for (struct wire_field field; next_field(printer, &cursor, CAUSES, &field);)
        buffer_printf(printer->out, "Cause: %.*s\n", TEXT(field.bytes, CAUSE_TEXT));
    if (BYTES(printer->tombstone, ABORT_MESSAGE).size)
        buffer_printf(printer->out, "Abort message: '%.*s'\n", TEXT(printer->tombstone, ABORT_MESSAGE));
}

static void print_heap_history(const struct protobuf_printer *printer) {
    static const struct {
        const char *verb;
        uint64_t tid, frames;
    } events[] = {{"deallocated", DEALLOCATION_TID, DEALLOCATION_FRAMES},
                  {"allocated", ALLOCATION_TID, ALLOCATION_FRAMES}};
    struct cursor cursor = cursor_over(printer->tombstone);
    for (struct wire_field field; next_field(printer, &cursor, CAUSES, &field);) {
        struct slice object = BYTES(BYTES(field.bytes, CAUSE_MEMORY_ERROR), ERROR_HEAP_OBJECT);
        for (size_t i = 0; i < COUNT_OF(events); i++) {
            if (!BYTES(object, events[i].frames).size)
                continue;
            buffer_printf(printer->out, "\n%s by thread %" PRIu64 ":\n", events[i].verb, NUMBER(object, events[i].tid));
            print_frames(printer, object, events[i].frames);
        }
    }
}

static void print_threads(const struct protobuf_printer *printer, uint64_t number, bool wants_crashed) {
    uint64_t pid = NUMBER(printer->tombstone, PID), crashed = NUMBER(printer->tombstone, TID);
    struct slice process = slice_first(BYTES(printer->tombstone, COMMAND_LINE), MAX_PROCESS_NAME_LENGTH);
    bool awaits_crashed = number == THREADS;
    struct cursor cursor = cursor_over(printer->tombstone);
    for (struct wire_field field; next_field(printer, &cursor, number, &field);) {
        uint64_t tid = NUMBER(field.bytes, ENTRY_KEY);
        struct slice thread = BYTES(field.bytes, ENTRY_VALUE);
        bool is_crashed = awaits_crashed && tid == crashed;
        awaits_crashed &= !is_crashed;
        if (is_crashed != wants_crashed)
            continue;
        if (!wants_crashed)
            buffer_add_text(printer->out, "--- --- --- --- --- --- --- --- --- --- --- --- --- --- --- ---\n");
        buffer_printf(printer->out, "pid: %" PRIu64 ", tid: %" PRIu64 ", name: %.*s", pid, tid,
                      TEXT(thread, THREAD_NAME));
        if (process.size)
            buffer_printf(printer->out, "  >>> %.*s <<<", SLICE_ARG(process));
        buffer_add_byte(printer->out, '\n');
        if (wants_crashed)
            print_cause(printer);
        print_registers(printer, thread);
        buffer_add_text(printer->out, "\nbacktrace:\n");
        print_frames(printer, thread, THREAD_FRAMES);
    }
}

/* Only the code, which is what places an address. */
static void print_memory_map(const struct protobuf_printer *printer) {
    const char *heading = "\nmemory map (code only):\n";
    struct cursor cursor = cursor_over(printer->tombstone);
    for (struct wire_field field; next_field(printer, &cursor, MAPPINGS, &field) && cursor_ok(&cursor);) {
        struct slice map = field.bytes;
        uint64_t begin = NUMBER(map, MAP_BEGIN), end = NUMBER(map, MAP_END);
        if (!NUMBER(map, MAP_EXECUTE))
            continue;
        buffer_printf(printer->out, "%s    %0*" PRIx64 "-%0*" PRIx64 " %c%cx %8" PRIx64 " %8" PRIx64 "  %.*s", heading,
                      printer->digits, begin, printer->digits, end - 1, NUMBER(map, MAP_READ) ? 'r' : '-',
                      NUMBER(map, MAP_WRITE) ? 'w' : '-', NUMBER(map, MAP_OFFSET), end - begin, TEXT(map, MAP_NAME));
        print_build_id(printer->out, BYTES(map, MAP_BUILD_ID));
        buffer_add_byte(printer->out, '\n');
        heading = "";
    }
}

bool protobuf_is_tombstone(struct slice head) {
    struct cursor cursor = cursor_over(head);
    uint8_t tag = cursor_u8(&cursor);
    /* 32-bit arm is architecture 0, and a zero is left out. */
    return tag == (ARCH << 3 | WIRE_VARINT) ? cursor_u8(&cursor) < '\t' : tag == (FINGERPRINT << 3 | WIRE_BYTES);
}

/* It holds U+FFFD, which a text reader puts for bytes that are not UTF-8. */
static bool was_read_as_text(struct slice tombstone) {
    return slice_contains(tombstone, "\xef\xbf\xbd");
}

static bool check_whole(struct slice tombstone, struct unstack_error *error) {
    struct cursor cursor = cursor_over(tombstone);
    for (struct wire_field field; wire_next(&cursor, &field);)
        continue;
    if (!cursor_ok(&cursor) && was_read_as_text(tombstone))
        return fail(error, UNSTACK_DAMAGED,
                    "a protobuf tombstone that was read as UTF-8 text, which ruined it; save the bytes of "
                    "getTraceInputStream() as they are");
    return cursor_check(&cursor, "the protobuf tombstone", error);
}

bool protobuf_to_text(struct slice tombstone, struct printout *out, struct unstack_error *error) {
    static const char *const abis[] = {[ARCH_ARM] = "arm",
                                       [ARCH_ARM64] = "arm64",
                                       [ARCH_X86] = "x86",
                                       [ARCH_X86_64] = "x86_64",
                                       [ARCH_RISCV64] = "riscv64"};
    bool is_whole = check_whole(tombstone, error);
    /* Each large number in it is wrong, so no frame can be trusted. */
    if (!is_whole && was_read_as_text(tombstone))
        return false;
    uint64_t arch = NUMBER(tombstone, ARCH);
    struct buffer *text = &out->text;
    struct protobuf_printer printer = {out, text, tombstone, arch == ARCH_ARM || arch == ARCH_X86 ? 8 : 16};
    buffer_printf(text,
                  "*** *** *** *** *** *** *** *** *** *** *** *** *** *** *** ***\n"
                  "Build fingerprint: '%.*s'\nABI: '%s'\nTimestamp: %.*s\n",
                  TEXT(tombstone, FINGERPRINT), arch < COUNT_OF(abis) ? abis[arch] : "unknown",
                  TEXT(tombstone, TIMESTAMP));
    print_threads(&printer, THREADS, true);
    print_heap_history(&printer);
    print_memory_map(&printer);
    print_threads(&printer, THREADS, false);
    print_threads(&printer, GUEST_THREADS, false);
    return text->failed ? fail_no_memory(error) : is_whole;
}
