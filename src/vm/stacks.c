/* Stack traces. A backtrace is an int[] of a method's id and a dex pc for each frame; lines are looked up on demand. */
#include "vm/machine.h"

enum { WORDS_PER_FRAME = 2 };

static bool is_making(const struct vm_method *method, const struct vm_throwable *throwable) {
    struct slice name = method->symbol->name;
    return (slice_is(name, "<init>") || slice_is(name, "fillInStackTrace")) &&
           is_subclass(vm_class_of(throwable), method->class);
}

static int32_t depth_from(const struct vm *vm, const struct vm_frame *top) {
    return top - vm->frames < MAX_VM_BACKTRACE ? (int32_t)(top - vm->frames) : MAX_VM_BACKTRACE;
}

struct vm_array *vm_backtrace(struct vm *vm, const struct vm_throwable *throwable) {
    const struct vm_frame *frame = vm->frame;
    while (throwable && frame > vm->frames && is_making(frame->method, throwable))
        frame--;
    int32_t depth = depth_from(vm, frame);
    vm_charge(vm, (uint64_t)(vm->frame - frame + depth));
    struct vm_array *backtrace = vm_new_array(vm, "[I", (int64_t)depth * WORDS_PER_FRAME);
    for (uint32_t *word = VM_ELEMENTS(uint32_t, backtrace); depth-- > 0; frame--) {
        *word++ = frame->method->name.id;
        *word++ = frame->op ? frame->op->pc : 0;
    }
    return backtrace;
}

int32_t vm_backtrace_depth(const struct vm_array *backtrace) {
    return backtrace ? backtrace->length / WORDS_PER_FRAME : 0;
}

/* A damaged line table is treated as absent, because this function also serves to report other damage. */
static struct vm_place place_of(struct vm *vm, const struct vm_method *method, uint32_t pc) {
    struct vm_place place = {method->class->name, method->name.name, method->class->file, VM_NATIVE_LINE};
    struct unstack_error ignored;
    int64_t line;
    if (!method->ops)
        return place;
    struct dex_lines lines = dex_lines_of(&method->code);
    bool has_line = dex_lines_advance(&lines, pc, &line, &ignored) && line >= 0 && line <= INT32_MAX;
    if (cursor_position(&lines.cursor) > method->code.debug_offset)
        vm->steps_left -= (int64_t)(cursor_position(&lines.cursor) - method->code.debug_offset);
    place.file = has_line ? place.file : NULL;
    place.line = has_line ? (int32_t)line : (int32_t)pc;
    return place;
}

struct vm_place vm_backtrace_place(struct vm *vm, const struct vm_array *backtrace, int32_t index) {
    const uint32_t *words = (const uint32_t *)backtrace->elements + (size_t)index * WORDS_PER_FRAME;
    vm_charge(vm, STEPS_OF_LOOKUP);
    return place_of(vm, vm->methods.items[words[0] - 1], words[1]);
}

void vm_describe_stack(struct vm *vm, struct buffer *out) {
    int64_t fewest_steps = vm->steps_left - (int64_t)MAX_VM_STOP_LINE_BYTES;
    for (int32_t i = 0; i < depth_from(vm, vm->frame) && vm->steps_left > fewest_steps; i++) {
        const struct vm_frame *frame = vm->frame - i;
        struct vm_place place = place_of(vm, frame->method, frame->op ? frame->op->pc : 0);
        buffer_printf(out, "\tat %s.%s(", place.class_name, place.method);
        if (place.line == VM_NATIVE_LINE)
            buffer_add_text(out, "Native Method)\n");
        else
            buffer_printf(out, "%s:%d)\n", place.file ? place.file : "Unknown Source", place.line);
    }
}
