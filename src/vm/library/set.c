/* The sets, each of which is the keys of a map. */
#include "vm/library/collection.h"

#define KEYS_OF (SELF(map_view)->map)
#define BACKING vm_ref(KEYS_OF)
#define SORTED_SET UTIL(SortedSet)
#define NAVIGABLE_SET UTIL(NavigableSet)
#define ENUM_SET UTIL(EnumSet)
#define ENUM LANG(Enum)

RETURNS(size, OWN("size()I", BACKING))
RETURNS(clear, OWN("clear()V", BACKING))
RETURNS(contains, OWN("containsKey(" OBJECT ")Z", BACKING, args[1]))
RETURNS_INT(remove_key, contains(vm, args).i && (OWN("remove(" OBJECT ")" OBJECT, BACKING, args[1]), true))
RETURNS_REF(iterator, iterator_projected(vm, walk_entries(vm, KEYS_OF).iterator, PROJECT_KEYS))
RETURNS_INT(add, !OWN("put(" OBJECT OBJECT ")" OBJECT, BACKING, args[1], BACKING).ref) /* any value but null would do */

NATIVE(clone) {
    struct map_view *copy = vm_clone(vm, REF(0));
    copy->map = ASK(KEYS_OF, "clone()" OBJECT).ref;
    return vm_ref(copy);
}

#define KEY_METHODS                                                                                                    \
    METHOD("size()I", size), METHOD("clear()V", clear), METHOD("contains(" OBJECT ")Z", contains),                     \
        METHOD("remove(" OBJECT ")Z", remove_key), METHOD("iterator()" ITERATOR, iterator)
#define OWNER_METHODS METHOD("add(" OBJECT ")Z", add), METHOD("clone()" OBJECT, clone)

static void start_hashed(struct vm *vm, struct map_view *set, int32_t capacity, float load_factor) {
    bool is_linked = vm_is_instance(vm, set, "java.util.LinkedHashSet");
    set->map = hash_map_new(vm, is_linked ? "java.util.LinkedHashMap" : "java.util.HashMap", capacity, load_factor);
}

PERFORMS(hashed_init, start_hashed(vm, REF(0), 16, 0.75F))
PERFORMS(hashed_init_capacity, start_hashed(vm, REF(0), INT(1), 0.75F))
PERFORMS(hashed_init_load, start_hashed(vm, REF(0), INT(1), FLOAT(2)))

NATIVE(hashed_init_from) {
    start_hashed(vm, REF(0), (int32_t)saturated((float)SIZE_OF(REF(1)) / 0.75F + 1, 16, INT32_MAX), 0.75F);
    return ASK1(REF(0), "addAll(" COLLECTION ")Z", REF(1));
}

static const struct vm_native key_methods[] = {KEY_METHODS, {0}};
static const struct vm_native hashed_methods[] = {KEY_METHODS, OWNER_METHODS, {0}};
static const struct vm_native hashed_constructors[] = {METHOD("<init>()V", hashed_init),
                                                       METHOD("<init>(I)V", hashed_init_capacity),
                                                       METHOD("<init>(IF)V", hashed_init_load),
                                                       METHOD("<init>(" COLLECTION ")V", hashed_init_from),
                                                       {0}};

/* Calls the map's method with the set's own arguments. */
static void *ask_map(struct vm *vm, const union vm_value *args, size_t count, const char *signature) {
    union vm_value passed[5] = {BACKING};
    memcpy(passed + 1, args + 1, count * sizeof *args);
    return vm_call_virtual(vm, signature, passed).ref;
}

static void *like(struct vm *vm, void *set, void *map) {
    return view_new(vm, vm_is_instance(vm, set, "java.util.TreeSet") ? "java.util.TreeSet" : "java.util.TreeMap$KeySet",
                    map);
}

static void *key_or_null(struct vm *vm, void *entry) {
    return entry ? KEY_OF(entry) : NULL;
}

#define SUBSET(count, signature) like(vm, REF(0), ask_map(vm, args, count, signature))

RETURNS_REF(comparator, ask_map(vm, args, 0, "comparator()" COMPARATOR))
RETURNS_REF(first, ask_map(vm, args, 0, "firstKey()" OBJECT))
RETURNS_REF(last, ask_map(vm, args, 0, "lastKey()" OBJECT))
RETURNS_REF(poll_first, key_or_null(vm, ask_map(vm, args, 0, "pollFirstEntry()" ENTRY)))
RETURNS_REF(poll_last, key_or_null(vm, ask_map(vm, args, 0, "pollLastEntry()" ENTRY)))
RETURNS_REF(lower_key, ask_map(vm, args, 1, "lowerKey(" OBJECT ")" OBJECT))
RETURNS_REF(floor_key, ask_map(vm, args, 1, "floorKey(" OBJECT ")" OBJECT))
RETURNS_REF(ceiling_key, ask_map(vm, args, 1, "ceilingKey(" OBJECT ")" OBJECT))
RETURNS_REF(higher_key, ask_map(vm, args, 1, "higherKey(" OBJECT ")" OBJECT))
RETURNS_REF(descending, SUBSET(0, "descendingMap()" UTIL(NavigableMap)))
RETURNS_REF(head, SUBSET(1, "headMap(" OBJECT ")" UTIL(SortedMap)))
RETURNS_REF(head_to, SUBSET(2, "headMap(" OBJECT "Z)" UTIL(NavigableMap)))
RETURNS_REF(tail, SUBSET(1, "tailMap(" OBJECT ")" UTIL(SortedMap)))
RETURNS_REF(tail_from, SUBSET(2, "tailMap(" OBJECT "Z)" UTIL(NavigableMap)))
RETURNS_REF(middle, SUBSET(2, "subMap(" OBJECT OBJECT ")" UTIL(SortedMap)))
RETURNS_REF(middle_between, SUBSET(4, "subMap(" OBJECT "Z" OBJECT "Z)" UTIL(NavigableMap)))
RETURNS(backwards, ASK(descending(vm, args).ref, "iterator()" ITERATOR))
PERFORMS(sorted_init, KEYS_OF = tree_map_new(vm, NULL))
PERFORMS(sorted_init_order, KEYS_OF = tree_map_new(vm, REF(1)))
PERFORMS(sorted_init_from, (sorted_init(vm, args), collection_add_all(vm, args)))
PERFORMS(sorted_init_sorted,
         (KEYS_OF = tree_map_new(vm, ASK(REF(1), "comparator()" COMPARATOR).ref), collection_add_all(vm, args)))

static const struct vm_native navigable_methods[] = {
    KEY_METHODS,
    METHOD("comparator()" COMPARATOR, comparator),
    METHOD("first()" OBJECT, first),
    METHOD("last()" OBJECT, last),
    METHOD("pollFirst()" OBJECT, poll_first),
    METHOD("pollLast()" OBJECT, poll_last),
    METHOD("lower(" OBJECT ")" OBJECT, lower_key),
    METHOD("floor(" OBJECT ")" OBJECT, floor_key),
    METHOD("ceiling(" OBJECT ")" OBJECT, ceiling_key),
    METHOD("higher(" OBJECT ")" OBJECT, higher_key),
    METHOD("descendingSet()" NAVIGABLE_SET, descending),
    METHOD("descendingIterator()" ITERATOR, backwards),
    METHOD("headSet(" OBJECT ")" SORTED_SET, head),
    METHOD("headSet(" OBJECT "Z)" NAVIGABLE_SET, head_to),
    METHOD("tailSet(" OBJECT ")" SORTED_SET, tail),
    METHOD("tailSet(" OBJECT "Z)" NAVIGABLE_SET, tail_from),
    METHOD("subSet(" OBJECT OBJECT ")" SORTED_SET, middle),
    METHOD("subSet(" OBJECT "Z" OBJECT "Z)" NAVIGABLE_SET, middle_between),
    {0},
};
static const struct vm_native sorted_methods[] = {
    OWNER_METHODS,
    METHOD("<init>()V", sorted_init),
    METHOD("<init>(" COMPARATOR ")V", sorted_init_order),
    METHOD("<init>(" COLLECTION ")V", sorted_init_from),
    METHOD("<init>(" SORTED_SET ")V", sorted_init_sorted),
    {0},
};

static void *enum_set_new(struct vm *vm, struct vm_mirror *type, bool is_full) {
    struct vm_array *constants = enum_constants(vm, type);
    if (!constants)
        vm_throw_new(vm, "java.lang.ClassCastException", "%s not an enum", vm_class_name(type->class));
    void *set = view_new(vm, "java.util.EnumSet", enum_map_new(vm, type));
    for (int32_t i = 0; is_full && i < constants->length; i++)
        (void)ADD(set, ITEMS(constants)[i]);
    return set;
}

static void *enum_set_of(struct vm *vm, const union vm_value *args, size_t count) {
    void *set = enum_set_new(vm, ASK(REF(0), "getDeclaringClass()" CLASS).ref, false);
    for (size_t i = 0; i < count; i++)
        (void)ADD(set, REF(i));
    return set;
}

RETURNS_REF(none_of, enum_set_new(vm, REF(0), false))
RETURNS_REF(all_of, enum_set_new(vm, REF(0), true))
RETURNS_REF(of_one, enum_set_of(vm, args, 1))
RETURNS_REF(of_two, enum_set_of(vm, args, 2))
RETURNS_REF(of_three, enum_set_of(vm, args, 3))
RETURNS_REF(of_four, enum_set_of(vm, args, 4))

static const struct vm_native enum_set_factories[] = {
    STATIC("noneOf(" CLASS ")" ENUM_SET, none_of),
    STATIC("allOf(" CLASS ")" ENUM_SET, all_of),
    STATIC("of(" ENUM ")" ENUM_SET, of_one),
    STATIC("of(" ENUM ENUM ")" ENUM_SET, of_two),
    STATIC("of(" ENUM ENUM ENUM ")" ENUM_SET, of_three),
    STATIC("of(" ENUM ENUM ENUM ENUM ")" ENUM_SET, of_four),
    {0},
};

#define SET_CLASS .super = "java.util.AbstractSet", FIELDS(map_view, AT(map_view, map))

const struct vm_library_class set_classes[] = {
    INTERFACE("java.util.SortedSet", "java.util.Set", NULL),
    INTERFACE("java.util.NavigableSet", "java.util.SortedSet", NULL),
    {.name = "java.util.AbstractMap$KeySet", SET_CLASS, .methods = key_methods},
    {.name = "java.util.HashSet",
     SET_CLASS,
     .interfaces = "java.util.Set" COPYABLE,
     .methods = hashed_methods,
     .more_methods = hashed_constructors},
    {.name = "java.util.LinkedHashSet", .super = "java.util.HashSet", .methods = hashed_constructors},
    {.name = "java.util.TreeMap$KeySet",
     SET_CLASS,
     .interfaces = "java.util.NavigableSet",
     .methods = navigable_methods},
    {.name = "java.util.TreeSet",
     SET_CLASS,
     .interfaces = "java.util.NavigableSet" COPYABLE,
     .methods = navigable_methods,
     .more_methods = sorted_methods},
    {.name = "java.util.EnumSet",
     SET_CLASS,
     .interfaces = "java.util.Set" COPYABLE,
     .methods = hashed_methods,
     .more_methods = enum_set_factories},
    {0},
};
