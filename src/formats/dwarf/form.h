/* How attribute values are encoded. */
#ifndef FORMATS_DWARF_FORM_H
#define FORMATS_DWARF_FORM_H

#include "base/cursor.h"
#include "formats/dwarf/constants.h"

/* What the size of a form depends on. */
struct dwarf_encoding {
    uint8_t version, address_size, offset_size;
};

/* As stored: an index or offset is not yet followed. An inline string or block is its position in the section. */
struct value {
    uint64_t number;
    uint32_t form;  /* 0 if there is no value */
    uint32_t extra; /* a block's size, or DW_FORM_LLVM_addrx_offset's offset */
};

enum { VARIABLE_SIZE = UINT8_MAX };

/* In bytes, or VARIABLE_SIZE, also for an unknown form. */
uint8_t form_size(uint64_t form, struct dwarf_encoding encoding);

/* An unknown form fails the cursor, as nothing after it can be found. */
struct value form_read(struct cursor *cursor, uint64_t form, struct dwarf_encoding encoding);

/* Consumes a unit or table that starts with its length, which also tells 32-bit from 64-bit DWARF. */
struct cursor form_split_unit(struct cursor *section, struct dwarf_encoding *encoding);

#endif
