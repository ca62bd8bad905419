/* A cursor over the target's memory. */
#ifndef UNWIND_CURSOR_H
#define UNWIND_CURSOR_H

#include "unwind/unwind.h"

static inline struct unwind_abi abi_of(const struct unwind_memory *memory) {
    return unwind_abi(unwind_arch_of(memory));
}

/* Truncates to the target's word size, as the target's own arithmetic would. */
static inline unwind_word wrapped(const struct unwind_memory *memory, unwind_word value) {
    return abi_of(memory).word_size == 4 ? (uint32_t)value : value;
}

/* Failure is sticky: a bad read returns 0 and moves the cursor to its end, so a parser checks once for each record. */
struct cursor {
    struct unwind_memory *memory;
    unwind_word at, end;
    bool failed;
};

static inline struct cursor cursor_at(struct unwind_memory *memory, unwind_word address) {
    return (struct cursor){memory, wrapped(memory, address), wrapped(memory, ~(unwind_word)0), false};
}

static inline void cursor_fail(struct cursor *cursor) {
    cursor->failed = true;
    cursor->at = cursor->end;
}

/* Little-endian numbers of up to 8 bytes. */
uint64_t unstack__read_unsigned(struct cursor *cursor, size_t size);
int64_t unstack__read_signed(struct cursor *cursor, size_t size);

unwind_word unstack__read_uleb(struct cursor *cursor);
unwind_offset unstack__read_sleb(struct cursor *cursor);

/* Consumes `size` bytes and returns a cursor over them alone. */
struct cursor unstack__split(struct cursor *cursor, uint64_t size);

static inline uint8_t cursor_u8(struct cursor *cursor) {
    return (uint8_t)unstack__read_unsigned(cursor, 1);
}

static inline uint32_t cursor_u32(struct cursor *cursor) {
    return (uint32_t)unstack__read_unsigned(cursor, 4);
}

#endif
