/* A method on its way from the file to the interpreter. translate.c checks its structure, and verify.c its types. */
#ifndef VM_DRAFT_H
#define VM_DRAFT_H

#include "vm/machine.h"

struct vm_draft {
    struct vm *vm;
    struct vm_method *method;
    struct vm_op *ops;
    uint32_t count;
    uint32_t *op_at;    /* for each dex pc, one more than the index of the op that a jump there runs, or 0 */
    uint8_t *takes;     /* for each op, the opcode of the move-result that it took in, or 0 */
    bool *starts_block; /* for each op, whether anything jumps to it */
};

_Noreturn void vm_reject(const struct vm_draft *draft, uint32_t pc, const char *why);
void *vm_draft_memory(const struct vm_draft *draft, uint64_t count, size_t size);

/* Checks each register's number, and that it holds what its instruction needs on every path. */
void vm_verify(const struct vm_draft *draft);

#endif
