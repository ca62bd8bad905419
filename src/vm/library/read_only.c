/* Unmodifiable views, the empty and singleton collections, and List.of() with its like. */
#include "vm/library/collection.h"

#define COLLECTIONS "java.util.Collections"
#define READ_ONLY_COLLECTION COLLECTIONS "$UnmodifiableCollection"
#define READ_ONLY_LIST COLLECTIONS "$UnmodifiableList"
#define READ_ONLY_RANDOM_LIST COLLECTIONS "$UnmodifiableRandomAccessList"
#define READ_ONLY_SET COLLECTIONS "$UnmodifiableSet"
#define READ_ONLY_MAP COLLECTIONS "$UnmodifiableMap"
#define WRAPPER SELF(read_only_view)
#define REFUSED(signature) METHOD(signature, native_unsupported_operation)

struct read_only_view {
    struct vm_object object;
    void *inner;
    bool rejects_null, holds_entries;
};

static struct read_only_view *wrap(struct vm *vm, const char *class_name, void *inner, bool rejects_null) {
    struct read_only_view *wrapper = vm_new(vm, class_name);
    wrapper->inner = vm_not_null(vm, inner);
    wrapper->rejects_null = rejects_null;
    return wrapper;
}

static void *wrap_list(struct vm *vm, void *list, bool rejects_null) {
    return wrap(vm, vm_is_instance(vm, list, "java.util.RandomAccess") ? READ_ONLY_RANDOM_LIST : READ_ONLY_LIST, list,
                rejects_null);
}

#define FORWARDS(name, signature) RETURNS(name, ASK(WRAPPER->inner, signature))
#define FORWARDS_QUERY(name, signature)                                                                                \
    RETURNS(name, ASK1(WRAPPER->inner, signature, WRAPPER->rejects_null ? NOT_NULL(1) : REF(1)))

FORWARDS(size, "size()I")
FORWARDS(is_empty, "isEmpty()Z")
FORWARDS(to_string, "toString()" STRING)
FORWARDS(hash_code, "hashCode()I")
FORWARDS_QUERY(contains, "contains(" OBJECT ")Z")
FORWARDS_QUERY(contains_all, "containsAll(" COLLECTION ")Z")
FORWARDS_QUERY(index_of, "indexOf(" OBJECT ")I")
FORWARDS_QUERY(last_index_of, "lastIndexOf(" OBJECT ")I")
FORWARDS_QUERY(has_key, "containsKey(" OBJECT ")Z")
FORWARDS_QUERY(has_value, "containsValue(" OBJECT ")Z")
FORWARDS_QUERY(get_value, "get(" OBJECT ")" OBJECT)
RETURNS_INT(equals, REF(0) == REF(1) || object_equals(vm, WRAPPER->inner, REF(1)))
RETURNS(get_item, VM_CALL(vm, "get(I)" OBJECT, vm_ref(WRAPPER->inner), args[1]))
RETURNS_REF(iterator, iterator_projected(vm, ASK(WRAPPER->inner, "iterator()" ITERATOR).ref,
                                         WRAPPER->holds_entries ? PROJECT_READ_ONLY_ENTRIES : PROJECT_READ_ONLY))
RETURNS_REF(list_iterator,
            iterator_projected(vm, ASK(WRAPPER->inner, "listIterator()" LIST_ITERATOR).ref, PROJECT_READ_ONLY))
RETURNS_REF(list_iterator_at,
            iterator_projected(vm, VM_CALL(vm, "listIterator(I)" LIST_ITERATOR, vm_ref(WRAPPER->inner), args[1]).ref,
                               PROJECT_READ_ONLY))
RETURNS_REF(sublist, wrap_list(vm, VM_CALL(vm, "subList(II)" LIST, vm_ref(WRAPPER->inner), args[1], args[2]).ref,
                               WRAPPER->rejects_null))
RETURNS_REF(keys, wrap(vm, READ_ONLY_SET, ASK(WRAPPER->inner, "keySet()" SET).ref, WRAPPER->rejects_null))
RETURNS_REF(values,
            wrap(vm, READ_ONLY_COLLECTION, ASK(WRAPPER->inner, "values()" COLLECTION).ref, WRAPPER->rejects_null))

NATIVE(entries) {
    struct read_only_view *set = wrap(vm, READ_ONLY_SET, ASK(WRAPPER->inner, "entrySet()" SET).ref, false);
    set->holds_entries = true;
    return vm_ref(set);
}

static const struct vm_native equality_methods[] = {
    METHOD("equals(" OBJECT ")Z", equals), METHOD("hashCode()I", hash_code), {0}};
static const struct vm_native collection_methods[] = {
    METHOD("size()I", size),
    METHOD("isEmpty()Z", is_empty),
    METHOD("toString()" STRING, to_string),
    METHOD("contains(" OBJECT ")Z", contains),
    METHOD("containsAll(" COLLECTION ")Z", contains_all),
    METHOD("iterator()" ITERATOR, iterator),
    METHOD("toArray()[" OBJECT, collection_to_array),
    METHOD("toArray([" OBJECT ")[" OBJECT, collection_to_typed_array),
    REFUSED("add(" OBJECT ")Z"),
    REFUSED("remove(" OBJECT ")Z"),
    REFUSED("clear()V"),
    REFUSED("addAll(" COLLECTION ")Z"),
    REFUSED("removeAll(" COLLECTION ")Z"),
    REFUSED("retainAll(" COLLECTION ")Z"),
    REFUSED("removeIf(" FUNCTION(Predicate) ")Z"),
    {0},
};
static const struct vm_native list_methods[] = {
    METHOD("get(I)" OBJECT, get_item),
    METHOD("indexOf(" OBJECT ")I", index_of),
    METHOD("lastIndexOf(" OBJECT ")I", last_index_of),
    METHOD("listIterator()" LIST_ITERATOR, list_iterator),
    METHOD("listIterator(I)" LIST_ITERATOR, list_iterator_at),
    METHOD("subList(II)" LIST, sublist),
    REFUSED("set(I" OBJECT ")" OBJECT),
    REFUSED("add(I" OBJECT ")V"),
    REFUSED("remove(I)" OBJECT),
    REFUSED("addAll(I" COLLECTION ")Z"),
    REFUSED("sort(" COMPARATOR ")V"),
    REFUSED("replaceAll(" FUNCTION(UnaryOperator) ")V"),
    {0},
};
static const struct vm_native map_methods[] = {
    METHOD("size()I", size),
    METHOD("isEmpty()Z", is_empty),
    METHOD("toString()" STRING, to_string),
    METHOD("containsKey(" OBJECT ")Z", has_key),
    METHOD("containsValue(" OBJECT ")Z", has_value),
    METHOD("get(" OBJECT ")" OBJECT, get_value),
    METHOD("keySet()" SET, keys),
    METHOD("values()" COLLECTION, values),
    METHOD("entrySet()" SET, entries),
    REFUSED("put(" OBJECT OBJECT ")" OBJECT),
    REFUSED("remove(" OBJECT ")" OBJECT),
    REFUSED("putAll(" MAP ")V"),
    REFUSED("clear()V"),
    REFUSED("putIfAbsent(" OBJECT OBJECT ")" OBJECT),
    REFUSED("remove(" OBJECT OBJECT ")Z"),
    REFUSED("replace(" OBJECT OBJECT OBJECT ")Z"),
    REFUSED("replace(" OBJECT OBJECT ")" OBJECT),
    REFUSED("replaceAll(" FUNCTION(BiFunction) ")V"),
    REFUSED("compute(" OBJECT FUNCTION(BiFunction) ")" OBJECT),
    REFUSED("computeIfAbsent(" OBJECT FUNCTION(Function) ")" OBJECT),
    REFUSED("computeIfPresent(" OBJECT FUNCTION(BiFunction) ")" OBJECT),
    REFUSED("merge(" OBJECT OBJECT FUNCTION(BiFunction) ")" OBJECT),
    {0},
};

/* The empty and singleton collections throw only when they would really change: clear() of an empty one is fine. */

RETURNS_REF(inner, WRAPPER->inner)

static const struct vm_native tiny_set_methods[] = {
    METHOD("size()I", size), METHOD("iterator()" ITERATOR, iterator), {0}};
static const struct vm_native tiny_map_methods[] = {METHOD("entrySet()" SET, inner), {0}};

static struct vm_array *array_of(struct vm *vm, const union vm_value *args, int32_t count) {
    struct vm_array *items = vm_new_array(vm, OBJECT_ARRAY, count);
    for (int32_t i = 0; i < count; i++)
        ITEMS(items)[i] = REF(i);
    return items;
}

static void *tiny_set(struct vm *vm, const union vm_value *args, int32_t count) {
    return wrap(vm, COLLECTIONS "$SingletonSet", list_of_array(vm, array_of(vm, args, count)), false);
}

static void *tiny_map(struct vm *vm, const union vm_value *entry, int32_t count) {
    return wrap(vm, COLLECTIONS "$SingletonMap", tiny_set(vm, entry, count), false);
}

static struct java_entry *frozen_pair(struct vm *vm, void *key, void *value) {
    return entry_new(vm, "java.util.AbstractMap$SimpleImmutableEntry", key, value);
}

NATIVE(collections_start) {
    vm_static(vm, COLLECTIONS, "EMPTY_LIST")->ref = vm_new(vm, COLLECTIONS "$EmptyList");
    vm_static(vm, COLLECTIONS, "EMPTY_SET")->ref = tiny_set(vm, args, 0);
    vm_static(vm, COLLECTIONS, "EMPTY_MAP")->ref = tiny_map(vm, args, 0);
    return VM_VOID;
}

RETURNS(empty_list, *vm_static(vm, COLLECTIONS, "EMPTY_LIST"))
RETURNS(empty_set, *vm_static(vm, COLLECTIONS, "EMPTY_SET"))
RETURNS(empty_map, *vm_static(vm, COLLECTIONS, "EMPTY_MAP"))
RETURNS(empty_iterator, ASK(empty_list(vm, args).ref, "iterator()" ITERATOR))
RETURNS_REF(singleton_list, fixed_list_new(vm, COLLECTIONS "$SingletonList", array_of(vm, args, 1)))
RETURNS_REF(singleton_set, tiny_set(vm, args, 1))
RETURNS_REF(singleton_map, tiny_map(vm, (union vm_value[]){vm_ref(frozen_pair(vm, REF(0), REF(1)))}, 1))
RETURNS_REF(read_only_collection, wrap(vm, READ_ONLY_COLLECTION, REF(0), false))
RETURNS_REF(read_only_list, wrap_list(vm, REF(0), false))
RETURNS_REF(read_only_set, wrap(vm, READ_ONLY_SET, REF(0), false))
RETURNS_REF(read_only_map, wrap(vm, READ_ONLY_MAP, REF(0), false))

const struct vm_native read_only_factories[] = {
    STATIC("<clinit>()V", collections_start),
    STATIC("emptyList()" LIST, empty_list),
    STATIC("emptySet()" SET, empty_set),
    STATIC("emptyMap()" MAP, empty_map),
    STATIC("emptyIterator()" ITERATOR, empty_iterator),
    STATIC("singletonList(" OBJECT ")" LIST, singleton_list),
    STATIC("singleton(" OBJECT ")" SET, singleton_set),
    STATIC("singletonMap(" OBJECT OBJECT ")" MAP, singleton_map),
    STATIC("unmodifiableCollection(" COLLECTION ")" COLLECTION, read_only_collection),
    STATIC("unmodifiableList(" LIST ")" LIST, read_only_list),
    STATIC("unmodifiableSet(" SET ")" SET, read_only_set),
    STATIC("unmodifiableMap(" MAP ")" MAP, read_only_map),
    {0},
};

static void *immutable_list(struct vm *vm, struct vm_array *items) {
    struct vector *list = vm_new(vm, "java.util.ArrayList");
    for (int32_t i = 0; i < items->length; i++)
        vector_insert(vm, list, i, vm_not_null(vm, ITEMS(items)[i]));
    return wrap_list(vm, list, true);
}

/* Java shuffles these sets and maps anew in each run. `stride` is 1 for keys alone, and 2 for keys and values. */
static void *shuffled_map(struct vm *vm, struct vm_array *items, int32_t stride) {
    void *map = hash_map_new(vm, "java.util.HashMap", 16, 0.75F);
    hash_map_hide_order(map);
    for (int32_t i = 0; i < items->length; i += stride) {
        void *key = vm_keep(vm, vm_not_null(vm, ITEMS(items)[i])),
             *value = vm_not_null(vm, ITEMS(items)[i + stride - 1]);
        if (ASK2(map, "put(" OBJECT OBJECT ")" OBJECT, key, value).ref)
            vm_throw_new(vm, ILLEGAL_ARGUMENT, "duplicate %s: %s", stride == 1 ? "element" : "key",
                         utf8_of(vm, vm_text_of(vm, string_of_object(vm, key))));
    }
    return map;
}

static void *immutable_set(struct vm *vm, struct vm_array *items) {
    return wrap(vm, READ_ONLY_SET, view_new(vm, "java.util.HashSet", shuffled_map(vm, items, 1)), true);
}

#define OBJECTS_0 ""
#define OBJECTS_1 OBJECT
#define OBJECTS_2 OBJECTS_1 OBJECT
#define OBJECTS_3 OBJECTS_2 OBJECT
#define OBJECTS_4 OBJECTS_3 OBJECT
#define OBJECTS_5 OBJECTS_4 OBJECT
#define OBJECTS_6 OBJECTS_5 OBJECT
#define OBJECTS_7 OBJECTS_6 OBJECT
#define OBJECTS_8 OBJECTS_7 OBJECT
#define OBJECTS_9 OBJECTS_8 OBJECT
#define OBJECTS_10 OBJECTS_9 OBJECT
#define EACH_COUNT(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10)
#define DEFINE_OF(count)                                                                                               \
    RETURNS_REF(list_of_##count, immutable_list(vm, array_of(vm, args, count)))                                        \
    RETURNS_REF(set_of_##count, immutable_set(vm, array_of(vm, args, count)))                                          \
    RETURNS_REF(map_of_##count, wrap(vm, READ_ONLY_MAP, shuffled_map(vm, array_of(vm, args, 2 * (count)), 2), true))
#define LIST_OF(count) STATIC("of(" OBJECTS_##count ")" LIST, list_of_##count),
#define SET_OF(count) STATIC("of(" OBJECTS_##count ")" SET, set_of_##count),
#define MAP_OF(count) STATIC("of(" OBJECTS_##count OBJECTS_##count ")" MAP, map_of_##count),

EACH_COUNT(DEFINE_OF)

RETURNS_REF(list_of_many, immutable_list(vm, ARRAY(0)))
RETURNS_REF(list_copy_of, immutable_list(vm, array_of_collection(vm, REF(0))))
RETURNS_REF(set_of_many, immutable_set(vm, ARRAY(0)))
RETURNS_REF(map_entry, frozen_pair(vm, NOT_NULL(0), NOT_NULL(1)))

const struct vm_native list_factories[] = {STATIC("of([" OBJECT ")" LIST, list_of_many),
                                           STATIC("copyOf(" COLLECTION ")" LIST, list_copy_of), EACH_COUNT(LIST_OF){0}};
static const struct vm_native set_factories[] = {STATIC("of([" OBJECT ")" SET, set_of_many), EACH_COUNT(SET_OF){0}};
const struct vm_native map_factories[] = {STATIC("entry(" OBJECT OBJECT ")" ENTRY, map_entry), EACH_COUNT(MAP_OF){0}};

#define WRAPPER_FIELDS FIELDS(read_only_view, AT(read_only_view, inner))

const struct vm_library_class read_only_classes[] = {
    INTERFACE("java.util.Set", "java.util.Collection", set_factories),
    {.name = READ_ONLY_COLLECTION,
     .interfaces = "java.util.Collection " SERIALIZABLE,
     WRAPPER_FIELDS,
     .methods = collection_methods},
    {.name = READ_ONLY_SET, .super = READ_ONLY_COLLECTION, .interfaces = "java.util.Set", .methods = equality_methods},
    {.name = READ_ONLY_LIST,
     .super = READ_ONLY_COLLECTION,
     .interfaces = "java.util.List",
     .methods = list_methods,
     .more_methods = equality_methods},
    {.name = READ_ONLY_RANDOM_LIST, .super = READ_ONLY_LIST, .interfaces = "java.util.RandomAccess"},
    {.name = READ_ONLY_MAP,
     .interfaces = "java.util.Map " SERIALIZABLE,
     WRAPPER_FIELDS,
     .methods = map_methods,
     .more_methods = equality_methods},
    {.name = COLLECTIONS "$SingletonSet",
     .super = "java.util.AbstractSet",
     .interfaces = SERIALIZABLE,
     WRAPPER_FIELDS,
     .methods = tiny_set_methods},
    {.name = COLLECTIONS "$SingletonMap",
     .super = "java.util.AbstractMap",
     .interfaces = SERIALIZABLE,
     WRAPPER_FIELDS,
     .methods = tiny_map_methods},
    {0},
};
