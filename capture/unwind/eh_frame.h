/* What the two halves of the .eh_frame reader share: finding a function's entry, and running its program. */
#ifndef UNWIND_EH_FRAME_H
#define UNWIND_EH_FRAME_H

#include "unwind/internal.h"

/* An FDE, with what its CIE adds. */
struct frame_entry {
    unwind_word start, size; /* of the code */
    unwind_word code_factor;
    unwind_offset data_factor;
    uint8_t encoding, return_register;
    bool is_signal_frame, has_augmentation_data;
    struct cursor common_program, program;
};

/* A pointer in one of the DW_EH_PE encodings. */
unwind_word unstack__read_encoded(struct cursor *cursor, uint8_t encoding);

bool unstack__run_frame_program(struct frame_entry *entry, unwind_word address, struct unwind_row *row);

#endif
