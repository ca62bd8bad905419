/* Throwing, and unwinding the stack to a handler. */
#include "vm/machine.h"

#include <stdio.h>

void vm_notify_listener(struct vm *vm, enum vm_event event, const struct vm_method *method) {
    for (const struct vm_listener *listener = vm->options.listeners; listener; listener = listener->next)
        listener->hear(listener->context, event, &method->name);
}

void vm_unwind_to(struct vm *vm, const struct vm_frame *frame) {
    for (; vm->frame > frame; vm->frame--) {
        const struct vm_method *method = vm->frame->method;
        if (vm->frame->op)
            vm->steps_left -= vm->frame->op - method->ops + 1 + (int64_t)(method->frame_size / REGISTERS_PER_STEP) -
                              method->entry_charge;
        vm_notify_listener(vm, VM_UNWOUND, method);
    }
}

void vm_throw(struct vm *vm, struct vm_throwable *throwable) {
    vm->thrown = vm_not_null(vm, throwable);
    vm->heap.uses_reserve = false;
    vm_charge(vm, STEPS_OF_THROW);
    longjmp(vm->catcher->jump, 1);
}

/* Runs no constructor, so it also works at the limit on call depth. */
struct vm_throwable *vm_new_throwable(struct vm *vm, const char *class_name, struct slice message) {
    struct vm_class *class = vm_class(vm, class_name);
    if (!is_subclass(class, vm->throwable_class))
        vm_unsupported(vm, "throwing %s: %.*s", class_name, SLICE_ARG(message));
    struct vm_throwable *throwable = vm_keep(vm, vm_allocate(vm, class));
    throwable->message = message.data ? vm_string_from_utf8(vm, message) : NULL;
    throwable->backtrace = vm_backtrace(vm, NULL);
    return throwable;
}

void vm_throw_new(struct vm *vm, const char *class_name, const char *format, ...) {
    struct buffer *message = vm_buffer(vm);
    va_list arguments;
    va_start(arguments, format);
    int size = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    vm_require_memory(vm, size >= 0 && buffer_reserve(message, (size_t)size + 1));
    va_start(arguments, format);
    vsnprintf(message->data, (size_t)size + 1, format, arguments);
    va_end(arguments);
    vm_throw(vm, vm_new_throwable(vm, class_name, (struct slice){message->data, (size_t)size}));
}

void vm_throw_plain(struct vm *vm, const char *class_name) {
    vm_throw(vm, vm_new_throwable(vm, class_name, NO_SLICE));
}

void *vm_not_null(struct vm *vm, void *object) {
    if (!object)
        vm_throw_plain(vm, "java.lang.NullPointerException");
    return object;
}

void vm_overflow_stack(struct vm *vm) {
    vm_throw_new(vm, "java.lang.StackOverflowError", "stack depth %td", vm->frame - vm->frames);
}

struct vm_throwable *vm_try(struct vm *vm, void (*body)(struct vm *vm, void *context), void *context) {
    struct vm_catcher catcher = {.outer = vm->catcher};
    const struct vm_frame *frame = vm->frame;
    size_t scope = vm_scope(vm);
    vm->catcher = &catcher;
    if (setjmp(catcher.jump) == 0) {
        body(vm, context);
        vm->catcher = catcher.outer;
        return NULL;
    }
    vm->catcher = catcher.outer;
    vm_unwind_to(vm, frame);
    vm_release(vm, scope);
    return vm_keep(vm, vm->thrown);
}

static bool catches(struct vm *vm, const struct vm_method *method, struct vm_handler *handler) {
    if (handler->type == DEX_NO_INDEX)
        return true;
    if (!handler->class)
        handler->class = vm_class_at(vm, method->class->dex, handler->type);
    /* The thrown object is a Throwable, so none of its superclasses is missing. */
    return is_subclass(vm_class_of(vm->thrown), handler->class);
}

static bool move_to_handler(struct vm *vm, struct vm_frame *frame) {
    struct vm_method *method = frame->method;
    vm_charge(vm, method->handlers.count);
    for (size_t i = 0; i < method->handlers.count; i++) {
        struct vm_handler *handler = &method->handlers.items[i];
        if (frame->op->pc < handler->start || frame->op->pc >= handler->end || !catches(vm, method, handler))
            continue;
        vm->steps_left += method->ops + handler->target - frame->op - 1;
        frame->op = method->ops + handler->target;
        return true;
    }
    return false;
}

bool vm_find_handler(struct vm *vm, const struct vm_frame *entry) {
    for (; vm->frame >= entry; vm_unwind_to(vm, vm->frame - 1))
        if (vm->frame->op && move_to_handler(vm, vm->frame))
            return true;
    return false;
}
