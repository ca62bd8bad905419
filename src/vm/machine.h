/* The interpreter's internal types and functions. As in native.h, a function that fails leaves by longjmp(). */
#ifndef VM_MACHINE_H
#define VM_MACHINE_H

#include "base/id_map.h"
#include "base/table.h"
#include "formats/dex/classes.h"
#include "formats/dex/code.h"
#include "formats/dex/names.h"
#include "vm/bounds.h"
#include "vm/ops.h"
#include "vm/registers.h"
#include "vm/vm.h"

#include <setjmp.h>

/* An object's `shape` is one of these, or the size of an element in an array of primitives. */
enum { SHAPE_INSTANCE = 0, SHAPE_REFERENCES = 16 };

/* An interned method signature, "name(I)V", or field signature, "name:I". */
struct vm_symbol {
    uint32_t id;
    struct slice text, name, type; /* `type` is a method's descriptor. A NUL follows each. */
};

enum vm_origin { ORIGIN_MISSING, ORIGIN_LIBRARY, ORIGIN_APP, ORIGIN_BUILT_IN /* primitives and arrays */ };
enum vm_class_state { CLASS_LOADING, CLASS_LOADED, CLASS_INITIALIZING, CLASS_READY, CLASS_FAILED };

typedef ARRAY_OF(struct vm_class *) vm_class_list;

struct vm_class {
    struct vm_class **ancestors; /* the superclass chain, from Object down to this class */
    uint32_t depth;              /* this class's index in `ancestors` */
    uint32_t id, flags;
    enum vm_origin origin;
    enum vm_class_state state;
    char kind;
    uint8_t shape;
    bool has_members, has_defaults;
    const char *name, *file;
    struct slice descriptor;
    struct vm_class *super, *element, *array;
    vm_class_list interfaces; /* with the inherited ones, each after those that it extends */
    struct vm_class *last_supertype;

    /* Supertypes that the app names but no file defines. The last member is one outside the platform's packages. */
    struct vm_class *unknown_super, *unknown_interface, *unknown_of_app;

    /* An instance is the library's struct, with pointers at `references`, and then the app's fields as registers. */
    uint32_t struct_size, size;
    ARRAY_OF(uint16_t) references;
    ARRAY_OF(struct vm_field *) statics; /* in the file's order */

    struct vm_mirror *mirror;
    struct vm_throwable *failure; /* what <clinit> threw */
    const struct vm_library_class *declaration;
    struct dex *dex;
    struct dex_class definition;
};

struct vm_field {
    vm_register registers[2]; /* a static's value, unless it is the library's */
    union vm_value value;     /* a static of the library */
    struct vm_class *class;
    const struct vm_symbol *symbol;
    uint32_t flags, offset;
    char kind;
    bool is_stub;
};

struct vm_method {
    struct vm_op *ops; /* NULL until it is translated, and for a native */
    uint32_t frame_size, first_argument;
    uint32_t entry_charge; /* steps charged on entry: see interpret.c */
    uint32_t flags, code_offset;
    struct vm_class *class;
    const struct vm_symbol *symbol;
    struct vm_method_name name;
    vm_function *function;
    struct vm_stub *stub;

    /* From vm_prepare(). The receiver counts as a parameter. */
    struct vm_class **parameters, *result;
    uint32_t parameter_count, argument_registers;

    struct dex_code code;
    ARRAY_OF(struct vm_handler) handlers;
};

/* The method that a virtual call names, before dispatch. */
struct vm_selector {
    uint32_t id;
    struct vm_class *class; /* NULL in a native's call */
    const struct vm_symbol *symbol;
};

struct vm_frame {
    struct vm_method *method;
    vm_register *registers;
    struct vm_op *op; /* the current op, valid outside the interpreter loop; NULL in a native */
};

/* A longjmp() target for exceptions. */
struct vm_catcher {
    jmp_buf jump;
    struct vm_catcher *outer;
};

struct vm_kept {
    struct vm_object *object;
    struct buffer *buffer;
};

typedef ARRAY_OF(struct vm_object *) vm_object_list;

struct vm_heap {
    vm_object_list objects, pinned, unscanned;
    ARRAY_OF(struct vm_kept) kept;
    uint64_t bytes, next_collection;
    uint32_t last_identity;
    bool uses_reserve; /* while an OutOfMemoryError is being made */
    struct table strings;
};

struct vm {
    int64_t steps_left;
    struct vm_frame *frame, *frames, *last_frame; /* frames[0] stands for the caller of vm_run() */
    vm_register *registers, *registers_end;
    struct vm_throwable *thrown;
    struct vm_catcher *catcher;
    struct vm_heap heap;

    struct vm_class *object_class, *string_class, *chars_class, *throwable_class;
    struct table classes_by_descriptor, symbols;
    vm_class_list classes;
    ARRAY_OF(struct vm_method *) methods;
    ARRAY_OF(struct vm_field *) fields;
    ARRAY_OF(struct vm_selector *) selectors;
    /* Each maps a pair of ids, or a literal's address, to a 1-based index in one of the lists above. */
    struct id_map declared_methods, declared_fields, selected_methods, named_selectors;
    struct id_map literal_classes, literal_selectors;
    unsigned loading_depth;

    struct arena arena, scratch; /* `scratch` lasts for one translation */
    uint64_t metadata_bytes, scratch_bytes, output_bytes;
    struct buffer text; /* for a name under construction */
    uintptr_t c_stack_start;
    struct vm_options options;
    struct vm_outcome *outcome;
    jmp_buf stop;
};

/* vm.c */

_Noreturn void vm_stop(struct vm *vm, enum unstack_error_code code, const char *format, ...) PRINTF_LIKE(3, 4);
_Noreturn void vm_malformed(struct vm *vm, const char *format, ...) PRINTF_LIKE(2, 3);
_Noreturn void vm_stop_missing(struct vm *vm, const struct vm_class *class, const struct vm_symbol *member);
_Noreturn void vm_out_of_steps(struct vm *vm);

/* As vm_shown_class(): "x.Y.m(I)V" or "x.Y.f:I". */
const char *vm_shown_member(struct vm *vm, const struct vm_class *class, const struct vm_symbol *member);

static inline const char *vm_shown_method(struct vm *vm, const struct vm_method *method) {
    return vm_shown_member(vm, method->class, method->symbol);
}

/* For the reader's functions: vm_require(vm, dex_class(..., vm_error(vm))). */
struct unstack_error *vm_error(struct vm *vm);
_Noreturn void vm_stop_with_error(struct vm *vm);
_Noreturn void vm_stop_without_memory(struct vm *vm);

static inline void vm_require(struct vm *vm, bool is_ok) {
    if (UNLIKELY(!is_ok))
        vm_stop_with_error(vm);
}

static inline void vm_require_memory(struct vm *vm, bool is_ok) {
    if (UNLIKELY(!is_ok))
        vm_stop_without_memory(vm);
}

/* Memory that lasts as long as the machine. */
void vm_count_metadata(struct vm *vm, uint64_t bytes);
void *vm_permanent(struct vm *vm, size_t count, size_t size);
struct slice vm_permanent_text(struct vm *vm, struct slice text);
#define VM_NEW(vm, type) ((type *)vm_permanent(vm, 1, sizeof(type)))
#define VM_PUSH(vm, array, ...)                                                                                        \
    (vm_count_metadata(vm, 2 * ARRAY_ITEM_SIZE(array)),                                                                \
     vm_require_memory(vm, ARENA_PUSH(&(vm)->arena, array, __VA_ARGS__)))

/* Returns the contents of vm->text, valid until the next look-up. */
struct slice vm_take_text(struct vm *vm);

/* heap.c and strings.c */

void *vm_allocate(struct vm *vm, struct vm_class *class); /* neither checks the class nor keeps the object */
struct vm_array *vm_allocate_array(struct vm *vm, struct vm_class *class, int64_t length);
void *vm_pin(struct vm *vm, void *object); /* for the rest of the run */
bool vm_free_heap(struct vm *vm);          /* false if memory ran out for a buffer that was still kept */
struct vm_string *vm_string_constant(struct vm *vm, const struct dex *dex, uint32_t index);

/* classes.c, types.c and initialize.c */

struct vm_class *vm_class_described(struct vm *vm, struct slice descriptor);
struct vm_class *vm_class_at(struct vm *vm, const struct dex *dex, uint32_t type);
void vm_need_class(struct vm *vm, const struct vm_class *class); /* stops if it is missing */
void vm_check_instantiable(struct vm *vm, struct vm_class *class);
const char *vm_source_name(struct vm *vm, const struct vm_class *class); /* "int[]"; kept like a buffer */

static inline bool is_subclass(const struct vm_class *class, const struct vm_class *of) {
    return class == of || (class->depth > of->depth && class->ancestors[of->depth] == of);
}

enum vm_answer { ANSWER_NO, ANSWER_YES, ANSWER_UNKNOWN };

enum vm_answer vm_ask_subtype(struct vm *vm, struct vm_class *class, struct vm_class *of);
void vm_check_cast(struct vm *vm, const struct vm_object *object, struct vm_class *class);

ALWAYS_INLINE bool is_subtype(struct vm *vm, struct vm_class *class, struct vm_class *of) {
    return is_subclass(class, of) || class->last_supertype == of || vm_is_subtype(vm, class, of);
}

/* members.c and dispatch.c */

const struct vm_symbol *vm_symbol(struct vm *vm, struct slice text);

/* What an index of DEX_FIELDS or DEX_METHODS names. `owner` may be NULL. */
const struct vm_symbol *vm_symbol_at(struct vm *vm, const struct dex *dex, enum dex_table table, uint32_t index,
                                     struct vm_class **owner);

/* Takes the next type from the front of a list of descriptors. */
struct slice vm_next_type(struct vm *vm, struct slice *types);
void vm_add_fields(struct vm *vm, struct vm_class *class);
void vm_load_methods(struct vm *vm, struct vm_class *class);
void vm_prepare(struct vm *vm, struct vm_method *method);
struct vm_field *vm_find_field(struct vm *vm, struct vm_class *class, const struct vm_symbol *symbol);

/* The method that the class itself declares, or the stub that replaces it, or NULL. */
struct vm_method *vm_declared_method(struct vm *vm, struct vm_class *class, const struct vm_symbol *symbol,
                                     bool is_static);

/* The method that the class has or inherits. */
struct vm_method *vm_resolve_method(struct vm *vm, struct vm_class *class, const struct vm_symbol *symbol,
                                    bool is_static);
struct vm_selector *vm_selector(struct vm *vm, struct vm_class *class, const struct vm_symbol *symbol);
const struct vm_selector *vm_literal_selector(struct vm *vm, const char *signature);
struct vm_method *vm_select_uncached(struct vm *vm, struct vm_class *receiver, const struct vm_selector *selector);

static inline struct vm_method *vm_select(struct vm *vm, struct vm_class *receiver,
                                          const struct vm_selector *selector) {
    uint32_t known = id_map_get(&vm->selected_methods, id_pair(receiver->id, selector->id));
    return known ? vm->methods.items[known - 1] : vm_select_uncached(vm, receiver, selector);
}

/* translate.c, link.c, interpret.c and calls.c */

void vm_translate(struct vm *vm, struct vm_method *method);

/* Resolves what an OP_LINK names, and returns the code to run it with. */
enum vm_op_code vm_link(struct vm *vm, const struct vm_method *method, struct vm_op *op);

/* Runs the top frame until it returns, and pops it. The result is left in `result`. */
void vm_interpret(struct vm *vm, vm_register result[2]);
void vm_call_native_at(struct vm *vm, struct vm_method *method, const struct vm_op *op, vm_register *registers);

/* exceptions.c, faults.c and stacks.c */

void vm_notify_listener(struct vm *vm, enum vm_event event, const struct vm_method *method);
void vm_unwind_to(struct vm *vm, const struct vm_frame *frame);
struct vm_throwable *vm_new_throwable(struct vm *vm, const char *class_name, struct slice message);
_Noreturn void vm_overflow_stack(struct vm *vm);

/* Pops frames until one has a handler for vm->thrown, and jumps to the handler. False if `entry` was popped too. */
bool vm_find_handler(struct vm *vm, const struct vm_frame *entry);

/* Throws for the top frame's instruction, whose object or array operand `value` is null or of the wrong type. */
_Noreturn void vm_fault(struct vm *vm, vm_register value);
_Noreturn void vm_fault_index(struct vm *vm, const struct vm_array *array, int32_t index);
void vm_describe_stack(struct vm *vm, struct buffer *out);

#endif
