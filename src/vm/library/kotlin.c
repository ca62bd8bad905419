/* The helpers that Kotlin's compiler calls everywhere. An APK has its own, which win; a library's DEX file has none. */
#include "vm/library/library.h"

#define NULL_POINTER "java.lang.NullPointerException"

/* Kotlin leaves its helper's frame out of the trace. */
static _Noreturn void throw_from_caller(struct vm *vm, const char *class_name, struct vm_string *message) {
    struct vm_throwable *thrown = vm_new(vm, class_name);
    thrown->message = message;
    thrown->backtrace = vm_backtrace(vm, NULL);
    struct vm_array *frames = stack_trace_elements(vm, thrown);
    thrown->elements = array_resized(vm, frames, frames->length - 1);
    memcpy(ITEMS(thrown->elements), ITEMS(frames) + 1, (size_t)thrown->elements->length * sizeof(void *));
    vm_throw(vm, thrown);
}

static void check_parameter(struct vm *vm, const char *exception, void *value, void *name) {
    if (value)
        return;
    struct vm_array *stack = vm_backtrace(vm, NULL);
    if (vm_backtrace_depth(stack) < 2)
        vm_unsupported(vm, "a check of a parameter outside any method");
    struct vm_place caller = vm_backtrace_place(vm, stack, 1);
    struct buffer *text = vm_buffer(vm);
    buffer_printf(text, "Parameter specified as non-null is null: method %s.%s, parameter %s", caller.class_name,
                  caller.method, utf8_of(vm, vm_text_of(vm, string_of_object(vm, name))));
    throw_from_caller(vm, exception, string_of(vm, buffer_text(text)));
}

static struct vm_string *joined(struct vm *vm, void *first, void *second) {
    struct string_builder *out = builder_new(vm);
    builder_add_object(vm, out, first);
    builder_add_object(vm, out, second);
    return builder_string(vm, out);
}

static void check_expression(struct vm *vm, const char *exception, void *value, void *expression) {
    if (!value)
        throw_from_caller(vm, exception, joined(vm, expression, string_of(vm, " must not be null")));
}

static void check_value(struct vm *vm, void *value, struct vm_string *message) {
    if (!value)
        throw_from_caller(vm, NULL_POINTER, message);
}

PERFORMS(value_check, check_value(vm, REF(0), NULL))
PERFORMS(value_check_saying, check_value(vm, REF(0), REF(1)))
PERFORMS(parameter_check, check_parameter(vm, NULL_POINTER, REF(0), REF(1)))
PERFORMS(old_parameter_check, check_parameter(vm, ILLEGAL_ARGUMENT, REF(0), REF(1)))
PERFORMS(expression_check, check_expression(vm, NULL_POINTER, REF(0), REF(1)))
PERFORMS(old_expression_check, check_expression(vm, ILLEGAL_STATE, REF(0), REF(1)))
RETURNS_INT(are_equal, REF(0) ? ASK1(REF(0), "equals(" OBJECT ")Z", REF(1)).i : !REF(1))
RETURNS_INT(compare_ints, COMPARE(INT(0), INT(1)))
RETURNS_INT(compare_longs, COMPARE(LONG(0), LONG(1)))
RETURNS_REF(string_plus, joined(vm, REF(0), REF(1)))

static const struct vm_native intrinsics_methods[] = {
    STATIC("checkNotNull(" OBJECT ")V", value_check),
    STATIC("checkNotNull(" OBJECT STRING ")V", value_check_saying),
    STATIC("checkNotNullParameter(" OBJECT STRING ")V", parameter_check),
    STATIC("checkParameterIsNotNull(" OBJECT STRING ")V", old_parameter_check),
    STATIC("checkNotNullExpressionValue(" OBJECT STRING ")V", expression_check),
    STATIC("checkExpressionValueIsNotNull(" OBJECT STRING ")V", old_expression_check),
    STATIC("areEqual(" OBJECT OBJECT ")Z", are_equal),
    STATIC("compare(II)I", compare_ints),
    STATIC("compare(JJ)I", compare_longs),
    STATIC("stringPlus(" STRING OBJECT ")" STRING, string_plus),
    {0},
};

const struct vm_library_class kotlin_classes[] = {
    {.name = "kotlin.jvm.internal.Intrinsics", .is_fallback = true, .methods = intrinsics_methods}, {0}};
