/* Objects, their roots, and a collector that marks and sweeps. */
#include "vm/machine.h"

#include <inttypes.h>

#if HAS_ADDRESS_SANITIZER
#include <sanitizer/asan_interface.h>
#endif

enum {
    BOOKKEEPING_BYTES = 16, /* per object, for malloc() and the list of objects */
    MIN_GROWTH = 1 << 20,
};

size_t vm_element_size(const struct vm_array *array) {
    return array->object.shape == SHAPE_REFERENCES ? sizeof(void *) : array->object.shape;
}

static size_t size_of(const struct vm_object *object) {
    if (object->shape == SHAPE_INSTANCE)
        return object->class->size;
    const struct vm_array *array = (const struct vm_array *)object;
    return sizeof *array + (size_t)array->length * vm_element_size(array);
}

static void mark(struct vm *vm, void *reference) {
    struct vm_object *object = reference;
    if (!object || object->is_marked)
        return;
    object->is_marked = true;
    vm_require_memory(vm, ARRAY_PUSH(&vm->heap.unscanned, object));
}

static void mark_registers(struct vm *vm, const vm_register *start, const vm_register *end) {
    for (const vm_register *at = start; at < end; at++)
        mark(vm, object_or_null_in(*at));
    vm->steps_left -= end - start;
}

static void mark_members(struct vm *vm, struct vm_object *object) {
    if (object->shape == SHAPE_REFERENCES) {
        struct vm_array *array = (struct vm_array *)object;
        for (int32_t i = 0; i < array->length; i++)
            mark(vm, VM_ELEMENTS(void *, array)[i]);
        vm->steps_left -= array->length;
    } else if (object->shape == SHAPE_INSTANCE) {
        const struct vm_class *class = object->class;
        char *bytes = (char *)object;
        for (size_t i = 0; i < class->references.count; i++)
            mark(vm, *(void **)(bytes + class->references.items[i]));
        mark_registers(vm, (vm_register *)(bytes + class->struct_size), (vm_register *)(bytes + class->size));
    }
}

static void mark_roots(struct vm *vm) {
    const struct vm_frame *top = vm->frame;
    mark_registers(vm, vm->registers, top->registers + (top->op ? top->method->frame_size : 0));
    mark(vm, vm->thrown);
    for (size_t i = 0; i < vm->heap.kept.count; i++)
        mark(vm, vm->heap.kept.items[i].object);
    for (size_t i = 0; i < vm->heap.pinned.count; i++)
        mark(vm, vm->heap.pinned.items[i]);
    for (size_t i = 0; i < vm->fields.count; i++) {
        const struct vm_field *field = vm->fields.items[i];
        if (is_reference_kind(field->kind))
            mark(vm, field->value.ref);
        mark_registers(vm, field->registers, field->registers + COUNT_OF(field->registers));
    }
}

static void sweep(struct vm_heap *heap) {
    size_t living = 0;
    heap->bytes = 0;
    for (size_t i = 0; i < heap->objects.count; i++) {
        struct vm_object *object = heap->objects.items[i];
        if (!object->is_marked) {
            free(object);
            continue;
        }
        object->is_marked = false;
        heap->bytes += size_of(object) + BOOKKEEPING_BYTES;
        heap->objects.items[living++] = object;
    }
    heap->objects.count = living;
}

static void collect(struct vm *vm) {
    struct vm_heap *heap = &vm->heap;
    mark_roots(vm);
    while (heap->unscanned.count)
        mark_members(vm, heap->unscanned.items[--heap->unscanned.count]);
    sweep(heap);
    uint64_t next = 2 * heap->bytes + MIN_GROWTH;
    heap->next_collection = next < vm->options.max_heap_bytes ? next : vm->options.max_heap_bytes;
    if (vm->options.stresses_collector)
        heap->next_collection = 0;
    vm_charge(vm, 4 * (uint64_t)heap->objects.count);
}

static _Noreturn void throw_out_of_memory(struct vm *vm, uint64_t size) {
    if (vm->heap.uses_reserve)
        vm_stop(vm, UNSTACK_LIMIT, "the heap stays full at its limit of %" PRIu64 " bytes; --max-heap raises it",
                vm->options.max_heap_bytes);
    vm->heap.uses_reserve = true; /* until the throw */
    vm_throw_new(vm, "java.lang.OutOfMemoryError",
                 "Failed to allocate %" PRIu64 " bytes in a heap of %" PRIu64 "; --max-heap raises it", size,
                 vm->options.max_heap_bytes);
}

static void make_room(struct vm *vm, uint64_t size) {
    collect(vm);
    uint64_t reserve = vm->heap.uses_reserve ? MAX_VM_RESERVE_BYTES : 0, needed = vm->heap.bytes + size;
    if (size > SIZE_MAX || (needed > reserve && needed - reserve > vm->options.max_heap_bytes))
        throw_out_of_memory(vm, size);
}

static void *allocate(struct vm *vm, struct vm_class *class, uint64_t size) {
    struct vm_heap *heap = &vm->heap;
    if (UNLIKELY(heap->bytes + size > heap->next_collection))
        make_room(vm, size);
    vm_charge(vm, STEPS_OF_ALLOCATION + size / BYTES_PER_STEP);
    struct vm_object *object = calloc(1, (size_t)size);
    if (UNLIKELY(!object || !ARRAY_PUSH(&heap->objects, object))) {
        free(object);
        vm_stop_without_memory(vm);
    }
    heap->bytes += size + BOOKKEEPING_BYTES;
    object->class = class;
    object->shape = class->shape;
    return object;
}

void *vm_allocate(struct vm *vm, struct vm_class *class) {
    return allocate(vm, class, class->size);
}

struct vm_array *vm_allocate_array(struct vm *vm, struct vm_class *class, int64_t length) {
    if (length < 0)
        vm_throw_new(vm, "java.lang.NegativeArraySizeException", "%" PRId64, length);
    if (length > INT32_MAX)
        throw_out_of_memory(vm, (uint64_t)length);
    uint64_t element_size = class->shape == SHAPE_REFERENCES ? sizeof(void *) : class->shape;
    struct vm_array *array = allocate(vm, class, sizeof *array + (uint64_t)length * element_size);
    array->length = (int32_t)length;
#if HAS_ADDRESS_SANITIZER
    /* Lets AddressSanitizer catch an index of -1. */
    ASAN_POISON_MEMORY_REGION(&array->length + 1, (size_t)((char *)array->elements - (char *)(&array->length + 1)));
#endif
    return array;
}

void *vm_new_of(struct vm *vm, struct vm_class *class) {
    vm_check_instantiable(vm, class);
    vm_initialize(vm, class);
    return vm_keep(vm, vm_allocate(vm, class));
}

void *vm_new(struct vm *vm, const char *class_name) {
    struct vm_class *class = vm_class(vm, class_name);
    vm_need_class(vm, class);
    return vm_new_of(vm, class);
}

struct vm_array *vm_new_array_of(struct vm *vm, struct vm_class *array_class, int64_t length) {
    if (!array_class->element)
        vm_malformed(vm, "%s is no array type", vm_shown_class(vm, array_class));
    return vm_keep(vm, vm_allocate_array(vm, array_class, length));
}

struct vm_array *vm_new_array(struct vm *vm, const char *array_class_name, int64_t length) {
    return vm_new_array_of(vm, vm_class(vm, array_class_name), length);
}

void *vm_clone(struct vm *vm, const void *object) {
    const struct vm_object *original = vm_keep(vm, (void *)object);
    const struct vm_array *array = original->shape == SHAPE_INSTANCE ? NULL : object;
    void *copy = array ? vm_allocate_array(vm, original->class, array->length) : vm_allocate(vm, original->class);
    size_t head = array ? sizeof *array : sizeof *original;
    memcpy((char *)copy + head, (const char *)original + head, size_of(original) - head);
    return vm_keep(vm, copy);
}

int32_t vm_identity_hash(struct vm *vm, void *object) {
    const uint32_t scatter = 0x9e3779b1;
    struct vm_object *header = object;
    while (header && !header->identity)
        header->identity = ++vm->heap.last_identity * scatter >> 4;
    return header ? (int32_t)header->identity : 0;
}

void *vm_keep(struct vm *vm, void *object) {
    if (object)
        vm_require_memory(vm, ARRAY_PUSH(&vm->heap.kept, (struct vm_kept){.object = object}));
    return object;
}

void *vm_pin(struct vm *vm, void *object) {
    vm_require_memory(vm, ARRAY_PUSH(&vm->heap.pinned, object));
    return object;
}

struct buffer *vm_buffer(struct vm *vm) {
    vm_require_memory(vm, ARRAY_PUSH(&vm->heap.kept, (struct vm_kept){0}));
    struct vm_kept *kept = &vm->heap.kept.items[vm->heap.kept.count - 1];
    kept->buffer = calloc(1, sizeof *kept->buffer);
    vm_require_memory(vm, kept->buffer);
    return kept->buffer;
}

void vm_reserve(struct vm *vm, struct buffer *buffer, uint64_t more) {
    uint64_t most = vm->options.max_heap_bytes;
    if (more > most || buffer->size > most - more || more > SIZE_MAX)
        throw_out_of_memory(vm, more);
    vm_charge(vm, more / BYTES_PER_STEP);
    vm_require_memory(vm, buffer_reserve(buffer, (size_t)more));
}

size_t vm_scope(const struct vm *vm) {
    return vm->heap.kept.count;
}

/* False if a released buffer had run out of memory, which makes any result built from it wrong. */
static bool release(struct vm_heap *heap, size_t scope) {
    bool is_whole = true;
    while (heap->kept.count > scope) {
        struct buffer *buffer = heap->kept.items[--heap->kept.count].buffer;
        if (buffer) {
            is_whole &= !buffer->failed;
            buffer_free(buffer);
            free(buffer);
        }
    }
    return is_whole;
}

void vm_release(struct vm *vm, size_t scope) {
    vm_require_memory(vm, release(&vm->heap, scope));
}

bool vm_free_heap(struct vm *vm) {
    struct vm_heap *heap = &vm->heap;
    bool is_whole = release(heap, 0);
    for (size_t i = 0; i < heap->objects.count; i++)
        free(heap->objects.items[i]);
    free(heap->objects.items);
    free(heap->pinned.items);
    free(heap->unscanned.items);
    free(heap->kept.items);
    table_free(&heap->strings);
    return is_whole;
}
