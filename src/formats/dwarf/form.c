#include "formats/dwarf/form.h"

uint8_t form_size(uint64_t form, struct dwarf_encoding encoding) {
    switch (form) {
    case DW_FORM_flag_present:
    case DW_FORM_implicit_const:
        return 0;
    case DW_FORM_data1:
    case DW_FORM_flag:
    case DW_FORM_ref1:
    case DW_FORM_strx1:
    case DW_FORM_addrx1:
        return 1;
    case DW_FORM_data2:
    case DW_FORM_ref2:
    case DW_FORM_strx2:
    case DW_FORM_addrx2:
        return 2;
    case DW_FORM_strx3:
    case DW_FORM_addrx3:
        return 3;
    case DW_FORM_data4:
    case DW_FORM_ref4:
    case DW_FORM_ref_sup4:
    case DW_FORM_strx4:
    case DW_FORM_addrx4:
        return 4;
    case DW_FORM_data8:
    case DW_FORM_ref8:
    case DW_FORM_ref_sig8:
    case DW_FORM_ref_sup8:
        return 8;
    case DW_FORM_data16:
        return 16;
    case DW_FORM_addr:
        return encoding.address_size;
    case DW_FORM_ref_addr:
        return encoding.version == 2 ? encoding.address_size : encoding.offset_size;
    case DW_FORM_strp:
    case DW_FORM_line_strp:
    case DW_FORM_sec_offset:
    case DW_FORM_strp_sup:
    case DW_FORM_GNU_ref_alt:
    case DW_FORM_GNU_strp_alt:
        return encoding.offset_size;
    default:
        return VARIABLE_SIZE;
    }
}

static struct value read_block(struct cursor *cursor, uint64_t size) {
    struct value block = {cursor_position(cursor), DW_FORM_block, (uint32_t)size};
    cursor_skip(cursor, size);
    return block;
}

static struct value read_fixed(struct cursor *cursor, uint64_t form, uint8_t size) {
    if (size == VARIABLE_SIZE) {
        cursor_fail(cursor);
        return (struct value){0};
    }
    return size > 8 ? read_block(cursor, (uint64_t)size)
                    : (struct value){cursor_uint(cursor, (size_t)size), (uint32_t)form, 0};
}

struct value form_read(struct cursor *cursor, uint64_t form, struct dwarf_encoding encoding) {
    while (form == DW_FORM_indirect)
        form = cursor_uleb(cursor);
    struct value value = {cursor_position(cursor), (uint32_t)form, 0};
    switch (form) {
    case DW_FORM_string:
        cursor_string(cursor);
        return value;
    case DW_FORM_block:
    case DW_FORM_exprloc:
        return read_block(cursor, cursor_uleb(cursor));
    case DW_FORM_block1:
        return read_block(cursor, cursor_u8(cursor));
    case DW_FORM_block2:
        return read_block(cursor, cursor_u16(cursor));
    case DW_FORM_block4:
        return read_block(cursor, cursor_u32(cursor));
    case DW_FORM_sdata:
        value.number = (uint64_t)cursor_sleb(cursor);
        return value;
    case DW_FORM_udata:
    case DW_FORM_ref_udata:
    case DW_FORM_strx:
    case DW_FORM_addrx:
    case DW_FORM_loclistx:
    case DW_FORM_rnglistx:
    case DW_FORM_GNU_addr_index:
    case DW_FORM_GNU_str_index:
        value.number = cursor_uleb(cursor);
        return value;
    case DW_FORM_LLVM_addrx_offset:
        value.number = cursor_uleb(cursor);
        value.extra = cursor_u32(cursor);
        return value;
    default:
        return read_fixed(cursor, form, form_size(form, encoding));
    }
}

struct cursor form_split_unit(struct cursor *section, struct dwarf_encoding *encoding) {
    uint64_t length = cursor_u32(section);
    encoding->offset_size = length == UINT32_MAX ? 8 : 4;
    return cursor_split(section, length == UINT32_MAX ? cursor_u64(section) : length);
}
