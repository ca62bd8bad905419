/* TreeMap and EnumMap, as a sorted vector of entries. A submap shares the vector, and has bounds and a direction. */
#include "vm/library/collection.h"

#define TREE SELF(tree_map)
#define SORTED_MAP UTIL(SortedMap)
#define NAVIGABLE_MAP UTIL(NavigableMap)

enum tree_side { LOW, HIGH };

struct tree_bound {
    void *key;
    bool is_set, is_inclusive;
};

struct tree_map {
    struct vm_object object;
    struct vector *entries;
    void *comparator;
    struct vm_mirror *key_type; /* of an EnumMap */
    struct tree_bound bounds[2];
    bool is_descending;
};

/* The vector is made once and never replaced, so that a pointer to it outlives any callback. */
static struct vector *entries_of(struct vm *vm, struct tree_map *map) {
    if (!map->entries)
        map->entries = vm_new(vm, "java.util.ArrayList");
    return map->entries;
}

static struct java_entry *entry_at(struct vm *vm, struct tree_map *map, int32_t index) {
    return vm_keep(vm, *vector_at(vm, entries_of(vm, map), index));
}

void *tree_map_new(struct vm *vm, void *comparator) {
    struct tree_map *map = vm_new(vm, "java.util.TreeMap");
    map->comparator = comparator;
    return map;
}

void *enum_map_new(struct vm *vm, struct vm_mirror *type) {
    struct tree_map *map = vm_new(vm, "java.util.EnumMap");
    map->key_type = vm_not_null(vm, type);
    return map;
}

/* How many entries are less than the key, or with `counts_equal`, not greater. */
static int32_t rank(struct vm *vm, struct tree_map *map, void *key, bool counts_equal) {
    int32_t low = 0, high = entries_of(vm, map)->size;
    while (low < high) {
        int32_t middle = low + (high - low) / 2,
                order = object_compare(vm, map->comparator, key, entry_at(vm, map, middle)->key);
        if (order == 0)
            return middle + counts_equal;
        *(order > 0 ? &low : &high) = middle + (order > 0);
    }
    return low;
}

static int32_t edge(struct vm *vm, struct tree_map *map, enum tree_side side) {
    struct tree_bound bound = map->bounds[side];
    if (!bound.is_set)
        return side == LOW ? 0 : entries_of(vm, map)->size;
    return rank(vm, map, bound.key, bound.is_inclusive == (side == HIGH));
}

static bool is_within(struct vm *vm, struct tree_map *map, void *key, bool allows_open_ends) {
    for (enum tree_side side = LOW; side <= HIGH; side++) {
        struct tree_bound bound = map->bounds[side];
        int32_t order = bound.is_set ? object_compare(vm, map->comparator, key, bound.key) : 0;
        if (bound.is_set && (order ? (order > 0) == (side == HIGH) : !bound.is_inclusive && !allows_open_ends))
            return false;
    }
    return true;
}

static bool has_key_type(struct vm *vm, struct tree_map *map, void *key) {
    return !map->key_type || (key && vm_is_subtype(vm, vm_class_of(key), map->key_type->class));
}

static bool is_at(struct vm *vm, struct tree_map *map, void *key, int32_t index) {
    return index < entries_of(vm, map)->size &&
           object_compare(vm, map->comparator, key, entry_at(vm, map, index)->key) == 0;
}

static int32_t index_of(struct vm *vm, struct tree_map *map, void *key) {
    if (!has_key_type(vm, map, key) || !is_within(vm, map, key, false))
        return -1;
    if (!map->comparator)
        vm_cast(vm, vm_not_null(vm, key), "java.lang.Comparable");
    int32_t index = rank(vm, map, key, false);
    return is_at(vm, map, key, index) ? index : -1;
}

static struct java_entry *entry_or_null(struct vm *vm, struct tree_map *map, int32_t index, bool removes) {
    return index < 0 ? NULL : removes ? vector_remove(vm, entries_of(vm, map), index) : entry_at(vm, map, index);
}

static void *value_or_null(const struct java_entry *entry) {
    return entry ? entry->value : NULL;
}

static void *key_or_null(const struct java_entry *entry) {
    return entry ? entry->key : NULL;
}

NATIVE(put) {
    struct tree_map *self = REF(0);
    if (self->key_type && !has_key_type(vm, self, NOT_NULL(1)))
        vm_throw_plain(vm, "java.lang.ClassCastException");
    if (!is_within(vm, self, REF(1), false))
        vm_throw_new(vm, ILLEGAL_ARGUMENT, "key out of range");
    if (!entries_of(vm, self)->size) /* the first key is checked too */
        object_compare(vm, self->comparator, REF(1), REF(1));
    int32_t index = rank(vm, self, REF(1), false);
    if (is_at(vm, self, REF(1), index))
        return ASK1(entry_at(vm, self, index), "setValue(" OBJECT ")" OBJECT, REF(2));
    vector_insert(vm, self->entries, index, entry_new(vm, "java.util.AbstractMap$SimpleEntry", REF(1), REF(2)));
    return vm_ref(NULL);
}

NATIVE(size) {
    int32_t count = edge(vm, REF(0), HIGH) - edge(vm, REF(0), LOW);
    return vm_int(count > 0 ? count : 0);
}

NATIVE(clear) {
    size_t scope = vm_scope(vm);
    for (int32_t low = edge(vm, REF(0), LOW), high = edge(vm, REF(0), HIGH); high > low; vm_release(vm, scope))
        vector_remove(vm, entries_of(vm, REF(0)), --high);
    return VM_VOID;
}

NATIVE(clone) {
    struct tree_map *copy = vm_clone(vm, REF(0));
    copy->entries = NULL;
    map_put_all(vm, (union vm_value[]){vm_ref(copy), args[0]});
    return vm_ref(copy);
}

struct tree_cursor {
    struct vm_object object;
    struct vector *entries;
    int32_t next, left, direction;
    uint32_t expected;
    bool can_remove, is_lenient;
};

NATIVE(entry_iterator) {
    struct tree_cursor *cursor = vm_new(vm, "java.util.TreeMap$EntryIterator");
    cursor->entries = entries_of(vm, REF(0));
    cursor->left = size(vm, args).i;
    cursor->direction = TREE->is_descending ? -1 : 1;
    cursor->next = TREE->is_descending ? edge(vm, REF(0), HIGH) - 1 : edge(vm, REF(0), LOW);
    cursor->expected = cursor->entries->counted.changes;
    cursor->is_lenient = TREE->key_type != NULL;
    return vm_ref(cursor);
}

static struct tree_cursor *checked(struct vm *vm, struct tree_cursor *cursor, bool is_possible, const char *exception) {
    if (!is_possible)
        vm_throw_plain(vm, exception);
    if (cursor->is_lenient && cursor->entries->counted.changes != cursor->expected)
        vm_unsupported(vm, "iterating an EnumMap or an EnumSet that changed");
    require_unchanged(vm, cursor->entries->counted.changes, cursor->expected);
    return cursor;
}

NATIVE(cursor_next) {
    struct tree_cursor *self = checked(vm, REF(0), SELF(tree_cursor)->left > 0, NO_SUCH_ELEMENT);
    void *entry = *vector_at(vm, self->entries, self->next);
    self->next += self->direction;
    self->left--;
    self->can_remove = true;
    return vm_ref(entry);
}

NATIVE(cursor_remove) {
    struct tree_cursor *self = checked(vm, REF(0), SELF(tree_cursor)->can_remove, ILLEGAL_STATE);
    vector_remove(vm, self->entries, self->next - self->direction);
    self->next -= self->direction > 0;
    self->can_remove = false;
    self->expected = self->entries->counted.changes;
    return VM_VOID;
}

RETURNS_INT(cursor_has_next, SELF(tree_cursor)->left > 0)
RETURNS_INT(has_key, index_of(vm, REF(0), REF(1)) >= 0)
RETURNS_REF(get, value_or_null(entry_or_null(vm, REF(0), index_of(vm, REF(0), REF(1)), false)))
RETURNS_REF(remove_key, value_or_null(entry_or_null(vm, REF(0), index_of(vm, REF(0), REF(1)), true)))

static const struct vm_native cursor_methods[] = {METHOD("hasNext()Z", cursor_has_next),
                                                  METHOD("next()" OBJECT, cursor_next),
                                                  METHOD("remove()V", cursor_remove),
                                                  {0}};
static const struct vm_native storage_methods[] = {
    METHOD("size()I", size),
    METHOD("containsKey(" OBJECT ")Z", has_key),
    METHOD("get(" OBJECT ")" OBJECT, get),
    METHOD("put(" OBJECT OBJECT ")" OBJECT, put),
    METHOD("remove(" OBJECT ")" OBJECT, remove_key),
    METHOD("clear()V", clear),
    METHOD("clone()" OBJECT, clone),
    METHOD("entrySet()" SET, map_entry_view),
    METHOD(ENTRY_ITERATOR, entry_iterator),
    {0},
};

/* The nearest entry at or past the `start` bound, going forwards or backwards in the map's own direction. */
static struct java_entry *nearest(struct vm *vm, struct tree_map *map, struct tree_bound start, bool is_forward,
                                  bool removes) {
    int32_t low = edge(vm, map, LOW), high = edge(vm, map, HIGH);
    bool is_rising = is_forward != map->is_descending;
    if (start.is_set) {
        is_within(vm, map, start.key, false); /* a submap rejects a key of the wrong type even when it is empty */
        int32_t cut = rank(vm, map, start.key, start.is_inclusive != is_rising);
        low = is_rising && cut > low ? cut : low;
        high = !is_rising && cut < high ? cut : high;
    }
    return entry_or_null(vm, map, low >= high ? -1 : is_rising ? low : high - 1, removes);
}

static void *required_key(struct vm *vm, const struct java_entry *entry) {
    if (!entry)
        vm_throw_plain(vm, NO_SUCH_ELEMENT);
    return entry->key;
}

#define UNBOUNDED ((struct tree_bound){0})
#define BOUND(n, is_inclusive) ((struct tree_bound){REF(n), true, is_inclusive})
#define DEFINE_END(name, is_forward)                                                                                   \
    RETURNS_REF(name##_key, required_key(vm, nearest(vm, REF(0), UNBOUNDED, is_forward, false)))                       \
    RETURNS_REF(name##_entry, entry_frozen(vm, nearest(vm, REF(0), UNBOUNDED, is_forward, false)))                     \
    RETURNS_REF(name##_poll, entry_frozen(vm, nearest(vm, REF(0), UNBOUNDED, is_forward, true)))
#define DEFINE_NEAR(name, is_forward, is_inclusive)                                                                    \
    RETURNS_REF(name##_key, key_or_null(nearest(vm, REF(0), BOUND(1, is_inclusive), is_forward, false)))               \
    RETURNS_REF(name##_entry, entry_frozen(vm, nearest(vm, REF(0), BOUND(1, is_inclusive), is_forward, false)))
#define NEAR_METHODS(name, parameters)                                                                                 \
    METHOD(#name "Key(" parameters ")" OBJECT, name##_key), METHOD(#name "Entry(" parameters ")" ENTRY, name##_entry)

DEFINE_END(first, true)
DEFINE_END(last, false)
DEFINE_NEAR(ceiling, true, true)
DEFINE_NEAR(higher, true, false)
DEFINE_NEAR(floor, false, true)
DEFINE_NEAR(lower, false, false)

static struct tree_map *submap(struct vm *vm, struct tree_map *map, struct tree_bound from, struct tree_bound to) {
    struct tree_map *part = tree_map_new(vm, map->comparator);
    struct tree_bound given[] = {map->is_descending ? to : from, map->is_descending ? from : to};
    part->entries = entries_of(vm, map);
    part->is_descending = map->is_descending;
    for (enum tree_side side = LOW; side <= HIGH; side++) {
        if (given[side].is_set && !is_within(vm, map, given[side].key, !given[side].is_inclusive))
            vm_throw_new(vm, ILLEGAL_ARGUMENT, "%s out of range",
                         (side == LOW) != map->is_descending ? "fromKey" : "toKey");
        part->bounds[side] = given[side].is_set ? given[side] : map->bounds[side];
    }
    const struct tree_bound *low = &part->bounds[!part->bounds[LOW].is_set],
                            *high = &part->bounds[part->bounds[HIGH].is_set];
    if (low->is_set && object_compare(vm, map->comparator, low->key, high->key) > 0)
        vm_throw_new(vm, ILLEGAL_ARGUMENT, "fromKey > toKey");
    return part;
}

NATIVE(descending) {
    struct tree_map *reversed = submap(vm, REF(0), UNBOUNDED, UNBOUNDED);
    reversed->is_descending = !reversed->is_descending;
    return vm_ref(reversed);
}

RETURNS_REF(head, submap(vm, REF(0), UNBOUNDED, BOUND(1, false)))
RETURNS_REF(head_to, submap(vm, REF(0), UNBOUNDED, BOUND(1, INT(2))))
RETURNS_REF(tail, submap(vm, REF(0), BOUND(1, true), UNBOUNDED))
RETURNS_REF(tail_from, submap(vm, REF(0), BOUND(1, INT(2)), UNBOUNDED))
RETURNS_REF(middle, submap(vm, REF(0), BOUND(1, true), BOUND(2, false)))
RETURNS_REF(middle_between, submap(vm, REF(0), BOUND(1, INT(2)), BOUND(3, INT(4))))
RETURNS_REF(keys, view_new(vm, "java.util.TreeMap$KeySet", REF(0)))
RETURNS_REF(descending_keys, view_new(vm, "java.util.TreeMap$KeySet", descending(vm, args).ref))
RETURNS_REF(get_comparator, TREE->is_descending ? comparator_reversed(vm, TREE->comparator) : TREE->comparator)
PERFORMS(init_order, TREE->comparator = REF(1))
PERFORMS(init_sorted, (TREE->comparator = ASK(REF(1), "comparator()" COMPARATOR).ref, map_put_all(vm, args)))
PERFORMS(init_enum, (vm_not_null(vm, enum_constants(vm, REF(1))), TREE->key_type = REF(1)))

static const struct vm_native tree_methods[] = {
    METHOD("<init>()V", native_nothing),
    METHOD("<init>(" COMPARATOR ")V", init_order),
    METHOD("<init>(" MAP ")V", map_put_all),
    METHOD("<init>(" SORTED_MAP ")V", init_sorted),
    METHOD("comparator()" COMPARATOR, get_comparator),
    NEAR_METHODS(first, ""),
    NEAR_METHODS(last, ""),
    NEAR_METHODS(ceiling, OBJECT),
    NEAR_METHODS(higher, OBJECT),
    NEAR_METHODS(floor, OBJECT),
    NEAR_METHODS(lower, OBJECT),
    METHOD("pollFirstEntry()" ENTRY, first_poll),
    METHOD("pollLastEntry()" ENTRY, last_poll),
    METHOD("descendingMap()" NAVIGABLE_MAP, descending),
    METHOD("headMap(" OBJECT ")" SORTED_MAP, head),
    METHOD("headMap(" OBJECT "Z)" NAVIGABLE_MAP, head_to),
    METHOD("tailMap(" OBJECT ")" SORTED_MAP, tail),
    METHOD("tailMap(" OBJECT "Z)" NAVIGABLE_MAP, tail_from),
    METHOD("subMap(" OBJECT OBJECT ")" SORTED_MAP, middle),
    METHOD("subMap(" OBJECT "Z" OBJECT "Z)" NAVIGABLE_MAP, middle_between),
    METHOD("keySet()" SET, keys),
    METHOD("navigableKeySet()" UTIL(NavigableSet), keys),
    METHOD("descendingKeySet()" UTIL(NavigableSet), descending_keys),
    {0},
};
static const struct vm_native enum_methods[] = {
    METHOD("<init>(" CLASS ")V", init_enum), METHOD("put(" LANG(Enum) OBJECT ")" OBJECT, put), {0}};

#define TREE_CLASS                                                                                                     \
    .super = "java.util.AbstractMap", .more_methods = storage_methods,                                                 \
    FIELDS(tree_map, AT(tree_map, entries), AT(tree_map, comparator), AT(tree_map, key_type),                          \
           AT(tree_map, bounds[LOW].key), AT(tree_map, bounds[HIGH].key))

const struct vm_library_class tree_map_classes[] = {
    INTERFACE("java.util.SortedMap", "java.util.Map", NULL),
    INTERFACE("java.util.NavigableMap", "java.util.SortedMap", NULL),
    {.name = "java.util.TreeMap", .interfaces = "java.util.NavigableMap" COPYABLE, TREE_CLASS, .methods = tree_methods},
    {.name = "java.util.EnumMap", .interfaces = "java.util.Map" COPYABLE, TREE_CLASS, .methods = enum_methods},
    {.name = "java.util.TreeMap$EntryIterator",
     .interfaces = "java.util.Iterator",
     FIELDS(tree_cursor, AT(tree_cursor, entries)),
     .methods = cursor_methods},
    {0},
};
