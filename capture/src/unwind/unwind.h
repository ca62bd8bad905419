/*
 * The unwinder: a pure function of registers, tables and a checked read. It has no state, and calls nothing outside.
 *
 * Whatever describes a frame, be it .eh_frame, .ARM.exidx, the kernel's signal frame or a frame pointer, is first
 * turned into a row: how to find the caller's registers from this frame's. Rows can be cached, and one function applies
 * them.
 */
#ifndef UNWIND_UNWIND_H
#define UNWIND_UNWIND_H

#include "unstack/capture.h"
#include "unwind/memory.h"

/* Relative to the CFA, the stack pointer before the call. */
enum rule {
    RULE_SAME,
    RULE_UNDEFINED,
    RULE_AT_OFFSET,
    RULE_IS_OFFSET,
    RULE_IN_REGISTER,
    RULE_AT_EXPRESSION,
    RULE_IS_EXPRESSION,
};

enum row_kind {
    ROW_FROM_TABLE,
    ROW_GUESSED, /* there is no table */
    ROW_BAD_TABLE,
    ROW_NO_CODE,
};

struct row {
    uint8_t kind;
    uint8_t cfa_register; /* REG_COUNT if `cfa_value` is the address of an expression */
    uint8_t return_register;
    bool is_signal_frame; /* its caller was interrupted, and made no call */
    uint8_t rules[REG_COUNT];
    intptr_t cfa_value;
    intptr_t values[REG_COUNT]; /* an offset, a register, or an expression's address */
};

/* How the walk came to a frame. */
struct frame_place {
    uintptr_t pc; /* with its Thumb bit */
    bool is_interrupted, is_guessed;
};

/* A module's .eh_frame_hdr, or its .ARM.exidx on arm. */
struct unwind_table {
    uintptr_t address, size;
};

/* `table` is NULL for an address that lies in no code. */
void unstack__make_row(struct memory *memory, const struct unwind_table *table, struct frame_place place,
                       struct row *row);

/* Whether the code at `pc` returns from a signal handler. If so, and `row` is not NULL, it gets that frame's row. */
bool unstack__signal_row(struct memory *memory, uintptr_t pc, struct row *row);

struct unwinder {
    struct memory *memory;
    void (*find_row)(struct unwinder *unwinder, struct frame_place place, struct row *row);
};

/* `registers` are of an interrupted frame, or else of the function that captures, which is left out. */
void unstack__walk(struct unwinder *unwinder, struct registers *registers, bool is_interrupted,
                   struct unstack_stack *stack);

/* A frame pointer further up than this is taken for some other value that its register holds. */
enum { MAX_GUESSED_FRAME = 1 << 20 };

/* Within this folder. The table readers return ROW_GUESSED, and leave the row alone, where they have no entry. */

enum row_kind unstack__eh_frame_row(struct memory *memory, struct unwind_table table, uintptr_t address,
                                    struct row *row);
enum row_kind unstack__exidx_row(struct memory *memory, struct unwind_table table, uintptr_t address, struct row *row);

/* Runs the DWARF expression whose length lies at `expression`. `cfa`, unless it is NULL, starts on the stack. */
bool unstack__evaluate(struct memory *memory, uintptr_t expression, const struct registers *registers,
                       const uintptr_t *cfa, uintptr_t *result);

#endif
