/* A method's body: its instructions, try blocks and source lines. A dex pc counts 16-bit units from its start. */
#ifndef FORMATS_DEX_CODE_H
#define FORMATS_DEX_CODE_H

#include "formats/dex/dex.h"

enum { DEX_UNIT_BYTES = 2 };

/* Plain data that borrows the file's bytes. */
struct dex_code {
    struct slice file;
    struct slice instructions;
    uint32_t offset; /* of the first instruction in `file`; 0 for a method without code */
    uint32_t debug_offset;
    uint16_t registers, ins, try_count;
};

/* `code_offset` is a member's. If that is 0, the code is empty. */
bool dex_code(const struct dex *dex, uint32_t code_offset, struct dex_code *code, struct unstack_error *error);

static inline uint32_t dex_code_units(const struct dex_code *code) {
    return (uint32_t)(code->instructions.size / DEX_UNIT_BYTES);
}

enum dex_pc_kind {
    DEX_PC_PAST_END,
    DEX_PC_INSIDE,      /* the middle of an instruction, or the data of a switch or an array */
    DEX_PC_INSTRUCTION, /* the start of one that is no invoke */
    DEX_PC_INVOKE,
};

bool dex_pc_kind(const struct dex_code *code, uint64_t pc, enum dex_pc_kind *kind, struct unstack_error *error);

/* Lines */

#define DEX_NO_ROW ((int64_t)-1)

/* As ART has it: the first row at exactly `pc`, else the last before it, else DEX_NO_ROW. 0 is a line like any other.
 */
bool dex_line_at(const struct dex_code *code, uint64_t pc, int64_t *line, struct unstack_error *error);

/* The same for many pcs in rising order, in one pass. */
struct dex_lines {
    struct cursor cursor;
    uint32_t row_pc, row_line; /* the first row that has not been passed */
    bool has_row;
    int64_t passed_line;
};

struct dex_lines dex_lines_of(const struct dex_code *code);
bool dex_lines_advance(struct dex_lines *lines, uint64_t pc, int64_t *line, struct unstack_error *error);

/* Try blocks */

struct dex_try {
    uint32_t start, units;
    struct cursor handlers;
    uint64_t typed_left;
    bool has_catch_all;
};

struct dex_handler {
    uint32_t type; /* DEX_NO_INDEX catches everything */
    uint32_t pc;
};

/* `index` is below code->try_count. Take the handlers in the order that they are tried, and then check the block. */
struct dex_try dex_try_block(const struct dex_code *code, uint16_t index);
bool dex_next_handler(struct dex_try *block, struct dex_handler *handler);

static inline bool dex_try_check(const struct dex_try *block, struct unstack_error *error) {
    return cursor_check(&block->handlers, "a try block", error);
}

#endif
