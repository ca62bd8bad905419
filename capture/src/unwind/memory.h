/* The only way that the unwinder sees tables and stacks: a read that can fail, and a cursor on top of it. */
#ifndef UNWIND_MEMORY_H
#define UNWIND_MEMORY_H

#include "unwind/machine.h"

struct memory {
    bool (*read)(struct memory *memory, uintptr_t address, void *out, size_t size);
};

static inline bool memory_word(struct memory *memory, uintptr_t address, uintptr_t *word) {
    return memory->read(memory, address, word, sizeof *word);
}

/* Failure is sticky: a bad read returns 0 and moves the cursor to its end, so a parser checks once for a whole record.
 */
struct cursor {
    struct memory *memory;
    uintptr_t at, end;
    bool failed;
};

static inline struct cursor cursor_at(struct memory *memory, uintptr_t address) {
    return (struct cursor){memory, address, UINTPTR_MAX, false};
}

static inline void cursor_fail(struct cursor *cursor) {
    cursor->failed = true;
    cursor->at = cursor->end;
}

/* Little-endian numbers of up to 8 bytes. */
uint64_t unstack__read_unsigned(struct cursor *cursor, size_t size);
int64_t unstack__read_signed(struct cursor *cursor, size_t size);

uintptr_t unstack__read_uleb(struct cursor *cursor);
intptr_t unstack__read_sleb(struct cursor *cursor);

/* Consumes `size` bytes and returns a cursor over them alone. */
struct cursor unstack__split(struct cursor *cursor, uint64_t size);

static inline uint8_t cursor_u8(struct cursor *cursor) {
    return (uint8_t)unstack__read_unsigned(cursor, 1);
}

static inline uint32_t cursor_u32(struct cursor *cursor) {
    return (uint32_t)unstack__read_unsigned(cursor, 4);
}

#endif
