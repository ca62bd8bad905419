/*
 * What the core library sees of the machine: how a class is declared in C, and what its methods may do.
 *
 *     struct counter { struct vm_object object; struct vm_string *label; int32_t count; };
 *
 *     static union vm_value counter_add(struct vm *vm, const union vm_value *args) {
 *         struct counter *self = args[0].ref;
 *         if (args[1].i < 0)
 *             vm_throw_new(vm, "java.lang.IllegalArgumentException", "%d", args[1].i);
 *         return vm_int(self->count = args[1].i);
 *     }
 *     static const struct vm_native counter_methods[] = {{"add(I)I", counter_add, 0}, {0}};
 *     const struct vm_library_class counter_classes[] = {
 *         {.name = "x.Counter", .size = sizeof(struct counter), .references = {offsetof(struct counter, label)},
 *          .methods = counter_methods},
 *         {0},
 *     };
 *
 * Failure does not return. A throw, a stop, a limit and a lack of memory all leave a native by longjmp(), so no result
 * needs a check, and a native must own no memory of malloc(): it uses vm_buffer() or an array.
 *
 * Objects never move. Those that a native is passed, allocates, or gets back from a call stay alive until it returns.
 * One that it reads from a field or an array lives only while something else refers to it: vm_keep() it if bytecode
 * runs, or the field is overwritten, before its last use.
 *
 * What a native may rely on, whatever the bytecode does:
 * - The receiver is not null and is of the declaring class. Each argument, and each result of a call, is null or of
 *   the type that the descriptor says. A boolean is 0 or 1, and a byte, a char or a short is in its range.
 * - An array's elements are of its type. Bytecode can reach no field of the C struct, and write no static field.
 * What it may not: that a constructor ran, or ran only once. The zeroed struct must be harmless, and any call into
 * bytecode may have changed any object. An interface's methods must not cast the receiver to a struct.
 *
 * Class names are those of Class.getName(): "java.util.Map$Entry", "[I", "[Ljava.lang.String;", "int". A `const char *`
 * name or signature must be a literal, or live as long as the program, because it is looked up by its address.
 */
#ifndef VM_NATIVE_H
#define VM_NATIVE_H

#include "base/buffer.h"

struct vm;
struct vm_class;

/* Values and objects */

/* A boolean, a byte, a char and a short are in `i`. A long or a double is one argument, not two. */
union vm_value {
    int64_t j;
    int32_t i;
    float f;
    double d;
    void *ref;
};

#define VM_VOID ((union vm_value){.j = 0})

static inline union vm_value vm_int(int32_t value) {
    return (union vm_value){.j = (uint32_t)value};
}

static inline union vm_value vm_long(int64_t value) {
    return (union vm_value){.j = value};
}

static inline union vm_value vm_float(float value) {
    return (union vm_value){.f = value};
}

static inline union vm_value vm_double(double value) {
    return (union vm_value){.d = value};
}

static inline union vm_value vm_ref(void *object) {
    return (union vm_value){.ref = object};
}

/* The first member of every object. Only `class` is the library's to read. */
struct vm_object {
    struct vm_class *class;
    uint32_t identity;
    uint16_t lock_count;
    uint8_t shape;
    bool is_marked;
};

struct vm_array {
    struct vm_object object;
    int32_t length;
    int64_t elements[];
};

/* VM_ELEMENTS(uint16_t, chars)[i]. References are `void *`, and booleans `uint8_t`, where any byte but 0 is true. */
#define VM_ELEMENTS(type, array) ((type *)(array)->elements) /* NOLINT(bugprone-macro-parentheses): a type */

/* The machine knows these three layouts. The library declares their classes, with these sizes and references. */

struct vm_string {
    struct vm_object object;
    struct vm_array *chars; /* a char[] that is never written again; NULL is the empty string */
    int32_t hash;           /* the library's */
};

struct vm_mirror { /* java.lang.Class. Bytecode cannot make one, so `class` is always set. */
    struct vm_object object;
    struct vm_class *class;
};

struct vm_throwable { /* the VM's own exceptions run no constructor: it sets the first three */
    struct vm_object object;
    struct vm_string *message;
    struct vm_throwable *cause;
    struct vm_array *backtrace;             /* from vm_backtrace() */
    struct vm_array *suppressed, *elements; /* this and `elements` belong to the library */
    bool has_cause;
};

/* Declaring classes */

enum vm_access { /* as in a DEX file */
                 VM_PUBLIC = 0x1,
                 VM_PRIVATE = 0x2,
                 VM_PROTECTED = 0x4,
                 VM_STATIC = 0x8,
                 VM_FINAL = 0x10,
                 VM_BRIDGE = 0x40,
                 VM_NATIVE = 0x100,
                 VM_INTERFACE = 0x200,
                 VM_ABSTRACT = 0x400,
                 VM_SYNTHETIC = 0x1000,
                 VM_ENUM = 0x4000,
};

/* args[0] is the receiver, unless the method is static. */
typedef union vm_value vm_function(struct vm *vm, const union vm_value *args);

/* A method of a library class, always public. Abstract methods need not be listed: dispatch goes by signature alone. */
struct vm_native {
    const char *signature; /* "indexOf(Ljava/lang/String;I)I", "<init>()V", or "<clinit>()V", which is static */
    vm_function *function; /* NULL hides an inherited method that would be wrong here: a call stops the run */
    uint32_t flags;        /* VM_STATIC or 0 */
};

enum { VM_MAX_REFERENCES = 8 };

/*
 * A class that is declared here hides the app's of the same name, unless it is a fallback. Its supertypes are taken to
 * be all that it has on Android, so name each, even one that the library does not declare. App classes may extend any
 * that is not final.
 */
struct vm_library_class {
    const char *name;
    const char *super;      /* NULL for java.lang.Object */
    const char *interfaces; /* separated by spaces; may be NULL */
    uint32_t flags;         /* VM_FINAL, VM_ABSTRACT, VM_INTERFACE, VM_ENUM */
    bool is_fallback;       /* not part of Android, so the app's own copy wins */
    uint32_t size;          /* of the struct, which starts with the superclass's; 0 if it adds nothing */
    uint16_t references[VM_MAX_REFERENCES]; /* offsets of the pointers to objects that it adds */
    const struct vm_native *methods;        /* ends in {0}; may be NULL. An interface's are defaults or static. */
    const struct vm_native *more_methods;   /* the same, for a table that classes share or another file holds */
    const char *statics; /* "out:Ljava/io/PrintStream; MAX_VALUE:I", which <clinit> sets; may be NULL */
};

/*
 * The library defines these two. The list ends in NULL, and each of its tables in {0}. Arrays inherit Object's methods,
 * clone() too. The machine needs Object, Class, String, Cloneable, Serializable, Throwable, Error, and of java.lang:
 * NullPointerException, ArithmeticException, ArrayIndexOutOfBoundsException, ArrayStoreException, ClassCastException,
 * NegativeArraySizeException, IllegalMonitorStateException, StackOverflowError, OutOfMemoryError, AbstractMethodError,
 * IncompatibleClassChangeError, InstantiationError, ExceptionInInitializerError and NoClassDefFoundError.
 */
extern const struct vm_library_class *const vm_library[];

/* Appends what printStackTrace() prints, as UTF-8. */
void vm_describe_throwable(struct vm *vm, struct vm_throwable *throwable, struct buffer *out);

/* Classes */

/* Never NULL: an undefined class gets a placeholder, which stops the run when something depends on it. */
struct vm_class *vm_class(struct vm *vm, const char *name);
struct vm_class *vm_find_class(struct vm *vm, struct slice name); /* no primitive; NULL if nobody defines it */
struct vm_class *vm_array_class(struct vm *vm, struct vm_class *element);

const char *vm_class_name(const struct vm_class *class);
char vm_class_kind(const struct vm_class *class);                /* its descriptor's first letter: L, [, I, Z, V... */
struct vm_class *vm_class_element(const struct vm_class *class); /* NULL unless it is an array */
uint32_t vm_class_flags(struct vm *vm, const struct vm_class *class);
struct vm_class *vm_class_super(struct vm *vm, const struct vm_class *class); /* NULL for Object and primitives */
bool vm_class_is_library(const struct vm_class *class);
struct vm_mirror *vm_class_mirror(struct vm *vm, struct vm_class *class);
void vm_initialize(struct vm *vm, struct vm_class *class);

/* The deobfuscated name, if known: for error messages, never for the program. It lives as long as a vm_buffer(). */
const char *vm_shown_class(struct vm *vm, const struct vm_class *class);

/* Whether the class is declared inside another. If so, appends its simple name, which is empty if it is anonymous. */
bool vm_add_nested_name(struct vm *vm, const struct vm_class *class, struct buffer *out);

static inline struct vm_class *vm_class_of(const void *object) {
    return ((const struct vm_object *)object)->class;
}

bool vm_is_subtype(struct vm *vm, struct vm_class *class, struct vm_class *of);
bool vm_is_instance(struct vm *vm, const void *object, const char *class_name); /* false for null */
void *vm_cast(struct vm *vm, void *object, const char *class_name); /* null passes; else ClassCastException */
void vm_check_store(struct vm *vm, const struct vm_array *array, const void *object); /* ArrayStoreException */

/* A static field of a library class, by the name in `statics`. It initialises the class. References in it are roots. */
union vm_value *vm_static(struct vm *vm, const char *class_name, const char *name);

/* Allocation. All memory is zeroed. A full heap throws OutOfMemoryError. */

void *vm_new(struct vm *vm, const char *class_name); /* initialises the class, and runs no constructor */
void *vm_new_of(struct vm *vm, struct vm_class *class);
struct vm_array *vm_new_array(struct vm *vm, const char *array_class_name, int64_t length); /* "[I" */
struct vm_array *vm_new_array_of(struct vm *vm, struct vm_class *array_class, int64_t length);
void *vm_clone(struct vm *vm, const void *object); /* a shallow copy of an object or an array */
size_t vm_element_size(const struct vm_array *array);
int32_t vm_identity_hash(struct vm *vm, void *object); /* the same in every run */

void *vm_keep(struct vm *vm, void *object);

/* For loops: vm_release() unroots all objects and frees all buffers that were obtained since vm_scope(). */
size_t vm_scope(const struct vm *vm);
void vm_release(struct vm *vm, size_t scope);

/*
 * An empty buffer that is freed when the native ends; if memory ran out for it, the run stops then. Its size is not
 * limited: vm_reserve() before a large addition.
 */
struct buffer *vm_buffer(struct vm *vm);
void vm_reserve(struct vm *vm, struct buffer *buffer,
                uint64_t more); /* OutOfMemoryError if the heap could not hold it */

/* Strings */

struct vm_text {
    const uint16_t *units; /* never NULL */
    int32_t length;
};

struct vm_text vm_text_of(struct vm *vm, const struct vm_string *string); /* NullPointerException for null */
struct vm_string *vm_new_string(struct vm *vm, const uint16_t *units, int64_t length); /* NULL units: fill ->chars in */
struct vm_string *vm_string_from_utf8(struct vm *vm, struct slice text);               /* modified UTF-8 too */
struct vm_string *vm_intern(struct vm *vm, struct vm_string *string);
void vm_add_utf8(struct buffer *out, struct vm_text text); /* a lone surrogate becomes ?, as in Java */

/* Calls. `args` start with the receiver, and are checked like bytecode's. A null receiver throws. */

union vm_value vm_call_virtual(struct vm *vm, const char *signature, const union vm_value *args);

/* A static method, a constructor, or the method that this very class has or inherits, as with `super`. */
union vm_value vm_call_exact(struct vm *vm, struct vm_class *class, const char *signature, const union vm_value *args);
bool vm_has_method(struct vm *vm, struct vm_class *class, const char *signature); /* for vm_call_exact() */

/* VM_CALL(vm, "equals(Ljava/lang/Object;)Z", vm_ref(a), vm_ref(b)).i */
#define VM_CALL(vm, signature, ...) vm_call_virtual(vm, signature, (const union vm_value[]){__VA_ARGS__})

/* Runs `body`, and returns what it threw, or NULL. A stop passes through. */
struct vm_throwable *vm_try(struct vm *vm, void (*body)(struct vm *vm, void *context), void *context);

/* Throwing and stopping */

_Noreturn void vm_throw(struct vm *vm, struct vm_throwable *throwable);
_Noreturn void vm_throw_new(struct vm *vm, const char *class_name, const char *format, ...) PRINTF_LIKE(3, 4);
_Noreturn void vm_throw_plain(struct vm *vm, const char *class_name); /* with no message */
void *vm_not_null(struct vm *vm, void *object);                       /* else NullPointerException */

/* Ends the run, past every handler, with "unsupported: ..." and the stack. Use it instead of guessing a result. */
_Noreturn void vm_unsupported(struct vm *vm, const char *format, ...) PRINTF_LIKE(2, 3);
_Noreturn void vm_exit(struct vm *vm, int32_t status); /* System.exit() */

/* Counts work against the limit on steps: about one for each element visited. Allocation and calls count themselves. */
void vm_charge(struct vm *vm, uint64_t steps);

/* Stacks */

enum { VM_NATIVE_LINE = -2 };

struct vm_place {
    const char *class_name, *method;
    const char *file; /* NULL if the class names none */
    int32_t line;     /* or VM_NATIVE_LINE. With no line table it is the dex pc and `file` is NULL, as on Android. */
};

/*
 * The stack, innermost first, without the frames that construct `throwable` or fill in its trace. `throwable` may be
 * NULL.
 */
struct vm_array *vm_backtrace(struct vm *vm, const struct vm_throwable *throwable);
int32_t vm_backtrace_depth(const struct vm_array *backtrace); /* 0 for NULL */
struct vm_place vm_backtrace_place(struct vm *vm, const struct vm_array *backtrace, int32_t index);

/* Output, in UTF-8 */

enum vm_stream { VM_OUT, VM_ERR };

void vm_write(struct vm *vm, enum vm_stream stream, struct slice bytes);

#endif
