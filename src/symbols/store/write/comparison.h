/* Which of two copies of a library with the same code answers better. Sizes and sections do not show damage. */
#ifndef SYMBOLS_STORE_WRITE_COMPARISON_H
#define SYMBOLS_STORE_WRITE_COMPARISON_H

#include "symbols/files/binary_files.h"

/* How the new copy compares with the stored one. */
enum copy_rank {
    COPY_DAMAGED, /* it fails where the stored one does not */
    COPY_WORSE,
    COPY_EQUAL,
    COPY_BETTER,
    COPY_CONFLICT, /* neither is damaged, and they give different lines or names */
};

enum elf_detail { HOLDS_NOTHING, HOLDS_EXPORTS, HOLDS_MINI_DEBUG_INFO, HOLDS_NAMES, HOLDS_LINES };

/* What the file holds, judged by its sections. `file` may be NULL. */
enum elf_detail detail_of(const struct elf_file *file);

/* These fail only when memory runs out. */

/* Looks up addresses all over the code in both, through their companions. */
bool compare_answers(struct binary *offered, struct binary *stored, enum copy_rank *rank, struct unstack_error *error);

/* `best` is the offered library's debug file, or itself. The look-ups are spared where the sections settle it. */
bool compare_copies(struct binary *offered, struct elf_file *best, struct binary *stored, enum copy_rank *rank,
                    struct unstack_error *error);

#endif
