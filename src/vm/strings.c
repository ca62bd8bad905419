/* Strings: allocation, interning, and conversion between UTF-16 and UTF-8. */
#include "formats/dex/mutf8.h"
#include "vm/machine.h"

struct vm_text vm_text_of(struct vm *vm, const struct vm_string *string) {
    static const uint16_t nothing[1];
    if (!string)
        vm_throw_plain(vm, "java.lang.NullPointerException");
    struct vm_array *chars = string->chars;
    return chars ? (struct vm_text){VM_ELEMENTS(uint16_t, chars), chars->length} : (struct vm_text){nothing, 0};
}

struct vm_string *vm_new_string(struct vm *vm, const uint16_t *units, int64_t length) {
    struct vm_array *chars = vm_new_array_of(vm, vm->chars_class, length);
    if (units)
        memcpy(chars->elements, units, (size_t)length * sizeof *units);
    struct vm_string *string = vm_keep(vm, vm_allocate(vm, vm->string_class));
    string->chars = chars;
    return string;
}

struct vm_string *vm_string_from_utf8(struct vm *vm, struct slice text) {
    size_t scope = vm_scope(vm);
    struct buffer *modified = vm_buffer(vm), *units = vm_buffer(vm);
    vm_charge(vm, text.size);
    mutf8_from_utf8(text, modified);
    for (struct cursor rest = cursor_over(buffer_slice(modified)); cursor_left(&rest);) {
        uint16_t unit = mutf8_next_unit(&rest);
        buffer_add(units, (struct slice){(const char *)&unit, sizeof unit});
    }
    vm_require_memory(vm, !modified->failed && !units->failed);
    struct vm_string *string = vm_new_string(vm, (const uint16_t *)units->data, (int64_t)(units->size / 2));
    vm_release(vm, scope);
    return vm_keep(vm, string);
}

struct vm_string *vm_intern(struct vm *vm, struct vm_string *string) {
    struct vm_text text = vm_text_of(vm, string);
    struct slice key = {(const char *)text.units, (size_t)text.length * sizeof *text.units};
    vm_charge(vm, STEPS_OF_LOOKUP + (uint64_t)text.length);
    struct vm_string *known = table_get(&vm->heap.strings, key);
    if (known)
        return known;
    /* Pin the table's key: malformed code may run a constructor on the string again, and replace its chars. */
    vm_pin(vm, string->chars);
    vm_require_memory(vm, table_put(&vm->heap.strings, key, string));
    return vm_pin(vm, string);
}

struct vm_string *vm_string_constant(struct vm *vm, const struct dex *dex, uint32_t index) {
    struct slice text;
    vm_require(vm, dex_string(dex, index, &text, vm_error(vm)));
    size_t scope = vm_scope(vm);
    struct vm_string *string = vm_intern(vm, vm_string_from_utf8(vm, text));
    vm_release(vm, scope);
    return string;
}

void vm_add_utf8(struct buffer *out, struct vm_text text) {
    const uint32_t half_mask = 0xfc00, high = 0xd800, low = 0xdc00;
    for (int32_t i = 0; i < text.length; i++) {
        uint32_t character = text.units[i];
        if ((character & half_mask) == high && i + 1 < text.length && (text.units[i + 1] & half_mask) == low)
            character = 0x10000 + ((character - high) << 10) + (text.units[++i] - low);
        buffer_add_character(out, is_surrogate(character) ? '?' : character);
    }
}
