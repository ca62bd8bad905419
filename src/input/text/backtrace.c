/* Stacks that a program prints of itself, as bare return addresses. */
#include "base/scan.h"
#include "input/text/layout.h"

/* Code is never mapped this low, and it keeps "#3: 42 items" from being a frame. */
enum { MIN_CODE_ADDRESS = 0x8000, MIN_ADDRESS_LENGTH = 7 };

/* What a logger may have put before the path is left out. */
static struct slice path_at_end(struct slice text) {
    if (slice_starts(text, "/") || slice_starts(text, "./") || !slice_contains(text, " "))
        return text;
    size_t start = slice_find(text, " /");
    return start == NOT_FOUND ? slice_after_last(text, " ") : slice_from(text, start + 1);
}

/* glibc's backtrace_symbols(): "PATH(+0x1f2a4) [0xABS]", "PATH(name+0x18) [0xABS]" or "PATH() [0xABS]". */
static bool read_glibc_frame(struct slice message, struct parsed_frame *parsed) {
    struct native_address *address = &parsed->frame.printed;
    if (!slice_ends(message, "]"))
        return false;
    struct slice number = slice_after_last(message, "["), before = slice_trim(slice_before_last(message, "["));
    if (!scan_0x(&number, &address->number) || !slice_is(number, "]"))
        return false;
    struct slice inside = NO_SLICE;
    if (slice_ends(before, ")") && slice_contains(before, "(")) {
        inside = slice_after_last(slice_first(before, before.size - 1), "(");
        before = slice_before_last(before, "(");
    } else if (!slice_starts(before, "/") && !slice_starts(before, "./")) {
        return false;
    }
    struct slice offset = slice_after_last(inside, "+"), path = path_at_end(before);
    parsed->frame.file.path = path;
    parsed->frame.text = slice_from(message, path.size ? (size_t)(path.data - message.data) : 0);
    address->role = ROLE_RETURN;
    address->kind = ADDRESS_ABSOLUTE;
    if (slice_starts(inside, "+")) {
        address->kind = ADDRESS_ELF;
        return path.size && scan_0x(&offset, &address->number);
    }
    address->symbol = slice_before_last(inside, "+");
    address->has_symbol_offset = scan_0x(&offset, &address->symbol_offset);
    return path.size && (address->has_symbol_offset || (inside.size == 0 && address->number >= MIN_CODE_ADDRESS));
}

/* printf's %p, its %u, or its %d, which turns the upper half of a 32-bit space negative. */
static bool read_absolute(struct slice word, uint64_t *address) {
    if (word.size < MIN_ADDRESS_LENGTH)
        return false;
    bool is_negative = scan_text(&word, "-");
    if (!(scan_0x(&word, address) || scan_decimal(&word, address)) || word.size)
        return false;
    if (is_negative)
        *address = (uint32_t)-*address;
    return *address >= MIN_CODE_ADDRESS;
}

/* The recipe built on _Unwind_Backtrace and dladdr: "#3: 3047840152  _Z18dvmFindClassNoInitPKc  libdvm.so". */
static bool read_recipe_frame(struct slice text, struct parsed_frame *parsed) {
    struct frame *frame = &parsed->frame;
    if (!layout_next_index(&text, parsed) || !scan_text(&text, ":"))
        return false;
    struct slice number = scan_word(&text);
    if (!read_absolute(number, &frame->printed.number))
        return false;
    struct slice last = path_at_end(text);
    if (slice_contains(last, ".so") || slice_starts(last, "/")) {
        frame->file.path = last;
        text = slice_trim(slice_first(text, text.size - last.size));
    }
    frame->printed.kind = ADDRESS_ABSOLUTE;
    frame->printed.role = ROLE_RETURN;
    frame->printed.symbol = slice_is(text, "(null)") ? NO_SLICE : text;
    frame->kind = layout_kind_of(frame);
    /* A decimal number with nothing to vouch for it is more likely a count or a time. */
    return frame->file.path.size || slice_starts(number, "0x") || slice_starts(text, "_Z");
}

static bool read_frame(struct slice message, struct parsed_frame *parsed) {
    if (read_glibc_frame(message, parsed))
        return true;
    *parsed = (struct parsed_frame){0};
    return read_recipe_frame(message, parsed);
}

const struct layout_family backtrace_family = {.read_frame = read_frame, .marks = "#["};
