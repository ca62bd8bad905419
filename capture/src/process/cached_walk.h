/*
 * The fast walk. Rows are cached by address. Most say no more than "the frame is this large, and the return address
 * and the frame pointer lie there", which fits one word: a stack of such frames is walked with three registers.
 * Any other frame sends the walk back to its start, to go through the cached rows with all registers.
 */
#ifndef PROCESS_CACHED_WALK_H
#define PROCESS_CACHED_WALK_H

#include "process/machine.h"

/* The walk with all registers. They are of an interrupted frame, or else of the capturing function, which is left out.
 */
void unstack__walk(struct unwinder *unwinder, struct unwind_registers *registers, bool is_interrupted,
                   struct unstack_stack *stack);

/* From the registers of the function that captures, which is left out. */
void unstack__walk_own(struct unwind_registers *registers, struct unstack_stack *stack);

/* From a ucontext_t of this thread, or of one that stands still. */
void unstack__walk_context(const void *ucontext, bool is_own_thread, struct unstack_stack *stack);

#endif
