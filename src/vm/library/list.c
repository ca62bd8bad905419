/* AbstractList with its iterator and sublists, and the lists of fixed size. */
#include "vm/library/collection.h"

#define OWN_SIZE(list) OWN("size()I", vm_ref(list)).i
#define OWN_GET(list, index) OWN("get(I)" OBJECT, vm_ref(list), vm_int(index)).ref
#define OWN_SET(list, index, item) OWN("set(I" OBJECT ")" OBJECT, vm_ref(list), vm_int(index), vm_ref(item))
#define OWN_INSERT(list, index, item) OWN("add(I" OBJECT ")V", vm_ref(list), vm_int(index), vm_ref(item))
#define OWN_REMOVE(list, index) OWN("remove(I)" OBJECT, vm_ref(list), vm_int(index))

struct list_cursor {
    struct vm_object object;
    struct abstract_list *list;
    int32_t next, last; /* `last` is -1 when there is nothing to remove or set */
    int32_t known_size;
    uint32_t expected;
};

static void resume(struct vm *vm, struct list_cursor *cursor) {
    cursor->last = -1;
    cursor->known_size = OWN_SIZE(cursor->list);
    cursor->expected = cursor->list->changes;
}

static struct list_cursor *cursor_new(struct vm *vm, struct abstract_list *list, int32_t index) {
    struct list_cursor *cursor = vm_new(vm, "java.util.AbstractList$ListItr");
    cursor->list = list;
    cursor->next = index;
    resume(vm, cursor);
    require_range(vm, OUT_OF_BOUNDS, 0, index, cursor->known_size);
    return cursor;
}

static struct list_cursor *checked(struct vm *vm, struct list_cursor *cursor, bool needs_item) {
    vm_not_null(vm, cursor->list);
    if (needs_item && cursor->last < 0)
        vm_throw_plain(vm, ILLEGAL_STATE);
    require_unchanged(vm, cursor->list->changes, cursor->expected);
    return cursor;
}

/* Android's ArrayList goes by the size that the iterator last knew, so it notices the removal that ends a JVM's loop.
 */
NATIVE(cursor_has_next) {
    struct list_cursor *self = REF(0);
    if (vm_is_instance(vm, self->list, "java.util.ArrayList"))
        return vm_int(self->next < self->known_size);
    return vm_int(self->next < OWN_SIZE(self->list));
}

static void *step(struct vm *vm, struct list_cursor *cursor, bool is_forward) {
    int32_t index = checked(vm, cursor, false)->next - !is_forward;
    if (index < 0 || index >= OWN_SIZE(cursor->list))
        vm_throw_plain(vm, NO_SUCH_ELEMENT);
    void *item = OWN_GET(cursor->list, index);
    cursor->last = index;
    cursor->next = index + is_forward;
    return item;
}

NATIVE(cursor_remove) {
    struct list_cursor *self = checked(vm, REF(0), true);
    int32_t index = self->last;
    OWN_REMOVE(self->list, index);
    self->next = index;
    resume(vm, self);
    return VM_VOID;
}

NATIVE(cursor_add) {
    struct list_cursor *self = checked(vm, REF(0), false);
    OWN_INSERT(self->list, self->next, REF(1));
    self->next += self->next < INT32_MAX;
    resume(vm, self);
    return VM_VOID;
}

RETURNS_REF(cursor_next, step(vm, REF(0), true))
RETURNS_REF(cursor_previous, step(vm, REF(0), false))
RETURNS_INT(cursor_has_previous, SELF(list_cursor)->next > 0)
RETURNS_INT(cursor_next_index, SELF(list_cursor)->next)
RETURNS_INT(cursor_previous_index, SELF(list_cursor)->next - 1)
PERFORMS(cursor_set, OWN_SET(checked(vm, REF(0), true)->list, SELF(list_cursor)->last, REF(1)))

static const struct vm_native cursor_methods[] = {
    METHOD("hasNext()Z", cursor_has_next),
    METHOD("next()" OBJECT, cursor_next),
    METHOD("remove()V", cursor_remove),
    METHOD("hasPrevious()Z", cursor_has_previous),
    METHOD("previous()" OBJECT, cursor_previous),
    METHOD("nextIndex()I", cursor_next_index),
    METHOD("previousIndex()I", cursor_previous_index),
    METHOD("set(" OBJECT ")V", cursor_set),
    METHOD("add(" OBJECT ")V", cursor_add),
    {0},
};

struct sublist {
    struct abstract_list counted;
    struct abstract_list *parent;
    int32_t offset, size;
    uint32_t expected;
};

static struct sublist *unchanged(struct vm *vm, struct sublist *sublist) {
    require_unchanged(vm, ((struct abstract_list *)vm_not_null(vm, sublist->parent))->changes, sublist->expected);
    return sublist;
}

static int32_t in_parent(struct vm *vm, struct sublist *sublist, int32_t index, bool may_be_end) {
    require_index(vm, OUT_OF_BOUNDS, index, (int64_t)sublist->size + may_be_end);
    return (int32_t)((int64_t)unchanged(vm, sublist)->offset + index);
}

static union vm_value resized(struct sublist *sublist, int32_t growth, union vm_value result) {
    sublist->size = (int32_t)((int64_t)sublist->size + growth);
    sublist->expected = sublist->parent->changes;
    sublist->counted.changes++;
    return result;
}

#define PARENT (SELF(sublist)->parent)

RETURNS_INT(sublist_size, unchanged(vm, REF(0))->size)
RETURNS_REF(sublist_get, OWN_GET(PARENT, in_parent(vm, REF(0), INT(1), false)))
RETURNS(sublist_set, OWN_SET(PARENT, in_parent(vm, REF(0), INT(1), false), REF(2)))
RETURNS(sublist_insert, resized(REF(0), 1, OWN_INSERT(PARENT, in_parent(vm, REF(0), INT(1), true), REF(2))))
RETURNS(sublist_remove, resized(REF(0), -1, OWN_REMOVE(PARENT, in_parent(vm, REF(0), INT(1), false))))

static const struct vm_native sublist_methods[] = {
    METHOD("size()I", sublist_size),
    METHOD("get(I)" OBJECT, sublist_get),
    METHOD("set(I" OBJECT ")" OBJECT, sublist_set),
    METHOD("add(I" OBJECT ")V", sublist_insert),
    METHOD("remove(I)" OBJECT, sublist_remove),
    {0},
};

NATIVE(list_sublist) {
    if (INT(1) >= 0 && INT(2) <= OWN_SIZE(REF(0)) && INT(1) > INT(2))
        vm_throw_new(vm, ILLEGAL_ARGUMENT, "fromIndex(%d) > toIndex(%d)", INT(1), INT(2));
    require_range(vm, OUT_OF_BOUNDS, INT(1), INT(2), OWN_SIZE(REF(0)));
    bool is_random = vm_is_instance(vm, REF(0), "java.util.RandomAccess");
    struct sublist *sublist =
        vm_new(vm, is_random ? "java.util.AbstractList$RandomAccessSubList" : "java.util.AbstractList$SubList");
    sublist->parent = REF(0);
    sublist->offset = INT(1);
    sublist->size = INT(2) - INT(1);
    sublist->expected = sublist->parent->changes;
    return vm_ref(sublist);
}

static int32_t find(struct vm *vm, void *list, void *item, int32_t direction) {
    int32_t size = OWN_SIZE(list);
    size_t scope = vm_scope(vm);
    for (int32_t i = direction > 0 || size <= 0 ? 0 : size - 1; i >= 0 && i < size;
         i += direction, vm_release(vm, scope))
        if (object_equals(vm, item, OWN_GET(list, i)))
            return i;
    return -1;
}

RETURNS_INT(list_index_of, find(vm, REF(0), REF(1), 1))
RETURNS_INT(list_last_index_of, find(vm, REF(0), REF(1), -1))
RETURNS_REF(list_iterator, cursor_new(vm, REF(0), 0))
RETURNS_REF(list_iterator_at, cursor_new(vm, REF(0), INT(1)))
RETURNS_INT(list_add, (OWN_INSERT(REF(0), OWN_SIZE(REF(0)), REF(1)), true))
PERFORMS(list_clear, OWN("removeRange(II)V", args[0], vm_int(0), vm_int(OWN_SIZE(REF(0)))))

NATIVE(list_remove_range) {
    size_t scope = vm_scope(vm);
    for (int32_t i = INT(1); i < INT(2); i++, vm_release(vm, scope))
        OWN_REMOVE(REF(0), INT(1));
    return VM_VOID;
}

NATIVE(list_insert_all) {
    require_range(vm, OUT_OF_BOUNDS, 0, INT(1), OWN_SIZE(REF(0)));
    struct vm_array *items = array_of_collection(vm, REF(2));
    for (int32_t i = 0; i < items->length; i++)
        OWN_INSERT(REF(0), (int32_t)((int64_t)INT(1) + i), ITEMS(items)[i]);
    return vm_int(items->length > 0);
}

NATIVE(list_equals) {
    if (REF(0) == REF(1) || !vm_is_instance(vm, REF(1), "java.util.List"))
        return vm_int(REF(0) == REF(1));
    void *other = ASK(REF(1), "iterator()" ITERATOR).ref;
    for (struct java_iteration walk = walk_with(vm, cursor_new(vm, REF(0), 0)); walk_next(vm, &walk);)
        if (!ASK(other, "hasNext()Z").i || !object_equals(vm, walk.item, ASK(other, "next()" OBJECT).ref))
            return vm_int(false);
    return vm_int(!ASK(other, "hasNext()Z").i);
}

NATIVE(list_hash_code) {
    int32_t hash = 1;
    for (struct java_iteration walk = walk_over(vm, REF(0)); walk_next(vm, &walk);)
        hash = hash_step(hash, object_hash(vm, walk.item));
    return vm_int(hash);
}

static const struct vm_native list_methods[] = {
    METHOD("<init>()V", native_nothing),
    METHOD("add(" OBJECT ")Z", list_add),
    METHOD("add(I" OBJECT ")V", native_unsupported_operation),
    METHOD("set(I" OBJECT ")" OBJECT, native_unsupported_operation),
    METHOD("remove(I)" OBJECT, native_unsupported_operation),
    METHOD("indexOf(" OBJECT ")I", list_index_of),
    METHOD("lastIndexOf(" OBJECT ")I", list_last_index_of),
    METHOD("clear()V", list_clear),
    METHOD("removeRange(II)V", list_remove_range),
    METHOD("addAll(I" COLLECTION ")Z", list_insert_all),
    METHOD("iterator()" ITERATOR, list_iterator),
    METHOD("listIterator()" LIST_ITERATOR, list_iterator),
    METHOD("listIterator(I)" LIST_ITERATOR, list_iterator_at),
    METHOD("subList(II)" LIST, list_sublist),
    METHOD("equals(" OBJECT ")Z", list_equals),
    METHOD("hashCode()I", list_hash_code),
    {0},
};

NATIVE(list_sort) {
    struct vm_array *items = array_of_collection(vm, REF(0));
    sort_objects(vm, items, 0, items->length, REF(1));
    size_t scope = vm_scope(vm);
    for (int32_t i = 0; i < items->length; i++, vm_release(vm, scope))
        OWN_SET(REF(0), i, ITEMS(items)[i]);
    if (vm_is_instance(vm, REF(0), "java.util.ArrayList"))
        SELF(abstract_list)->changes++;
    return VM_VOID;
}

NATIVE(list_replace_all) {
    NOT_NULL(1);
    for (struct java_iteration walk = walk_with(vm, OWN("listIterator()" LIST_ITERATOR, args[0]).ref);
         walk_next(vm, &walk);)
        ASK1(walk.iterator, "set(" OBJECT ")V", APPLY(REF(1), walk.item));
    return VM_VOID;
}

static const struct vm_native list_defaults[] = {METHOD("sort(" COMPARATOR ")V", list_sort),
                                                 METHOD("replaceAll(" FUNCTION(UnaryOperator) ")V", list_replace_all),
                                                 {0}};

struct fixed_list {
    struct abstract_list counted;
    struct vm_array *items;
};

void *fixed_list_new(struct vm *vm, const char *class_name, struct vm_array *items) {
    struct fixed_list *list = vm_new(vm, class_name);
    list->items = items;
    return list;
}

void *list_of_array(struct vm *vm, struct vm_array *array) {
    return fixed_list_new(vm, "java.util.Arrays$ArrayList", array);
}

static int32_t fixed_size(const struct fixed_list *list) {
    return list->items ? list->items->length : 0;
}

static void **fixed_at(struct vm *vm, struct fixed_list *list, const char *exception, int32_t index) {
    require_index(vm, exception, index, fixed_size(list));
    return &ITEMS(list->items)[index];
}

RETURNS_INT(fixed_list_size, fixed_size(REF(0)))
RETURNS_REF(array_list_get, *fixed_at(vm, REF(0), OUTSIDE_ARRAY, INT(1)))
RETURNS_REF(tiny_list_get, *fixed_at(vm, REF(0), OUT_OF_BOUNDS, INT(1)))

NATIVE(array_list_set) {
    void **slot = fixed_at(vm, REF(0), OUTSIDE_ARRAY, INT(1)), *old = *slot;
    vm_check_store(vm, SELF(fixed_list)->items, REF(2));
    *slot = REF(2);
    return vm_ref(old);
}

static const struct vm_native array_list_methods[] = {METHOD("size()I", fixed_list_size),
                                                      METHOD("get(I)" OBJECT, array_list_get),
                                                      METHOD("set(I" OBJECT ")" OBJECT, array_list_set),
                                                      {0}};
static const struct vm_native tiny_list_methods[] = {METHOD("size()I", fixed_list_size),
                                                     METHOD("get(I)" OBJECT, tiny_list_get),
                                                     METHOD("sort(" COMPARATOR ")V", native_nothing),
                                                     {0}};
static const struct vm_native copies_methods[] = {
    METHOD("size()I", fixed_list_size), METHOD("get(I)" OBJECT, tiny_list_get), {0}};

#define FIXED_LIST                                                                                                     \
    .super = "java.util.AbstractList", .interfaces = "java.util.RandomAccess " SERIALIZABLE,                           \
    FIELDS(fixed_list, AT(fixed_list, items))

const struct vm_library_class list_classes[] = {
    {.name = "java.util.List",
     .interfaces = "java.util.Collection",
     .flags = VM_INTERFACE | VM_ABSTRACT,
     .methods = list_defaults,
     .more_methods = list_factories},
    {.name = "java.util.AbstractList",
     .super = "java.util.AbstractCollection",
     .interfaces = "java.util.List",
     .flags = VM_ABSTRACT,
     FIELDS(abstract_list, 0),
     .methods = list_methods},
    {.name = "java.util.AbstractList$ListItr",
     .interfaces = "java.util.ListIterator",
     FIELDS(list_cursor, AT(list_cursor, list)),
     .methods = cursor_methods},
    {.name = "java.util.AbstractList$SubList",
     .super = "java.util.AbstractList",
     FIELDS(sublist, AT(sublist, parent)),
     .methods = sublist_methods},
    {.name = "java.util.AbstractList$RandomAccessSubList",
     .super = "java.util.AbstractList$SubList",
     .interfaces = "java.util.RandomAccess"},
    {.name = "java.util.Arrays$ArrayList", FIXED_LIST, .methods = array_list_methods},
    {.name = "java.util.Collections$EmptyList", FIXED_LIST, .methods = tiny_list_methods},
    {.name = "java.util.Collections$SingletonList", FIXED_LIST, .methods = tiny_list_methods},
    {.name = "java.util.Collections$CopiesList", FIXED_LIST, .methods = copies_methods},
    {0},
};
