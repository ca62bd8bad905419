/* A method being translated into ops. translate.c checks its structure, and verify.c its types. */
#ifndef VM_TRANSLATION_H
#define VM_TRANSLATION_H

#include "vm/machine.h"

struct vm_translation {
    struct vm *vm;
    struct vm_method *method;
    struct vm_op *ops;
    uint32_t count;
    uint32_t *op_at;       /* for each dex pc, 1 + the index of the op that a jump there runs, or 0 */
    uint8_t *fused_result; /* for each op, the opcode of the move-result fused into it, or 0 */
    bool *starts_block;    /* for each op, whether anything jumps to it */
};

_Noreturn void vm_reject(const struct vm_translation *translation, uint32_t pc, const char *why);
void *vm_method_scratch(const struct vm_translation *translation, uint64_t count, size_t size);

/* Checks each register's number, and that it holds what its instruction needs on every path. */
void vm_verify(const struct vm_translation *translation);

#endif
