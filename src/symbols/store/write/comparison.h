/* Which of two copies of a library with the same code answers better. Sizes and sections do not show damage. */
#ifndef SYMBOLS_STORE_WRITE_COMPARISON_H
#define SYMBOLS_STORE_WRITE_COMPARISON_H

#include "symbols/files/binary_files.h"

/* Of the offered copy, beside the stored one. */
enum standing {
    STANDING_DAMAGED, /* it fails where the stored one does not */
    STANDING_WORSE,
    STANDING_EQUAL,
    STANDING_BETTER,
    STANDING_CONFLICT, /* neither is damaged, and they give different lines or names */
};

enum detail { HOLDS_NOTHING, HOLDS_EXPORTS, HOLDS_MINI_DEBUG_INFO, HOLDS_NAMES, HOLDS_LINES };

/* By the sections that it has. `file` may be NULL. */
enum detail detail_of(const struct elf_file *file);

/* These fail only when memory runs out. */

/* Looks up addresses all over the code in both, through their companions. */
bool compare_answers(struct binary *offered, struct binary *stored, enum standing *standing,
                     struct unstack_error *error);

/* `best` is the offered library's debug file, or itself. The look-ups are spared where the sections settle it. */
bool compare_copies(struct binary *offered, struct elf_file *best, struct binary *stored, enum standing *standing,
                    struct unstack_error *error);

#endif
