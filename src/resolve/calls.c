#include "resolve/calls.h"

#include "base/cursor.h"

/* Returns zero where there is no code; zero is not a call in any of these instruction sets. */
static uint32_t code_at(const struct binary *binary, uint64_t address, size_t size) {
    struct cursor cursor = cursor_over(binary_code(binary, address, size));
    return (uint32_t)cursor_uint(&cursor, size);
}

/* BL, BLR, and BLR with pointer authentication. */
static bool is_arm64_call(uint32_t word) {
    return (word & 0xfc000000) == 0x94000000 || (word & 0xfffffc1f) == 0xd63f0000 || (word & 0xfefff800) == 0xd63f0800;
}

/* Nothing here tells Thumb from ARM code, so both are tried. An ARM call may be conditional. */
static bool arm_call_ends_at(const struct binary *binary, uint64_t end) {
    uint32_t word = code_at(binary, end - 4, 4), first = word & 0xffff, second = word >> 16;
    bool is_thumb_call = ((first & 0xf800) == 0xf000 && (second & 0xc000) == 0xc000) || (second & 0xff87) == 0x4780;
    bool is_arm_call =
        (word & 0x0f000000) == 0x0b000000 || (word & 0xfe000000) == 0xfa000000 || (word & 0x0ffffff0) == 0x012fff30;
    return is_thumb_call || (end % 4 == 0 && is_arm_call);
}

/* The size of the CALL through a register or memory whose first three bytes these are, or 0. */
static unsigned x86_indirect_call_size(uint32_t bytes) {
    if ((bytes & 0x38ff) != 0x10ff)
        return 0;
    unsigned mode = bytes >> 14 & 3, base = bytes >> 8 & 7;
    bool has_index = mode != 3 && base == 4;
    base = has_index ? bytes >> 16 & 7 : base;
    unsigned displacement = mode == 1 ? 1 : mode == 2 || (mode == 0 && base == 5) ? 4 : 0;
    return 2U + has_index + displacement;
}

static bool x86_call_ends_at(const struct binary *binary, uint64_t end) {
    enum { MAX_CALL_BYTES = 7 };
    struct slice code = NO_SLICE;
    for (size_t size = MAX_CALL_BYTES; size >= 2 && !code.size; size--) {
        code = binary_code(binary, end - size, size);
        code = code.size == size ? code : NO_SLICE;
    }
    for (; code.size >= 2; code = slice_from(code, 1)) {
        struct cursor cursor = cursor_over(code);
        uint32_t start = (uint32_t)cursor_uint(&cursor, code.size == 2 ? 2 : 3);
        if (x86_indirect_call_size(start) == code.size || (code.size == 5 && (start & 0xff) == 0xe8))
            return true;
    }
    return false;
}

static bool x86_call_starts_at(const struct binary *binary, uint64_t start) {
    bool has_rex_prefix = (code_at(binary, start, 1) & 0xf0) == 0x40;
    return code_at(binary, start, 1) == 0xe8 || x86_indirect_call_size(code_at(binary, start + has_rex_prefix, 2));
}

static bool is_x86(enum abi abi) {
    return abi == ABI_X86 || abi == ABI_X86_64;
}

static enum call_check call_check_of(bool is_so) {
    return is_so ? CALL_FOUND : CALL_ABSENT;
}

enum call_check follows_call(const struct binary *binary, uint64_t address) {
    enum abi abi = binary_info(binary)->abi;
    if (binary_code(binary, address - 1, 1).size == 0)
        return CALL_UNKNOWN;
    if (abi == ABI_ARM64)
        return call_check_of(address % 4 == 0 && is_arm64_call(code_at(binary, address - 4, 4)));
    if (abi == ABI_ARM)
        return call_check_of(arm_call_ends_at(binary, address));
    return is_x86(abi) ? call_check_of(x86_call_ends_at(binary, address)) : CALL_UNKNOWN;
}

enum call_check is_within_call(const struct binary *binary, uint64_t address) {
    enum abi abi = binary_info(binary)->abi;
    if (binary_code(binary, address, 1).size == 0)
        return CALL_UNKNOWN;
    if (abi == ABI_ARM64)
        return call_check_of(is_arm64_call(code_at(binary, address & ~(uint64_t)3, 4)));
    if (abi == ABI_ARM)
        return call_check_of(arm_call_ends_at(binary, address + 2) || arm_call_ends_at(binary, address + 4));
    /* On x86 an unwinder points one byte before the return address, and a person at the call's first byte. */
    return is_x86(abi) ? call_check_of(x86_call_ends_at(binary, address + 1) || x86_call_starts_at(binary, address))
                       : CALL_UNKNOWN;
}
