#include "formats/dex/code.h"

#include "formats/dex/instruction.h"

enum { TRY_BYTES = 8 };

bool dex_code(const struct dex *dex, uint32_t code_offset, struct dex_code *code, struct unstack_error *error) {
    *code = (struct dex_code){.file = dex->bytes};
    if (code_offset == 0)
        return true;
    struct cursor item = cursor_at(dex->bytes, code_offset);
    code->registers = cursor_u16(&item);
    code->ins = cursor_u16(&item);
    cursor_u16(&item); /* outs_size */
    code->try_count = cursor_u16(&item);
    code->debug_offset = cursor_u32(&item);
    uint64_t units = cursor_u32(&item);
    code->offset = (uint32_t)cursor_position(&item);
    code->instructions = cursor_bytes(&item, units * DEX_UNIT_BYTES);
    return cursor_check(&item, "a method's code", error);
}

bool dex_pc_kind(const struct dex_code *code, uint64_t pc, enum dex_pc_kind *kind, struct unstack_error *error) {
    *kind = pc < dex_code_units(code) ? DEX_PC_INSIDE : DEX_PC_PAST_END;
    struct dex_instruction instruction;
    for (uint32_t at = 0; *kind == DEX_PC_INSIDE && at <= pc; at += instruction.units) {
        if (!dex_decode(code, at, &instruction, error))
            return false;
        if (at == pc && !dex_is_payload(instruction.opcode))
            *kind = dex_is_invoke(instruction.opcode) ? DEX_PC_INVOKE : DEX_PC_INSTRUCTION;
    }
    return true;
}

struct dex_try dex_try_block(const struct dex_code *code, uint16_t index) {
    uint64_t padding = code->instructions.size % sizeof(uint32_t);
    uint64_t tries = (uint64_t)code->offset + code->instructions.size + padding;
    struct cursor item = cursor_at(code->file, tries + (uint64_t)index * TRY_BYTES);
    struct dex_try block = {.start = cursor_u32(&item)};
    block.units = cursor_u16(&item);
    /* The item lies before its handlers, so if it is cut short, so are they. */
    block.handlers = cursor_at(code->file, tries + (uint64_t)code->try_count * TRY_BYTES + cursor_u16(&item));
    int64_t count = cursor_sleb(&block.handlers);
    block.has_catch_all = count <= 0;
    block.typed_left = count < 0 ? -(uint64_t)count : (uint64_t)count;
    return block;
}

bool dex_next_handler(struct dex_try *block, struct dex_handler *handler) {
    if (block->typed_left > 0) {
        block->typed_left--;
        handler->type = (uint32_t)cursor_uleb(&block->handlers);
    } else if (block->has_catch_all) {
        block->has_catch_all = false;
        handler->type = DEX_NO_INDEX;
    } else {
        return false;
    }
    handler->pc = (uint32_t)cursor_uleb(&block->handlers);
    return cursor_ok(&block->handlers);
}
