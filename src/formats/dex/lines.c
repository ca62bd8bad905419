/* A method's debug stream: a small program that emits rows of dex pc and line. */
#include "formats/dex/code.h"

enum debug_opcode {
    END_SEQUENCE,
    ADVANCE_PC,
    ADVANCE_LINE,
    START_LOCAL,
    START_GENERIC_LOCAL,
    END_LOCAL,
    RESTART_LOCAL,
    END_PROLOGUE,
    BEGIN_EPILOGUE,
    SET_FILE, /* ART's stack traces pay it no heed: they name the class's file */
    FIRST_SPECIAL,
};

enum { LINE_BASE = -4, LINE_RANGE = 15 };

static void skip_numbers(struct cursor *cursor, uint64_t count) {
    for (; count > 0 && cursor_ok(cursor); count--)
        cursor_uleb(cursor);
}

/* A failed cursor reads as END_SEQUENCE. */
static bool read_row(struct dex_lines *lines) {
    static const uint8_t operands[FIRST_SPECIAL] = {
        [START_LOCAL] = 3, [START_GENERIC_LOCAL] = 4, [END_LOCAL] = 1, [RESTART_LOCAL] = 1, [SET_FILE] = 1,
    };
    int opcode = cursor_u8(&lines->cursor);
    for (; opcode < FIRST_SPECIAL; opcode = cursor_u8(&lines->cursor)) {
        if (opcode == END_SEQUENCE)
            return false;
        if (opcode == ADVANCE_PC)
            lines->row_pc += (uint32_t)cursor_uleb(&lines->cursor);
        else if (opcode == ADVANCE_LINE)
            lines->row_line += (uint32_t)cursor_sleb(&lines->cursor);
        else
            skip_numbers(&lines->cursor, operands[opcode]);
    }
    lines->row_pc += (uint32_t)((opcode - FIRST_SPECIAL) / LINE_RANGE);
    lines->row_line += (uint32_t)((opcode - FIRST_SPECIAL) % LINE_RANGE + LINE_BASE);
    return true;
}

struct dex_lines dex_lines_of(const struct dex_code *code) {
    struct dex_lines lines = {.cursor = cursor_at(code->file, code->debug_offset), .passed_line = DEX_NO_ROW};
    if (code->debug_offset == 0)
        return lines;
    lines.row_line = (uint32_t)cursor_uleb(&lines.cursor);
    skip_numbers(&lines.cursor, cursor_uleb(&lines.cursor)); /* the parameters' names */
    lines.has_row = read_row(&lines);
    return lines;
}

bool dex_lines_advance(struct dex_lines *lines, uint64_t pc, int64_t *line, struct unstack_error *error) {
    for (; lines->has_row && lines->row_pc < pc; lines->has_row = read_row(lines))
        lines->passed_line = lines->row_line;
    *line = lines->has_row && lines->row_pc == pc ? lines->row_line : lines->passed_line;
    return cursor_check(&lines->cursor, "a method's line table", error);
}

bool dex_line_at(const struct dex_code *code, uint64_t pc, int64_t *line, struct unstack_error *error) {
    struct dex_lines lines = dex_lines_of(code);
    return dex_lines_advance(&lines, pc, line, error);
}
