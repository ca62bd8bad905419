/* ArrayList, LinkedList, Stack, ArrayDeque and PriorityQueue, which all keep their items in one array. */
#include "vm/library/collection.h"

#define VECTOR SELF(vector)

void **vector_at(struct vm *vm, struct vector *vector, int32_t index) {
    require_index(vm, OUT_OF_BOUNDS, index, vector->size);
    return ITEMS(vector->items) + vector->head + index;
}

static void shift(struct vm *vm, void **items, int32_t count, int by) {
    vm_charge(vm, (uint64_t)count / 32);
    memmove(items + by, items, (size_t)count * sizeof *items);
}

static void regrow(struct vm *vm, struct vector *vector, int32_t head) {
    struct vm_array *items = vm_new_array(vm, OBJECT_ARRAY, (int64_t)head + vector->size + vector->size / 2 + 4);
    if (vector->size)
        memcpy(ITEMS(items) + head, vector_at(vm, vector, 0), (size_t)vector->size * sizeof(void *));
    vector->items = items;
    vector->head = head;
}

void vector_insert(struct vm *vm, struct vector *vector, int32_t index, void *item) {
    if (index < 0 || index > vector->size)
        vm_throw_new(vm, OUT_OF_BOUNDS, "Index: %d, Size: %d", index, vector->size);
    if (index < vector->size / 2) {
        if (!vector->head)
            regrow(vm, vector, vector->size / 2);
        shift(vm, ITEMS(vector->items) + vector->head--, index, -1);
    } else {
        if (!vector->items || vector->head + vector->size == vector->items->length)
            regrow(vm, vector, vector->head < vector->size / 2 ? vector->head : vector->size / 2);
        shift(vm, ITEMS(vector->items) + vector->head + index, vector->size - index, 1);
    }
    vector->size++;
    vector->counted.changes++;
    *vector_at(vm, vector, index) = item;
}

void *vector_remove(struct vm *vm, struct vector *vector, int32_t index) {
    void *item = vm_keep(vm, *vector_at(vm, vector, index)), **first = vector_at(vm, vector, 0);
    if (index < vector->size / 2) {
        shift(vm, first, index, 1);
        *first = NULL;
        vector->head++;
    } else {
        shift(vm, first + index + 1, vector->size - index - 1, -1);
        first[vector->size - 1] = NULL;
    }
    vector->size--;
    vector->counted.changes++;
    return item;
}

/* Lists take null, and the other queues do not. */
static void *admitted(struct vm *vm, void *self, void *item) {
    return item || vm_is_instance(vm, self, "java.util.List") ? item : vm_not_null(vm, item);
}

static struct vector *non_empty(struct vm *vm, struct vector *vector, const char *exception) {
    if (!vector->size)
        vm_throw_plain(vm, exception);
    return vector;
}

RETURNS_INT(size, VECTOR->size)
RETURNS_INT(is_empty, VECTOR->size == 0)
RETURNS_REF(get, *vector_at(vm, REF(0), INT(1)))
RETURNS_REF(remove_at, vector_remove(vm, REF(0), INT(1)))
PERFORMS(insert, vector_insert(vm, REF(0), INT(1), REF(2)))
PERFORMS(clear, (VECTOR->items = NULL, VECTOR->head = VECTOR->size = 0, VECTOR->counted.changes++))
RETURNS_INT(add_last, (vector_insert(vm, REF(0), VECTOR->size, admitted(vm, REF(0), REF(1))), true))
RETURNS_INT(add_first, (vector_insert(vm, REF(0), 0, admitted(vm, REF(0), REF(1))), true))
RETURNS_REF(peek_first, VECTOR->size ? *vector_at(vm, REF(0), 0) : NULL)
RETURNS_REF(peek_last, VECTOR->size ? *vector_at(vm, REF(0), VECTOR->size - 1) : NULL)
RETURNS_REF(poll_first, VECTOR->size ? vector_remove(vm, REF(0), 0) : NULL)
RETURNS_REF(poll_last, VECTOR->size ? vector_remove(vm, REF(0), VECTOR->size - 1) : NULL)
RETURNS(get_first, (non_empty(vm, REF(0), NO_SUCH_ELEMENT), peek_first(vm, args)))
RETURNS(get_last, (non_empty(vm, REF(0), NO_SUCH_ELEMENT), peek_last(vm, args)))
RETURNS(remove_first, (non_empty(vm, REF(0), NO_SUCH_ELEMENT), poll_first(vm, args)))
RETURNS(remove_last, (non_empty(vm, REF(0), NO_SUCH_ELEMENT), poll_last(vm, args)))
RETURNS(stack_peek, (non_empty(vm, REF(0), "java.util.EmptyStackException"), peek_last(vm, args)))
RETURNS(stack_pop, (non_empty(vm, REF(0), "java.util.EmptyStackException"), poll_last(vm, args)))
RETURNS(stack_push, (add_last(vm, args), args[1]))
RETURNS_REF(list_backwards,
            iterator_projected(vm, OWN("listIterator(I)" LIST_ITERATOR, args[0], vm_int(VECTOR->size)).ref,
                               PROJECT_BACKWARDS))

NATIVE(set) {
    void **slot = vector_at(vm, REF(0), INT(1)), *old = *slot;
    *slot = REF(2);
    return vm_ref(old);
}

NATIVE(add_all) {
    struct vm_array *items = array_of_collection(vm, REF(1));
    for (int32_t i = 0; i < items->length; i++)
        vector_insert(vm, REF(0), VECTOR->size, admitted(vm, REF(0), ITEMS(items)[i]));
    return vm_int(items->length > 0);
}

NATIVE(to_array) {
    struct vm_array *items = vm_new_array(vm, OBJECT_ARRAY, VECTOR->size);
    if (items->length)
        memcpy(ITEMS(items), vector_at(vm, REF(0), 0), (size_t)items->length * sizeof(void *));
    return vm_ref(items);
}

NATIVE(clone) {
    struct vector *copy = vm_clone(vm, REF(0));
    regrow(vm, copy, 0);
    return vm_ref(copy);
}

static const struct vm_native storage_methods[] = {
    METHOD("<init>()V", native_nothing),
    METHOD("<init>(" COLLECTION ")V", add_all),
    METHOD("size()I", size),
    METHOD("isEmpty()Z", is_empty),
    METHOD("clear()V", clear),
    METHOD("add(" OBJECT ")Z", add_last),
    METHOD("addAll(" COLLECTION ")Z", add_all),
    METHOD("toArray()[" OBJECT, to_array),
    METHOD("clone()" OBJECT, clone),
    {0},
};

#define LIST_METHODS                                                                                                   \
    METHOD("get(I)" OBJECT, get), METHOD("set(I" OBJECT ")" OBJECT, set), METHOD("add(I" OBJECT ")V", insert),         \
        METHOD("remove(I)" OBJECT, remove_at)
#define DEQUE_METHODS                                                                                                  \
    METHOD("addFirst(" OBJECT ")V", add_first), METHOD("addLast(" OBJECT ")V", add_last),                              \
        METHOD("offerFirst(" OBJECT ")Z", add_first), METHOD("offerLast(" OBJECT ")Z", add_last),                      \
        METHOD("offer(" OBJECT ")Z", add_last), METHOD("push(" OBJECT ")V", add_first),                                \
        METHOD("peek()" OBJECT, peek_first), METHOD("peekFirst()" OBJECT, peek_first),                                 \
        METHOD("peekLast()" OBJECT, peek_last), METHOD("poll()" OBJECT, poll_first),                                   \
        METHOD("pollFirst()" OBJECT, poll_first), METHOD("pollLast()" OBJECT, poll_last),                              \
        METHOD("element()" OBJECT, get_first), METHOD("getFirst()" OBJECT, get_first),                                 \
        METHOD("getLast()" OBJECT, get_last), METHOD("remove()" OBJECT, remove_first),                                 \
        METHOD("pop()" OBJECT, remove_first), METHOD("removeFirst()" OBJECT, remove_first),                            \
        METHOD("removeLast()" OBJECT, remove_last)

static const struct vm_native array_list_methods[] = {LIST_METHODS,
                                                      METHOD("<init>(I)V", native_check_capacity),
                                                      METHOD("ensureCapacity(I)V", native_nothing),
                                                      METHOD("trimToSize()V", native_nothing),
                                                      {0}};
static const struct vm_native linked_list_methods[] = {
    LIST_METHODS, DEQUE_METHODS, METHOD("descendingIterator()" ITERATOR, list_backwards), {0}};

/* A Vector throws an array's exception for a bad index. */
#define DEFINE_INDEXED(name, extra)                                                                                    \
    RETURNS(legacy_##name, (require_index(vm, OUTSIDE_ARRAY, INT(1), (int64_t)VECTOR->size + (extra)), name(vm, args)))

DEFINE_INDEXED(get, 0)
DEFINE_INDEXED(set, 0)
DEFINE_INDEXED(insert, 1)
DEFINE_INDEXED(remove_at, 0)

static const struct vm_native legacy_methods[] = {
    METHOD("get(I)" OBJECT, legacy_get),
    METHOD("elementAt(I)" OBJECT, legacy_get),
    METHOD("set(I" OBJECT ")" OBJECT, legacy_set),
    METHOD("add(I" OBJECT ")V", legacy_insert),
    METHOD("remove(I)" OBJECT, legacy_remove_at),
    METHOD("addElement(" OBJECT ")V", add_last),
    {0},
};
static const struct vm_native stack_methods[] = {
    METHOD("<init>()V", native_nothing), METHOD("push(" OBJECT ")" OBJECT, stack_push),
    METHOD("pop()" OBJECT, stack_pop),   METHOD("peek()" OBJECT, stack_peek),
    METHOD("empty()Z", is_empty),        {0},
};

/* A binary heap. Where equal items end up shows in the order of polling, so each tie goes the way that Java's does. */

static int32_t compare_at(struct vm *vm, struct vector *heap, int32_t a, int32_t b) {
    return object_compare(vm, heap->comparator, *vector_at(vm, heap, a), *vector_at(vm, heap, b));
}

static void swap(struct vm *vm, struct vector *heap, int32_t a, int32_t b) {
    void **first = vector_at(vm, heap, a), **second = vector_at(vm, heap, b), *held = *first;
    *first = *second;
    *second = held;
}

static int32_t sink(struct vm *vm, struct vector *heap, int32_t at) {
    while (at < heap->size / 2) {
        int32_t child = 2 * at + 1;
        child += child + 1 < heap->size && compare_at(vm, heap, child, child + 1) > 0;
        if (compare_at(vm, heap, at, child) <= 0)
            break;
        swap(vm, heap, at, child);
        at = child;
    }
    return at;
}

/*
 * The index to which `item` would sift up from `at`. Nothing moves, so a comparison that throws leaves the heap intact.
 */
static int32_t sift_up_index(struct vm *vm, struct vector *heap, int32_t at, void *item) {
    while (at > 0 && object_compare(vm, heap->comparator, item, *vector_at(vm, heap, (at - 1) / 2)) < 0)
        at = (at - 1) / 2;
    return at;
}

static void rise(struct vm *vm, struct vector *heap, int32_t at, int32_t place) {
    for (; at > place; at = (at - 1) / 2)
        swap(vm, heap, at, (at - 1) / 2);
}

static void restore_heap(struct vm *vm, struct vector *heap) {
    for (int32_t at = heap->size / 2 - 1; at >= 0; at--)
        sink(vm, heap, at);
}

/* Returns the item that moved to before `index`, if one did. */
static void *heap_remove(struct vm *vm, struct vector *heap, int32_t index) {
    swap(vm, heap, index, heap->size - 1);
    vector_remove(vm, heap, heap->size - 1);
    if (index == heap->size || sink(vm, heap, index) != index)
        return NULL;
    void *moved = vm_keep(vm, *vector_at(vm, heap, index));
    int32_t place = sift_up_index(vm, heap, index, moved);
    rise(vm, heap, index, place);
    return place < index ? moved : NULL;
}

NATIVE(heap_offer) {
    if (!VECTOR->comparator)
        vm_cast(vm, REF(1), "java.lang.Comparable");
    int32_t place = sift_up_index(vm, REF(0), VECTOR->size, NOT_NULL(1));
    add_last(vm, args);
    rise(vm, REF(0), VECTOR->size - 1, place);
    return vm_int(true);
}

NATIVE(heap_poll) {
    void *least = vm_keep(vm, peek_first(vm, args).ref);
    if (VECTOR->size)
        heap_remove(vm, REF(0), 0);
    return vm_ref(least);
}

NATIVE(heap_init_from) {
    if (vm_is_instance(vm, REF(1), "java.util.SortedSet") || vm_is_instance(vm, REF(1), "java.util.PriorityQueue"))
        VECTOR->comparator = ASK(REF(1), "comparator()" COMPARATOR).ref;
    add_all(vm, args);
    restore_heap(vm, REF(0));
    return VM_VOID;
}

NATIVE(heap_init_capacity) {
    if (INT(1) < 1)
        vm_throw_plain(vm, ILLEGAL_ARGUMENT);
    return VM_VOID;
}

static bool heap_remove_where(struct vm *vm, struct vector *heap, void *filter, const char *question, bool answer) {
    struct vector *kept = vm_new(vm, "java.util.ArrayList");
    vm_not_null(vm, filter);
    for (struct java_iteration walk = walk_over(vm, heap); walk_next(vm, &walk);)
        if ((ASK1(filter, question, walk.item).i != 0) != answer)
            vector_insert(vm, kept, kept->size, walk.item);
    if (kept->size == heap->size)
        return false;
    clear(vm, (union vm_value[]){vm_ref(heap)});
    add_all(vm, (union vm_value[]){vm_ref(heap), vm_ref(kept)});
    restore_heap(vm, heap);
    return true;
}

PERFORMS(heap_init_order, VECTOR->comparator = REF(1))
PERFORMS(heap_init_both, (heap_init_capacity(vm, args), VECTOR->comparator = REF(2)))
RETURNS_REF(heap_comparator, VECTOR->comparator)
RETURNS(heap_remove_least, (non_empty(vm, REF(0), NO_SUCH_ELEMENT), heap_poll(vm, args)))
RETURNS_INT(heap_remove_if, heap_remove_where(vm, REF(0), REF(1), "test(" OBJECT ")Z", true))
RETURNS_INT(heap_remove_all, heap_remove_where(vm, REF(0), REF(1), "contains(" OBJECT ")Z", true))
RETURNS_INT(heap_retain_all, heap_remove_where(vm, REF(0), REF(1), "contains(" OBJECT ")Z", false))

struct queue_cursor {
    struct vm_object object;
    struct vector *queue;
    struct vector *deferred_items; /* of a heap: items that a removal moved behind the cursor. They come last. */
    void *last;
    int32_t visited;
    uint32_t expected;
    bool is_backwards, is_heap, is_among_deferred;
};

static struct queue_cursor *queue_cursor_new(struct vm *vm, struct vector *queue, bool is_backwards) {
    struct queue_cursor *cursor = vm_new(vm, "java.util.ArrayDeque$DeqIterator");
    cursor->deferred_items = vm_new(vm, "java.util.ArrayList");
    cursor->queue = queue;
    cursor->expected = queue->counted.changes;
    cursor->is_backwards = is_backwards;
    cursor->is_heap = vm_is_instance(vm, queue, "java.util.PriorityQueue");
    return cursor;
}

static bool has_next(struct vm *vm, struct queue_cursor *cursor) {
    vm_not_null(vm, cursor->queue);
    if (!cursor->is_heap && cursor->queue->counted.changes != cursor->expected)
        vm_unsupported(vm, "iterating an ArrayDeque that changed, which Java notices only at times");
    return cursor->visited < cursor->queue->size || cursor->deferred_items->size;
}

static int32_t last_index(const struct queue_cursor *cursor) {
    return cursor->is_backwards ? cursor->queue->size - cursor->visited : cursor->visited - 1;
}

NATIVE(queue_cursor_next) {
    struct queue_cursor *self = REF(0);
    bool has_more = has_next(vm, self);
    require_unchanged(vm, self->queue->counted.changes, self->expected);
    if (!has_more)
        vm_throw_plain(vm, NO_SUCH_ELEMENT);
    self->is_among_deferred = self->visited >= self->queue->size;
    self->visited += !self->is_among_deferred;
    self->last = self->is_among_deferred ? vector_remove(vm, self->deferred_items, 0)
                                         : *vector_at(vm, self->queue, last_index(self));
    return vm_ref(self->last);
}

NATIVE(queue_cursor_remove) {
    struct queue_cursor *self = REF(0);
    has_next(vm, self);
    require_unchanged(vm, self->queue->counted.changes, self->expected);
    if (!self->last)
        vm_throw_plain(vm, ILLEGAL_STATE);
    int32_t index = self->is_among_deferred ? 0 : last_index(self);
    for (; *vector_at(vm, self->queue, index) != self->last; index++)
        vm_charge(vm, 1);
    void *deferred_item =
        self->is_heap ? heap_remove(vm, self->queue, index) : (vector_remove(vm, self->queue, index), NULL);
    if (!self->is_among_deferred && deferred_item)
        vector_insert(vm, self->deferred_items, self->deferred_items->size, deferred_item);
    else if (!self->is_among_deferred)
        self->visited--;
    self->last = NULL;
    self->expected = self->queue->counted.changes;
    return VM_VOID;
}

RETURNS_INT(queue_cursor_has_next, has_next(vm, REF(0)))
RETURNS_REF(queue_iterator, queue_cursor_new(vm, REF(0), false))
RETURNS_REF(queue_backwards, queue_cursor_new(vm, REF(0), true))

static const struct vm_native cursor_methods[] = {METHOD("hasNext()Z", queue_cursor_has_next),
                                                  METHOD("next()" OBJECT, queue_cursor_next),
                                                  METHOD("remove()V", queue_cursor_remove),
                                                  {0}};
static const struct vm_native array_deque_methods[] = {DEQUE_METHODS,
                                                       METHOD("<init>(I)V", native_nothing),
                                                       METHOD("iterator()" ITERATOR, queue_iterator),
                                                       METHOD("descendingIterator()" ITERATOR, queue_backwards),
                                                       {0}};
static const struct vm_native heap_methods[] = {
    METHOD("<init>()V", native_nothing),
    METHOD("<init>(I)V", heap_init_capacity),
    METHOD("<init>(" COMPARATOR ")V", heap_init_order),
    METHOD("<init>(I" COMPARATOR ")V", heap_init_both),
    METHOD("<init>(" COLLECTION ")V", heap_init_from),
    METHOD("size()I", size),
    METHOD("clear()V", clear),
    METHOD("add(" OBJECT ")Z", heap_offer),
    METHOD("offer(" OBJECT ")Z", heap_offer),
    METHOD("peek()" OBJECT, peek_first),
    METHOD("element()" OBJECT, get_first),
    METHOD("poll()" OBJECT, heap_poll),
    METHOD("remove()" OBJECT, heap_remove_least),
    METHOD("comparator()" COMPARATOR, heap_comparator),
    METHOD("iterator()" ITERATOR, queue_iterator),
    METHOD("removeIf(" FUNCTION(Predicate) ")Z", heap_remove_if),
    METHOD("removeAll(" COLLECTION ")Z", heap_remove_all),
    METHOD("retainAll(" COLLECTION ")Z", heap_retain_all),
    {0},
};

#define VECTOR_FIELDS FIELDS(vector, AT(vector, items), AT(vector, comparator))

const struct vm_library_class vector_classes[] = {
    {.name = "java.util.ArrayList",
     .super = "java.util.AbstractList",
     .interfaces = "java.util.RandomAccess" COPYABLE,
     VECTOR_FIELDS,
     .methods = array_list_methods,
     .more_methods = storage_methods},
    {.name = "java.util.Vector",
     .super = "java.util.AbstractList",
     .interfaces = "java.util.RandomAccess" COPYABLE,
     VECTOR_FIELDS,
     .methods = legacy_methods,
     .more_methods = storage_methods},
    {.name = "java.util.Stack", .super = "java.util.Vector", .methods = stack_methods},
    {.name = "java.util.AbstractSequentialList", .super = "java.util.AbstractList", .flags = VM_ABSTRACT},
    {.name = "java.util.LinkedList",
     .super = "java.util.AbstractSequentialList",
     .interfaces = "java.util.Deque" COPYABLE,
     VECTOR_FIELDS,
     .methods = linked_list_methods,
     .more_methods = storage_methods},
    {.name = "java.util.ArrayDeque",
     .super = "java.util.AbstractCollection",
     .interfaces = "java.util.Deque" COPYABLE,
     VECTOR_FIELDS,
     .methods = array_deque_methods,
     .more_methods = storage_methods},
    {.name = "java.util.AbstractQueue",
     .super = "java.util.AbstractCollection",
     .interfaces = "java.util.Queue",
     .flags = VM_ABSTRACT},
    {.name = "java.util.PriorityQueue",
     .super = "java.util.AbstractQueue",
     .interfaces = SERIALIZABLE,
     VECTOR_FIELDS,
     .methods = heap_methods},
    {.name = "java.util.ArrayDeque$DeqIterator",
     .interfaces = "java.util.Iterator",
     FIELDS(queue_cursor, AT(queue_cursor, queue), AT(queue_cursor, deferred_items), AT(queue_cursor, last)),
     .methods = cursor_methods},
    {0},
};
