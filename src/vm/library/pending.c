#include "vm/library/library.h"
#pragma GCC diagnostic ignored "-Wunused-parameter"
#define W __attribute__((weak))
#define NO                                                                                                             \
    {                                                                                                                  \
        vm_unsupported(vm, "%s", __func__);                                                                            \
    }
W struct vm_string *string_format(struct vm *vm, struct vm_string *f, struct vm_array *v) NO W struct walk
    walk_over(struct vm *vm, void *i) NO W bool walk_next(struct vm *vm, struct walk *w) NO W
    void *list_of_array(struct vm *vm, struct vm_array *a) NO W SHARED_NATIVE(system_arraycopy)
NO W struct vm_array *array_resized(struct vm *vm, struct vm_array *a, int64_t n) {
    struct vm_array *b = vm_new_array_of(vm, vm_class_of(a), n);
    memcpy(b->elements, a->elements, (size_t)(n < a->length ? n : a->length) * vm_element_size(a));
    return b;
}
W const struct vm_native string_pattern_methods[] = {{0}};
W const struct vm_library_class base64_classes[] = {{0}};
W const struct vm_library_class regex_classes[] = {{0}};
W const struct vm_library_class array_classes[] = {{0}};
W const struct vm_library_class function_classes[] = {{0}};
W const struct vm_library_class atomic_classes[] = {{0}};
W const struct vm_library_class random_classes[] = {{0}};
W const struct vm_library_class collection_classes[] = {{0}};
W const struct vm_library_class list_classes[] = {{0}};
W const struct vm_library_class vector_classes[] = {{0}};
W const struct vm_library_class map_classes[] = {{0}};
W const struct vm_library_class hash_map_classes[] = {{0}};
W const struct vm_library_class tree_map_classes[] = {{0}};
W const struct vm_library_class set_classes[] = {{0}};
W const struct vm_library_class read_only_classes[] = {{0}};
W const struct vm_library_class algorithm_classes[] = {{0}};
