/*
 * A Dalvik machine for one run of untrusted bytecode, on one thread. It reaches nothing but its DEX files and the sinks
 * in its options. docs/architecture.md describes the path of a call.
 */
#ifndef VM_VM_H
#define VM_VM_H

#include "formats/dex/set.h"
#include "vm/native.h"

/* A method as listeners see it. The text is UTF-8, and lives as long as the run. */
struct vm_method_name {
    uint32_t id; /* from 1 */
    const char *class_name, *name, *descriptor;
    const char *file; /* may be NULL */
};

enum vm_event { VM_ENTERED, VM_EXITED, VM_UNWOUND };

/* Each entry is followed by its exit or its unwinding, also when the run is stopped. */
struct vm_listener {
    void (*hear)(void *context, enum vm_event event, const struct vm_method_name *method);
    void *context;
    const struct vm_listener *next;
};

/* Overrides the value of every method or static field of this name, whether or not it is defined. */
struct vm_stub {
    struct slice class_name, member; /* `member` may go on with the start of a descriptor: "get(I" */
    struct slice value;              /* as for vm_parse_value() */
    bool is_used;
};

struct vm_options {
    struct dex_set *set;
    uint64_t max_steps, max_depth, max_heap_bytes, max_output_bytes;
    bool stresses_collector; /* collect at every allocation */
    struct vm_stub *stubs;
    size_t stub_count;
    const struct vm_listener *listeners;
    bool (*write)(void *context, enum vm_stream stream, struct slice bytes, struct unstack_error *error);
    /* Appends the display name of class "x.Y", or of its `member` such as "m(I)V" or "f:I", for errors. May be NULL. */
    void (*add_shown_name)(void *context, struct slice class_name, struct slice member, struct buffer *out);
    void *context;
};

enum vm_end { VM_RETURNED, VM_THREW, VM_STOPPED, VM_CALLED_EXIT };

/* Zero it before the run, and free the buffers after. */
struct vm_outcome {
    enum vm_end end;
    int32_t status;             /* VM_CALLED_EXIT */
    struct unstack_error error; /* VM_STOPPED; UNSTACK_INVALID blames an argument or a stub */
    struct buffer lacking;      /* VM_STOPPED: the missing "x.Y.m(I)V" or "x.Y.f:I", which a stub could supply */
    struct buffer stack;        /* VM_THREW: what printStackTrace() prints. VM_STOPPED: only the "\tat" lines. */
};

/* Makes a machine and runs `body` in it, as a native would run: it may use native.h and the functions below. */
void vm_run(const struct vm_options *options, void (*body)(struct vm *vm, void *context), void *context,
            struct vm_outcome *outcome);

struct vm_method;

/* As JNI's GetMethodID() and GetStaticMethodID(). A method that is not there stops the run. */
struct vm_method *vm_get_method(struct vm *vm, struct vm_class *class, struct slice signature, bool is_static);

/* The type of a parameter, not counting the receiver; NULL past the last. */
struct vm_class *vm_parameter_type(struct vm *vm, struct vm_method *method, size_t index);
struct vm_class *vm_result_type(struct vm *vm, struct vm_method *method);

/* As JNI's CallStatic<Type>MethodA() and CallNonvirtual<Type>MethodA(): pushes a frame, runs it, and pops it. */
union vm_value vm_call(struct vm *vm, struct vm_method *method, const union vm_value *args);

/* Values as a user writes and reads them: see docs/dex.md. Text that does not fit stops the run, blaming `what`. */
union vm_value vm_parse_value(struct vm *vm, struct vm_class *type, struct slice text, const char *what);
void vm_add_value(struct vm *vm, struct buffer *out, struct vm_class *type, union vm_value value);

#endif
