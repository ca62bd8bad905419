/* Starting the VM, enforcing its limits, and ending a run. */
#include "vm/machine.h"

#include <inttypes.h>
#include <stdio.h>

#define SPARE_C_STACK MEBIBYTES(4) /* for the recursion that has limits of its own, such as loading supertypes */

struct unstack_error *vm_error(struct vm *vm) {
    return &vm->outcome->error;
}

static _Noreturn void end_run(struct vm *vm, enum vm_end end) {
    vm->outcome->end = end;
    longjmp(vm->stop, 1);
}

void vm_stop_with_error(struct vm *vm) {
    vm->outcome->stack.size = 0;
    vm_describe_stack(vm, &vm->outcome->stack);
    end_run(vm, VM_STOPPED);
}

PRINTF_LIKE(3, 0)
static void set_error(struct vm *vm, enum unstack_error_code code, const char *format, va_list arguments) {
    vm_error(vm)->code = code;
    vsnprintf(vm_error(vm)->message, sizeof vm_error(vm)->message, format, arguments);
}

void vm_stop(struct vm *vm, enum unstack_error_code code, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    set_error(vm, code, format, arguments);
    va_end(arguments);
    vm_stop_with_error(vm);
}

void vm_malformed(struct vm *vm, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    set_error(vm, UNSTACK_DAMAGED, format, arguments);
    va_end(arguments);
    error_prefix(vm_error(vm), "malformed code");
    vm_stop_with_error(vm);
}

void vm_unsupported(struct vm *vm, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    set_error(vm, UNSTACK_UNSUPPORTED, format, arguments);
    va_end(arguments);
    error_prefix(vm_error(vm), "unsupported");
    vm_stop_with_error(vm);
}

void vm_stop_without_memory(struct vm *vm) {
    vm_stop(vm, UNSTACK_NO_MEMORY, "out of memory");
}

static const char *shown_name(struct vm *vm, const char *class_name, struct slice member) {
    struct buffer *name = vm_buffer(vm);
    if (vm->options.add_shown_name)
        vm->options.add_shown_name(vm->options.context, slice_of(class_name), member, name);
    else
        buffer_printf(name, "%s%s%.*s", class_name, member.size ? "." : "", SLICE_ARG(member));
    return buffer_text(name);
}

const char *vm_shown_class(struct vm *vm, const struct vm_class *class) {
    if (!class->element)
        return shown_name(vm, class->name, slice_of(""));
    struct buffer *name = vm_buffer(vm);
    buffer_printf(name, "%s[]", vm_shown_class(vm, class->element));
    return buffer_text(name);
}

const char *vm_shown_member(struct vm *vm, const struct vm_class *class, const struct vm_symbol *member) {
    return shown_name(vm, class->name, member->text);
}

void vm_stop_missing(struct vm *vm, const struct vm_class *class, const struct vm_symbol *member) {
    buffer_printf(&vm->outcome->lacking, "%s.%s", class->name, member->text.data);
    vm_stop(vm, UNSTACK_UNSUPPORTED, "the %s %s is in neither the app nor the core library",
            slice_starts(member->type, "(") ? "method" : "field", vm_shown_member(vm, class, member));
}

void vm_exit(struct vm *vm, int32_t status) {
    vm->outcome->status = status;
    end_run(vm, VM_CALLED_EXIT);
}

void vm_out_of_steps(struct vm *vm) {
    vm_stop(vm, UNSTACK_LIMIT, "the run passed the limit of %" PRIu64 " steps; --max-steps raises it",
            vm->options.max_steps);
}

void vm_charge(struct vm *vm, uint64_t steps) {
    if (vm->steps_left < 0 || steps > (uint64_t)vm->steps_left)
        vm_out_of_steps(vm);
    vm->steps_left -= (int64_t)steps;
}

void vm_write(struct vm *vm, enum vm_stream stream, struct slice bytes) {
    uint64_t room = vm->options.max_output_bytes - vm->output_bytes;
    struct slice allowed = bytes.size > room ? slice_first(bytes, (size_t)room) : bytes;
    vm->output_bytes += allowed.size;
    vm_require(vm, vm->options.write(vm->options.context, stream, allowed, vm_error(vm)));
    if (allowed.size < bytes.size)
        vm_stop(vm, UNSTACK_LIMIT, "the output passed the limit of %" PRIu64 " bytes; --max-output raises it",
                vm->options.max_output_bytes);
}

void vm_count_metadata(struct vm *vm, uint64_t bytes) {
    vm_charge(vm, bytes / BYTES_PER_STEP);
    vm->metadata_bytes += bytes;
    if (vm->metadata_bytes > MAX_VM_METADATA_BYTES)
        vm_stop(vm, UNSTACK_LIMIT, "the classes and their code passed the limit of %" PRIu64 " MiB",
                MAX_VM_METADATA_BYTES >> 20);
}

void *vm_permanent(struct vm *vm, size_t count, size_t size) {
    vm_count_metadata(vm, (uint64_t)count * size);
    void *memory = arena_alloc(&vm->arena, count ? count : 1, size);
    vm_require_memory(vm, memory);
    return memory;
}

struct slice vm_permanent_text(struct vm *vm, struct slice text) {
    char *copy = vm_permanent(vm, text.size + 1, 1);
    if (text.size)
        memcpy(copy, text.data, text.size);
    return (struct slice){copy, text.size};
}

struct slice vm_take_text(struct vm *vm) {
    struct slice text = buffer_slice(&vm->text);
    vm_require_memory(vm, !vm->text.failed);
    vm_charge(vm, STEPS_OF_LOOKUP + text.size);
    vm->text.size = 0;
    return text;
}

struct vm_run {
    struct vm *vm;
    void (*body)(struct vm *vm, void *context);
    void *context;
    struct vm_throwable *uncaught;
};

static void describe_uncaught(struct vm *vm, void *context) {
    const struct vm_run *run = context;
    vm_describe_throwable(vm, run->uncaught, &vm->outcome->stack);
}

static void run_body(struct vm_run *run) {
    struct vm *vm = run->vm;
    vm->object_class = vm_class(vm, "java.lang.Object");
    vm->string_class = vm_class(vm, "java.lang.String");
    vm->chars_class = vm_class(vm, "[C");
    vm->throwable_class = vm_class(vm, "java.lang.Throwable");
    run->uncaught = vm_try(vm, run->body, run->context);
    if (!run->uncaught)
        return;
    vm->outcome->end = VM_THREW;
    /* Printing the exception needs heap, even when it is an OutOfMemoryError. */
    if (vm->options.max_heap_bytes < UINT64_MAX - MAX_VM_REPORT_BYTES)
        vm->options.max_heap_bytes += MAX_VM_REPORT_BYTES;
    if (vm_try(vm, describe_uncaught, run)) {
        vm->outcome->stack.size = 0;
        buffer_printf(&vm->outcome->stack, "%s (which threw again as it was printed)\n",
                      vm_class_of(run->uncaught)->name);
    }
}

static void *run_on_own_stack(void *context) {
    struct vm_run *run = context;
    run->vm->c_stack_start = (uintptr_t)__builtin_frame_address(0);
    if (setjmp(run->vm->stop) == 0)
        run_body(run);
    vm_unwind_to(run->vm, run->vm->frames);
    return NULL;
}

/* Pages that are never touched cost nothing, so the stacks have their full size from the start and never move. */
static bool make_stacks(struct vm *vm) {
    const size_t usual_frame = 64, largest_frame = UINT16_MAX + 1;
    size_t depth = (size_t)(vm->options.max_depth < MAX_VM_DEPTH ? vm->options.max_depth : MAX_VM_DEPTH);
    size_t registers = depth * usual_frame + 2 * largest_frame;
    vm->frames = calloc(depth + 1, sizeof *vm->frames);
    vm->registers = calloc(registers + usual_frame, sizeof *vm->registers); /* frames are cleared in whole blocks */
    if (!vm->frames || !vm->registers)
        return false;
    vm->frame = vm->frames;
    vm->frame->registers = vm->registers;
    vm->last_frame = vm->frames + depth;
    vm->registers_end = vm->registers + registers;
    return true;
}

static void free_machine(struct vm *vm) {
    struct id_map *maps[] = {&vm->declared_methods, &vm->declared_fields, &vm->selected_methods,
                             &vm->named_selectors,  &vm->literal_classes, &vm->literal_selectors};
    for (size_t i = 0; i < COUNT_OF(maps); i++)
        id_map_free(maps[i]);
    table_free(&vm->classes_by_descriptor);
    table_free(&vm->symbols);
    arena_free(&vm->arena);
    arena_free(&vm->scratch);
    buffer_free(&vm->text);
    free(vm->frames);
    free(vm->registers);
}

void vm_run(const struct vm_options *options, void (*body)(struct vm *vm, void *context), void *context,
            struct vm_outcome *outcome) {
    const uint64_t endless = INT64_MAX / 2; /* leaves room for the refunds of forward jumps */
    struct vm vm = {.options = *options, .outcome = outcome};
    vm.steps_left = (int64_t)(options->max_steps < endless ? options->max_steps : endless);
    struct vm_run run = {.vm = &vm, .body = body, .context = context};
    bool has_run = make_stacks(&vm) && call_with_stack(MAX_VM_C_STACK_BYTES + SPARE_C_STACK, run_on_own_stack, &run);
    if (!vm_free_heap(&vm) || !has_run || outcome->stack.failed || outcome->lacking.failed) {
        outcome->end = VM_STOPPED;
        outcome->stack.size = outcome->lacking.size = 0;
        fail_no_memory(&outcome->error);
    }
    free_machine(&vm);
}
