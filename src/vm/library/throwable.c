/* Throwable, its stack trace, and the exceptions that pure code throws. */
#include "vm/library/library.h"

#define ELEMENT LANG(StackTraceElement)
#define ELEMENT_ARRAY "[Ljava.lang.StackTraceElement;"
#define THROWABLE_ARRAY "[Ljava.lang.Throwable;"
#define THROWN SELF(vm_throwable)

struct trace_element {
    struct vm_object object;
    struct vm_string *class_name, *method, *file;
    int32_t line;
};

NATIVE(element_init) {
    struct trace_element *self = REF(0);
    self->class_name = NOT_NULL(1);
    self->method = NOT_NULL(2);
    self->file = REF(3);
    self->line = INT(4);
    return VM_VOID;
}

RETURNS_REF(element_class, SELF(trace_element)->class_name)
RETURNS_REF(element_method, SELF(trace_element)->method)
RETURNS_REF(element_file, SELF(trace_element)->file)
RETURNS_INT(element_line, SELF(trace_element)->line)
RETURNS_INT(element_is_native, SELF(trace_element)->line == VM_NATIVE_LINE)

NATIVE(element_equals) {
    struct trace_element *a = REF(0), *b = REF(1);
    return vm_int(b && vm_class_of(a) == vm_class_of(b) && a->line == b->line &&
                  object_equals(vm, a->method, b->method) && object_equals(vm, a->class_name, b->class_name) &&
                  object_equals(vm, a->file, b->file));
}

NATIVE(element_to_string) {
    struct trace_element *self = REF(0);
    struct string_builder *out = builder_new(vm);
    builder_add_object(vm, out, self->class_name);
    builder_add_ascii(vm, out, ".");
    builder_add_object(vm, out, self->method);
    builder_add_ascii(vm, out, self->line == VM_NATIVE_LINE ? "(Native Method" : self->file ? "(" : "(Unknown Source");
    if (self->line != VM_NATIVE_LINE && self->file)
        builder_add_object(vm, out, self->file);
    if (self->line >= 0) { /* Android prints it with no file too: it is then the dex pc, which retracing needs */
        builder_add_ascii(vm, out, ":");
        builder_add_object(vm, out, string_of_value(vm, 'I', vm_int(self->line)));
    }
    builder_add_ascii(vm, out, ")");
    return vm_ref(builder_string(vm, out));
}

static const struct vm_native element_methods[] = {
    METHOD("<init>(" STRING STRING STRING "I)V", element_init),
    METHOD("getClassName()" STRING, element_class),
    METHOD("getMethodName()" STRING, element_method),
    METHOD("getFileName()" STRING, element_file),
    METHOD("getLineNumber()I", element_line),
    METHOD("isNativeMethod()Z", element_is_native),
    METHOD("equals(" OBJECT ")Z", element_equals),
    METHOD("hashCode()I", NULL),
    METHOD("toString()" STRING, element_to_string),
    {0},
};

struct vm_array *stack_trace_elements(struct vm *vm, struct vm_throwable *throwable) {
    if (!throwable->elements) {
        struct vm_array *elements = vm_new_array(vm, ELEMENT_ARRAY, vm_backtrace_depth(throwable->backtrace));
        for (int32_t i = 0; i < elements->length; i++) {
            struct vm_place place = vm_backtrace_place(vm, throwable->backtrace, i);
            struct trace_element *element = ITEMS(elements)[i] = vm_new(vm, "java.lang.StackTraceElement");
            element->class_name = string_of(vm, place.class_name);
            element->method = string_of(vm, place.method);
            element->file = place.file ? string_of(vm, place.file) : NULL;
            element->line = place.line;
        }
        throwable->elements = elements;
    }
    return vm_keep(vm, throwable->elements);
}

static void construct(struct vm *vm, struct vm_throwable *self, void *message, void *cause, bool has_cause) {
    ASK(self, "fillInStackTrace()" THROWABLE);
    self->message = message;
    self->cause = cause;
    self->has_cause = has_cause;
}

PERFORMS(init_plain, construct(vm, REF(0), NULL, NULL, false))
PERFORMS(init_message, construct(vm, REF(0), REF(1), NULL, false))
PERFORMS(init_both, construct(vm, REF(0), REF(1), REF(2), true))
PERFORMS(init_cause, construct(vm, REF(0), REF(1) ? string_of_object(vm, REF(1)) : NULL, REF(1), true))
RETURNS_SELF(fill_in, (THROWN->backtrace = vm_backtrace(vm, THROWN), THROWN->elements = NULL))
RETURNS_REF(get_message, THROWN->message)
RETURNS(get_localized_message, ASK(REF(0), "getMessage()" STRING))
RETURNS_REF(get_cause, THROWN->cause)
RETURNS_REF(get_stack_trace, vm_clone(vm, stack_trace_elements(vm, THROWN)))
RETURNS_REF(get_suppressed,
            THROWN->suppressed ? vm_clone(vm, THROWN->suppressed) : vm_new_array(vm, THROWABLE_ARRAY, 0))

NATIVE(init_assertion) {
    bool is_cause = vm_is_instance(vm, REF(1), "java.lang.Throwable");
    construct(vm, REF(0), string_of_object(vm, REF(1)), is_cause ? REF(1) : NULL, is_cause);
    return VM_VOID;
}

NATIVE(set_cause) {
    if (THROWN->has_cause || THROWN->cause)
        vm_throw_new(vm, ILLEGAL_STATE, "Can't overwrite cause with %s",
                     REF(1) ? utf8_of(vm, text_of_chars(vm, string_of_object(vm, REF(1)))) : "a null");
    if (REF(1) == REF(0))
        vm_throw_new(vm, ILLEGAL_ARGUMENT, "Self-causation not permitted");
    THROWN->cause = REF(1);
    THROWN->has_cause = true;
    return args[0];
}

NATIVE(set_stack_trace) {
    struct vm_array *elements = vm_clone(vm, ARRAY(1));
    for (int32_t i = 0; i < elements->length; i++)
        vm_not_null(vm, ITEMS(elements)[i]);
    THROWN->elements = elements;
    return VM_VOID;
}

NATIVE(add_suppressed) {
    if (NOT_NULL(1) == REF(0))
        vm_throw_new(vm, ILLEGAL_ARGUMENT, "Self-suppression not permitted");
    struct vm_array *before = get_suppressed(vm, args).ref;
    THROWN->suppressed = array_resized(vm, before, (int64_t)before->length + 1);
    ITEMS(THROWN->suppressed)[before->length] = REF(1);
    return VM_VOID;
}

NATIVE(throwable_to_string) {
    struct vm_string *message = ASK(REF(0), "getLocalizedMessage()" STRING).ref;
    struct string_builder *out = builder_new(vm);
    builder_add_object(vm, out, string_of(vm, vm_class_name(vm_class_of(REF(0)))));
    if (message) {
        builder_add_ascii(vm, out, ": ");
        builder_add_object(vm, out, message);
    }
    return vm_ref(builder_string(vm, out));
}

struct trace_printer {
    struct string_builder *out;
    struct buffer *seen; /* the addresses of the throwables so far, which are kept alive */
};

static void print_line(struct vm *vm, struct string_builder *out, int depth, const char *before, void *object,
                       const char *after) {
    size_t scope = vm_scope(vm);
    builder_repeat(vm, out, '\t', depth);
    builder_add_ascii(vm, out, before);
    builder_add_object(vm, out, object);
    builder_add_ascii(vm, out, after);
    vm_release(vm, scope);
}

static bool was_seen(struct vm *vm, struct buffer *seen, void *throwable) {
    vm_charge(vm, seen->size / sizeof throwable);
    for (size_t at = 0; at < seen->size; at += sizeof throwable)
        if (memcmp(seen->data + at, &throwable, sizeof throwable) == 0)
            return true;
    vm_reserve(vm, seen, sizeof throwable);
    buffer_add(seen, (struct slice){(const char *)&throwable, sizeof throwable});
    return false;
}

static void print_frames(struct vm *vm, struct string_builder *out, int depth, struct vm_array *frames,
                         struct vm_array *outer) {
    int32_t own = frames->length;
    for (int32_t other = outer ? outer->length : 0; own > 0 && other > 0; own--, other--)
        if (!object_equals(vm, ITEMS(frames)[own - 1], ITEMS(outer)[other - 1]))
            break;
    for (int32_t i = 0; i < own; i++)
        print_line(vm, out, depth + 1, "at ", ITEMS(frames)[i], "\n");
    if (own < frames->length)
        print_line(vm, out, depth + 1, "... ", box_of(vm, 'I', vm_int(frames->length - own)), " more\n");
}

static void print_chain(struct vm *vm, struct trace_printer *printing, struct vm_throwable *throwable,
                        struct vm_array *outer, int depth) {
    if (depth > MAX_VM_PRINTED_NESTING)
        vm_unsupported(vm, "printing suppressed exceptions nested deeper than the limit of %d", MAX_VM_PRINTED_NESTING);
    for (const char *caption = depth ? "Suppressed: " : ""; throwable; caption = "Caused by: ") {
        builder_repeat(vm, printing->out, '\t', depth);
        builder_add_ascii(vm, printing->out, caption);
        if (was_seen(vm, printing->seen, vm_keep(vm, throwable))) {
            print_line(vm, printing->out, 0, "[CIRCULAR REFERENCE: ", throwable, "]\n");
            return;
        }
        print_line(vm, printing->out, 0, "", throwable, "\n");
        struct vm_array *frames = stack_trace_elements(vm, throwable), *suppressed = vm_keep(vm, throwable->suppressed);
        print_frames(vm, printing->out, depth, frames, outer);
        for (int32_t i = 0; suppressed && i < suppressed->length; i++)
            print_chain(vm, printing, ITEMS(suppressed)[i], frames, depth + 1);
        throwable = ASK(throwable, "getCause()" THROWABLE).ref;
        outer = frames;
    }
}

struct vm_string *stack_trace_string(struct vm *vm, struct vm_throwable *throwable) {
    struct trace_printer printing = {builder_new(vm), vm_buffer(vm)};
    print_chain(vm, &printing, throwable, NULL, 0);
    return builder_string(vm, printing.out);
}

void vm_describe_throwable(struct vm *vm, struct vm_throwable *throwable, struct buffer *out) {
    vm_add_utf8(out, vm_text_of(vm, stack_trace_string(vm, throwable)));
}

PERFORMS(print_to, ASK1(NOT_NULL(1), "print(" STRING ")V", stack_trace_string(vm, THROWN)))
PERFORMS(print_to_err,
         ASK1(REF(0), "printStackTrace(Ljava/io/PrintStream;)V", vm_static(vm, "java.lang.System", "err")->ref))

static const struct vm_native throwable_methods[] = {
    METHOD("fillInStackTrace()" THROWABLE, fill_in),
    METHOD("getMessage()" STRING, get_message),
    METHOD("getLocalizedMessage()" STRING, get_localized_message),
    METHOD("getCause()" THROWABLE, get_cause),
    METHOD("initCause(" THROWABLE ")" THROWABLE, set_cause),
    METHOD("getStackTrace()[" ELEMENT, get_stack_trace),
    METHOD("setStackTrace([" ELEMENT ")V", set_stack_trace),
    METHOD("addSuppressed(" THROWABLE ")V", add_suppressed),
    METHOD("getSuppressed()[" THROWABLE, get_suppressed),
    METHOD("toString()" STRING, throwable_to_string),
    METHOD("printStackTrace()V", print_to_err),
    METHOD("printStackTrace(Ljava/io/PrintStream;)V", print_to),
    METHOD("printStackTrace(Ljava/io/PrintWriter;)V", print_to),
    {0},
};

static const struct vm_native without_cause[] = {
    METHOD("<init>()V", init_plain), METHOD("<init>(" STRING ")V", init_message), {0}};
static const struct vm_native with_cause[] = {
    METHOD("<init>()V", init_plain),
    METHOD("<init>(" STRING ")V", init_message),
    METHOD("<init>(" STRING THROWABLE ")V", init_both),
    METHOD("<init>(" THROWABLE ")V", init_cause),
    {0},
};
static const struct vm_native assertion_constructors[] = {
    METHOD("<init>()V", init_plain),
    METHOD("<init>(" OBJECT ")V", init_assertion),
    METHOD("<init>(" STRING THROWABLE ")V", init_both),
    {0},
};

/* clang-format off */
#define EXTENDS(class, parent, constructors) {.name = "java." class, .super = "java." parent, .methods = (constructors)}
/* clang-format on */
#define UNCHECKED(class, constructors) EXTENDS(class, "lang.RuntimeException", constructors)
#define BAD_FORMAT(class) EXTENDS("util." class, "util.IllegalFormatException", NULL)

const struct vm_library_class throwable_classes[] = {
    {.name = "java.lang.StackTraceElement",
     .interfaces = SERIALIZABLE,
     .flags = VM_FINAL,
     FIELDS(trace_element, AT(trace_element, class_name), AT(trace_element, method), AT(trace_element, file)),
     .methods = element_methods},
    {.name = "java.lang.Throwable",
     .interfaces = SERIALIZABLE,
     FIELDS(vm_throwable, AT(vm_throwable, message), AT(vm_throwable, cause), AT(vm_throwable, backtrace),
            AT(vm_throwable, suppressed), AT(vm_throwable, elements)),
     .methods = throwable_methods,
     .more_methods = with_cause},
    EXTENDS("lang.Exception", "lang.Throwable", with_cause),
    EXTENDS("lang.Error", "lang.Throwable", with_cause),
    EXTENDS("lang.RuntimeException", "lang.Exception", with_cause),
    UNCHECKED("lang.IllegalArgumentException", with_cause),
    UNCHECKED("lang.IllegalStateException", with_cause),
    UNCHECKED("lang.UnsupportedOperationException", with_cause),
    UNCHECKED("lang.SecurityException", with_cause),
    UNCHECKED("util.ConcurrentModificationException", with_cause),
    UNCHECKED("lang.NullPointerException", without_cause),
    UNCHECKED("lang.ArithmeticException", without_cause),
    UNCHECKED("lang.ArrayStoreException", without_cause),
    UNCHECKED("lang.ClassCastException", without_cause),
    UNCHECKED("lang.NegativeArraySizeException", without_cause),
    UNCHECKED("lang.IllegalMonitorStateException", without_cause),
    UNCHECKED("lang.IndexOutOfBoundsException", without_cause),
    UNCHECKED("util.NoSuchElementException", without_cause),
    UNCHECKED("util.EmptyStackException", NULL),
    EXTENDS("lang.ArrayIndexOutOfBoundsException", "lang.IndexOutOfBoundsException", without_cause),
    EXTENDS("lang.StringIndexOutOfBoundsException", "lang.IndexOutOfBoundsException", without_cause),
    EXTENDS("lang.NumberFormatException", "lang.IllegalArgumentException", without_cause),
    EXTENDS("util.concurrent.CancellationException", "lang.IllegalStateException", without_cause),
    EXTENDS("util.IllegalFormatException", "lang.IllegalArgumentException", NULL),
    EXTENDS("lang.CloneNotSupportedException", "lang.Exception", without_cause),
    EXTENDS("lang.InterruptedException", "lang.Exception", without_cause),
    EXTENDS("lang.ReflectiveOperationException", "lang.Exception", with_cause),
    EXTENDS("lang.ClassNotFoundException", "lang.ReflectiveOperationException", NULL),
    EXTENDS("io.IOException", "lang.Exception", with_cause),
    EXTENDS("io.EOFException", "io.IOException", without_cause),
    EXTENDS("io.UnsupportedEncodingException", "io.IOException", without_cause),
    EXTENDS("io.InterruptedIOException", "io.IOException", without_cause),
    EXTENDS("io.FileNotFoundException", "io.IOException", without_cause),
    EXTENDS("net.ProtocolException", "io.IOException", without_cause),
    EXTENDS("net.UnknownHostException", "io.IOException", without_cause),
    EXTENDS("net.MalformedURLException", "io.IOException", without_cause),
    EXTENDS("security.GeneralSecurityException", "lang.Exception", with_cause),
    EXTENDS("security.NoSuchAlgorithmException", "security.GeneralSecurityException", with_cause),
    EXTENDS("lang.AssertionError", "lang.Error", assertion_constructors),
    EXTENDS("lang.VirtualMachineError", "lang.Error", NULL),
    EXTENDS("lang.InternalError", "lang.VirtualMachineError", with_cause),
    EXTENDS("lang.StackOverflowError", "lang.VirtualMachineError", without_cause),
    EXTENDS("lang.OutOfMemoryError", "lang.VirtualMachineError", without_cause),
    EXTENDS("lang.LinkageError", "lang.Error", without_cause),
    EXTENDS("lang.NoClassDefFoundError", "lang.LinkageError", without_cause),
    EXTENDS("lang.ExceptionInInitializerError", "lang.LinkageError", NULL),
    EXTENDS("lang.UnsatisfiedLinkError", "lang.LinkageError", without_cause),
    EXTENDS("lang.IncompatibleClassChangeError", "lang.LinkageError", without_cause),
    EXTENDS("lang.AbstractMethodError", "lang.IncompatibleClassChangeError", without_cause),
    EXTENDS("lang.InstantiationError", "lang.IncompatibleClassChangeError", without_cause),
    EXTENDS("lang.NoSuchFieldError", "lang.IncompatibleClassChangeError", without_cause),
    EXTENDS("lang.NoSuchMethodError", "lang.IncompatibleClassChangeError", without_cause),
    BAD_FORMAT("IllegalFormatConversionException"),
    BAD_FORMAT("MissingFormatArgumentException"),
    BAD_FORMAT("UnknownFormatConversionException"),
    BAD_FORMAT("IllegalFormatCodePointException"),
    BAD_FORMAT("IllegalFormatPrecisionException"),
    {0},
};
