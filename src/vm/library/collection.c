/* Iterable, Collection and their abstract bases, all written in terms of an iterator. */
#include "vm/library/collection.h"

union vm_value call_own(struct vm *vm, const char *signature, const union vm_value *args) {
    struct vm_class *base = vm_class_of(NOT_NULL(0));
    while (!vm_class_is_library(base) && vm_class_super(vm, base))
        base = vm_class_super(vm, base);
    if (base == vm_class_of(REF(0)) || (vm_class_flags(vm, base) & VM_ABSTRACT) || !vm_class_super(vm, base))
        return vm_call_virtual(vm, signature, args);
    return vm_call_exact(vm, base, signature, args);
}

SHARED_NATIVE(native_unsupported_operation) {
    vm_throw_plain(vm, "java.lang.UnsupportedOperationException");
}

void require_unchanged(struct vm *vm, uint32_t changes, uint32_t expected) {
    if (changes != expected)
        vm_throw_plain(vm, CONCURRENT_MODIFICATION);
}

struct java_iteration walk_with(struct vm *vm, void *iterator) {
    return (struct java_iteration){iterator, NULL, vm_scope(vm)};
}

struct java_iteration walk_over(struct vm *vm, void *iterable) {
    return walk_with(vm, ASK(iterable, "iterator()" ITERATOR).ref);
}

bool walk_next(struct vm *vm, struct java_iteration *walk) {
    vm_release(vm, walk->scope);
    if (!ASK(walk->iterator, "hasNext()Z").i)
        return false;
    walk->item = ASK(walk->iterator, "next()" OBJECT).ref;
    return true;
}

static struct java_iteration walk_own(struct vm *vm, void *self) {
    return walk_with(vm, OWN("iterator()" ITERATOR, vm_ref(self)).ref);
}

struct vm_array *array_of_collection(struct vm *vm, void *collection) {
    struct vm_array *given = vm_not_null(vm, ASK(collection, "toArray()[" OBJECT).ref);
    struct vm_array *copy = vm_new_array(vm, OBJECT_ARRAY, given->length);
    memcpy(ITEMS(copy), ITEMS(given), (size_t)given->length * sizeof(void *));
    return copy;
}

static void feed(struct vm *vm, void *consumer, struct java_iteration walk) {
    vm_not_null(vm, consumer);
    while (walk_next(vm, &walk))
        ACCEPT(consumer, walk.item);
}

PERFORMS(for_each_remaining, feed(vm, REF(1), walk_with(vm, REF(0))))
PERFORMS(for_each, feed(vm, REF(1), walk_own(vm, REF(0))))

/* Calls a boolean method of `filter` with each item, and removes the items for which it gives the chosen result. */
static bool remove_where(struct vm *vm, void *self, void *filter, const char *question, bool answer) {
    bool changed = false;
    vm_not_null(vm, filter);
    for (struct java_iteration walk = walk_own(vm, self); walk_next(vm, &walk);)
        if ((ASK1(filter, question, walk.item).i != 0) == answer) {
            ASK(walk.iterator, "remove()V");
            changed = true;
        }
    return changed;
}

RETURNS_INT(remove_if, remove_where(vm, REF(0), REF(1), "test(" OBJECT ")Z", true))
RETURNS_INT(remove_all, remove_where(vm, REF(0), REF(1), "contains(" OBJECT ")Z", true))
RETURNS_INT(retain_all, remove_where(vm, REF(0), REF(1), "contains(" OBJECT ")Z", false))
RETURNS_INT(is_empty, OWN("size()I", args[0]).i == 0)

/* The iterator, just past the first equal item, or NULL. */
static void *seek(struct vm *vm, void *self, void *item) {
    for (struct java_iteration walk = walk_own(vm, self); walk_next(vm, &walk);)
        if (object_equals(vm, item, walk.item))
            return walk.iterator;
    return NULL;
}

RETURNS_INT(contains, seek(vm, REF(0), REF(1)) != NULL)

NATIVE(remove_item) {
    void *iterator = seek(vm, REF(0), REF(1));
    if (iterator)
        ASK(iterator, "remove()V");
    return vm_int(iterator != NULL);
}

NATIVE(clear) {
    for (struct java_iteration walk = walk_own(vm, REF(0)); walk_next(vm, &walk);)
        ASK(walk.iterator, "remove()V");
    return VM_VOID;
}

NATIVE(contains_all) {
    for (struct java_iteration walk = walk_over(vm, REF(1)); walk_next(vm, &walk);)
        if (!CONTAINS(REF(0), walk.item))
            return vm_int(false);
    return vm_int(true);
}

SHARED_NATIVE(collection_add_all) {
    bool changed = false;
    for (struct java_iteration walk = walk_over(vm, REF(1)); walk_next(vm, &walk);)
        changed |= ADD(REF(0), walk.item) != 0;
    return vm_int(changed);
}

SHARED_NATIVE(collection_to_array) {
    struct vector *gathered = vm_new(vm, "java.util.ArrayList");
    for (struct java_iteration walk = walk_own(vm, REF(0)); walk_next(vm, &walk);)
        vector_insert(vm, gathered, gathered->size, walk.item);
    return ASK(gathered, "toArray()[" OBJECT);
}

SHARED_NATIVE(collection_to_typed_array) {
    struct vm_array *items = vm_not_null(vm, OWN("toArray()[" OBJECT, args[0]).ref), *out = ARRAY(1);
    if (out->length < items->length)
        out = vm_new_array_of(vm, vm_class_of(out), items->length);
    system_arraycopy(vm, (union vm_value[]){vm_ref(items), vm_int(0), vm_ref(out), vm_int(0), vm_int(items->length)});
    if (out->length > items->length)
        ITEMS(out)[items->length] = NULL;
    return vm_ref(out);
}

SHARED_NATIVE(collection_to_string) {
    struct string_builder *out = builder_new(vm);
    const char *separator = "";
    builder_add_ascii(vm, out, "[");
    for (struct java_iteration walk = walk_over(vm, REF(0)); walk_next(vm, &walk); separator = ", ") {
        builder_add_ascii(vm, out, separator);
        builder_add_object(vm, out, walk.item == REF(0) ? string_of(vm, "(this Collection)") : walk.item);
    }
    builder_add_ascii(vm, out, "]");
    return vm_ref(builder_string(vm, out));
}

static const struct vm_native iterator_defaults[] = {
    METHOD("remove()V", native_unsupported_operation),
    METHOD("forEachRemaining(" FUNCTION(Consumer) ")V", for_each_remaining),
    {0}};
static const struct vm_native iterable_defaults[] = {METHOD("forEach(" FUNCTION(Consumer) ")V", for_each), {0}};
static const struct vm_native collection_defaults[] = {METHOD("removeIf(" FUNCTION(Predicate) ")Z", remove_if), {0}};
static const struct vm_native collection_methods[] = {
    METHOD("<init>()V", native_nothing),
    METHOD("isEmpty()Z", is_empty),
    METHOD("contains(" OBJECT ")Z", contains),
    METHOD("add(" OBJECT ")Z", native_unsupported_operation),
    METHOD("remove(" OBJECT ")Z", remove_item),
    METHOD("clear()V", clear),
    METHOD("containsAll(" COLLECTION ")Z", contains_all),
    METHOD("addAll(" COLLECTION ")Z", collection_add_all),
    METHOD("removeAll(" COLLECTION ")Z", remove_all),
    METHOD("retainAll(" COLLECTION ")Z", retain_all),
    METHOD("toArray()[" OBJECT, collection_to_array),
    METHOD("toArray([" OBJECT ")[" OBJECT, collection_to_typed_array),
    METHOD("toString()" STRING, collection_to_string),
    {0},
};

struct attempt {
    vm_function *test;
    const union vm_value *args;
    bool holds;
};

static void attempt_test(struct vm *vm, void *context) {
    struct attempt *attempt = context;
    attempt->holds = attempt->test(vm, attempt->args).i;
}

bool holds_if_comparable(struct vm *vm, vm_function *test, const union vm_value *args) {
    struct attempt attempt = {test, args, false};
    struct vm_throwable *thrown = vm_try(vm, attempt_test, &attempt);
    if (thrown && !vm_is_instance(vm, thrown, "java.lang.ClassCastException") &&
        !vm_is_instance(vm, thrown, "java.lang.NullPointerException"))
        vm_throw(vm, thrown);
    return attempt.holds;
}

NATIVE(set_equals) {
    if (REF(0) == REF(1) || !vm_is_instance(vm, REF(1), "java.util.Set"))
        return vm_int(REF(0) == REF(1));
    return vm_int(SIZE_OF(REF(1)) == SIZE_OF(REF(0)) && holds_if_comparable(vm, contains_all, args));
}

NATIVE(set_hash_code) {
    uint32_t sum = 0;
    for (struct java_iteration walk = walk_over(vm, REF(0)); walk_next(vm, &walk);)
        sum += (uint32_t)object_hash(vm, walk.item);
    return vm_int((int32_t)sum);
}

/* Which side's contains() is called matters when they disagree on equality, as a set that ignores case does. */
NATIVE(set_remove_all) {
    if (SIZE_OF(REF(0)) <= SIZE_OF(REF(1)))
        return remove_all(vm, args);
    bool changed = false;
    for (struct java_iteration walk = walk_over(vm, REF(1)); walk_next(vm, &walk);)
        changed |= ASK1(REF(0), "remove(" OBJECT ")Z", walk.item).i != 0;
    return vm_int(changed);
}

static const struct vm_native set_methods[] = {METHOD("<init>()V", native_nothing),
                                               METHOD("equals(" OBJECT ")Z", set_equals),
                                               METHOD("hashCode()I", set_hash_code),
                                               METHOD("removeAll(" COLLECTION ")Z", set_remove_all),
                                               {0}};

struct projected {
    struct vm_object object;
    void *inner;
    enum projection projection;
};

void *iterator_projected(struct vm *vm, void *iterator, enum projection projection) {
    struct projected *projected = vm_new(vm, "java.util.Collections$ProjectedIterator");
    projected->inner = iterator;
    projected->projection = projection;
    return projected;
}

#define INNER (SELF(projected)->inner)
#define PROJECTS(what) (SELF(projected)->projection == PROJECT_##what)

RETURNS(projected_has_next, ASK(INNER, PROJECTS(BACKWARDS) ? "hasPrevious()Z" : "hasNext()Z"))
RETURNS(projected_remove, PROJECTS(READ_ONLY) || PROJECTS(READ_ONLY_ENTRIES) ? native_unsupported_operation(vm, args)
                                                                             : ASK(INNER, "remove()V"))
RETURNS(projected_has_previous, ASK(INNER, "hasPrevious()Z"))
RETURNS(projected_previous, ASK(INNER, "previous()" OBJECT))
RETURNS(projected_next_index, ASK(INNER, "nextIndex()I"))
RETURNS(projected_previous_index, ASK(INNER, "previousIndex()I"))

NATIVE(projected_next) {
    void *item = ASK(INNER, PROJECTS(BACKWARDS) ? "previous()" OBJECT : "next()" OBJECT).ref;
    return vm_ref(PROJECTS(KEYS)                ? KEY_OF(item)
                  : PROJECTS(VALUES)            ? VALUE_OF(item)
                  : PROJECTS(READ_ONLY_ENTRIES) ? entry_frozen(vm, item)
                                                : item);
}

static const struct vm_native projected_methods[] = {
    METHOD("hasNext()Z", projected_has_next),
    METHOD("next()" OBJECT, projected_next),
    METHOD("remove()V", projected_remove),
    METHOD("hasPrevious()Z", projected_has_previous),
    METHOD("previous()" OBJECT, projected_previous),
    METHOD("nextIndex()I", projected_next_index),
    METHOD("previousIndex()I", projected_previous_index),
    METHOD("set(" OBJECT ")V", native_unsupported_operation),
    METHOD("add(" OBJECT ")V", native_unsupported_operation),
    {0},
};

const struct vm_library_class collection_classes[] = {
    INTERFACE("java.lang.Iterable", NULL, iterable_defaults),
    INTERFACE("java.util.Iterator", NULL, iterator_defaults),
    INTERFACE("java.util.ListIterator", "java.util.Iterator", NULL),
    INTERFACE("java.util.Collection", "java.lang.Iterable", collection_defaults),
    INTERFACE("java.util.Queue", "java.util.Collection", NULL),
    INTERFACE("java.util.Deque", "java.util.Queue", NULL),
    {.name = "java.util.AbstractCollection",
     .interfaces = "java.util.Collection",
     .flags = VM_ABSTRACT,
     .methods = collection_methods},
    {.name = "java.util.AbstractSet",
     .super = "java.util.AbstractCollection",
     .interfaces = "java.util.Set",
     .flags = VM_ABSTRACT,
     .methods = set_methods},
    {.name = "java.util.Collections$ProjectedIterator",
     .interfaces = "java.util.ListIterator",
     FIELDS(projected, AT(projected, inner)),
     .methods = projected_methods},
    {0},
};
