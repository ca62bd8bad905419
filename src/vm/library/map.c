/* Map's default methods, AbstractMap, entries, and the views of values and of entries. */
#include "vm/library/collection.h"

#define BI_FUNCTION FUNCTION(BiFunction)
#define OWN_GET OWN("get(" OBJECT ")" OBJECT, args[0], args[1]).ref
#define OWN_HAS_KEY OWN("containsKey(" OBJECT ")Z", args[0], args[1]).i
#define OWN_PUT(value) OWN("put(" OBJECT OBJECT ")" OBJECT, args[0], args[1], vm_ref(value)).ref
#define OWN_REMOVE OWN("remove(" OBJECT ")" OBJECT, args[0], args[1])

struct java_entry *entry_new(struct vm *vm, const char *class_name, void *key, void *value) {
    struct java_entry *entry = vm_new(vm, class_name);
    entry->key = key;
    entry->value = value;
    return entry;
}

struct java_entry *entry_frozen(struct vm *vm, void *entry) {
    if (!vm_keep(vm, entry))
        return NULL;
    void *key = KEY_OF(entry);
    return entry_new(vm, "java.util.AbstractMap$SimpleImmutableEntry", key, VALUE_OF(entry));
}

static void add_pair(struct vm *vm, struct string_builder *out, void *entry, void *map) {
    void *key = KEY_OF(entry), *value = VALUE_OF(entry);
    builder_add_object(vm, out, map && key == map ? string_of(vm, "(this Map)") : key);
    builder_add_ascii(vm, out, "=");
    builder_add_object(vm, out, map && value == map ? string_of(vm, "(this Map)") : value);
}

NATIVE(entry_to_string) {
    struct string_builder *out = builder_new(vm);
    add_pair(vm, out, REF(0), NULL);
    return vm_ref(builder_string(vm, out));
}

NATIVE(entry_set_value) {
    void *old = SELF(java_entry)->value;
    SELF(java_entry)->value = REF(1);
    return vm_ref(old);
}

PERFORMS(entry_init, (SELF(java_entry)->key = REF(1), SELF(java_entry)->value = REF(2)))
RETURNS_REF(entry_key, SELF(java_entry)->key)
RETURNS_REF(entry_value, SELF(java_entry)->value)
RETURNS_INT(entry_hash_code, object_hash(vm, SELF(java_entry)->key) ^ object_hash(vm, SELF(java_entry)->value))
RETURNS_INT(entry_equals, vm_is_instance(vm, REF(1), "java.util.Map$Entry") &&
                              object_equals(vm, KEY_OF(REF(0)), KEY_OF(REF(1))) &&
                              object_equals(vm, VALUE_OF(REF(0)), VALUE_OF(REF(1))))

static const struct vm_native entry_methods[] = {
    METHOD("<init>(" OBJECT OBJECT ")V", entry_init),
    METHOD("getKey()" OBJECT, entry_key),
    METHOD("getValue()" OBJECT, entry_value),
    METHOD("hashCode()I", entry_hash_code),
    METHOD("equals(" OBJECT ")Z", entry_equals),
    METHOD("toString()" STRING, entry_to_string),
    {0},
};
static const struct vm_native mutable_entry_methods[] = {METHOD("setValue(" OBJECT ")" OBJECT, entry_set_value), {0}};
static const struct vm_native frozen_entry_methods[] = {
    METHOD("setValue(" OBJECT ")" OBJECT, native_unsupported_operation), {0}};

struct map_view *view_new(struct vm *vm, const char *class_name, void *map) {
    struct map_view *view = vm_new(vm, class_name);
    view->map = map;
    return view;
}

struct java_iteration walk_entries(struct vm *vm, void *map) {
    return walk_over(vm, OWN("entrySet()" SET, vm_ref(map)).ref);
}

SHARED_NATIVE(map_entry_view) {
    return vm_ref(view_new(vm, "java.util.AbstractMap$EntrySet", REF(0)));
}

#define VIEWED vm_ref(SELF(map_view)->map)

RETURNS(view_size, OWN("size()I", VIEWED))
RETURNS(view_clear, OWN("clear()V", VIEWED))
RETURNS(entries_iterator, OWN(ENTRY_ITERATOR, VIEWED))
RETURNS_REF(values_iterator, iterator_projected(vm, walk_entries(vm, SELF(map_view)->map).iterator, PROJECT_VALUES))

static const struct vm_native entries_methods[] = {
    METHOD("size()I", view_size), METHOD("clear()V", view_clear), METHOD("iterator()" ITERATOR, entries_iterator), {0}};
static const struct vm_native values_methods[] = {
    METHOD("size()I", view_size), METHOD("clear()V", view_clear), METHOD("iterator()" ITERATOR, values_iterator), {0}};

/* Returns a walk stopped at the first entry with that key or value. Its item is NULL if there is no such entry. */
static struct java_iteration seek(struct vm *vm, void *map, void *wanted, bool is_key) {
    struct java_iteration walk = walk_entries(vm, map);
    while (walk_next(vm, &walk))
        if (object_equals(vm, wanted, is_key ? KEY_OF(walk.item) : VALUE_OF(walk.item)))
            return walk;
    return (struct java_iteration){0};
}

NATIVE(map_get) {
    void *entry = seek(vm, REF(0), REF(1), true).item;
    return vm_ref(entry ? VALUE_OF(entry) : NULL);
}

NATIVE(map_remove) {
    struct java_iteration walk = seek(vm, REF(0), REF(1), true);
    if (!walk.item)
        return vm_ref(NULL);
    void *value = VALUE_OF(walk.item);
    ASK(walk.iterator, "remove()V");
    return vm_ref(value);
}

SHARED_NATIVE(map_put_all) {
    for (struct java_iteration walk = walk_over(vm, ASK(REF(1), "entrySet()" SET).ref); walk_next(vm, &walk);)
        OWN("put(" OBJECT OBJECT ")" OBJECT, args[0], vm_ref(KEY_OF(walk.item)), vm_ref(VALUE_OF(walk.item)));
    return VM_VOID;
}

NATIVE(other_has_all) {
    for (struct java_iteration walk = walk_entries(vm, REF(0)); walk_next(vm, &walk);) {
        void *key = KEY_OF(walk.item), *value = VALUE_OF(walk.item);
        if (!object_equals(vm, value, ASK1(REF(1), "get(" OBJECT ")" OBJECT, key).ref) ||
            (!value && !ASK1(REF(1), "containsKey(" OBJECT ")Z", key).i))
            return vm_int(false);
    }
    return vm_int(true);
}

NATIVE(map_hash_code) {
    uint32_t sum = 0;
    for (struct java_iteration walk = walk_entries(vm, REF(0)); walk_next(vm, &walk);)
        sum += (uint32_t)object_hash(vm, walk.item);
    return vm_int((int32_t)sum);
}

NATIVE(map_to_string) {
    struct string_builder *out = builder_new(vm);
    const char *separator = "";
    builder_add_ascii(vm, out, "{");
    for (struct java_iteration walk = walk_entries(vm, REF(0)); walk_next(vm, &walk); separator = ", ") {
        builder_add_ascii(vm, out, separator);
        add_pair(vm, out, walk.item, REF(0));
    }
    builder_add_ascii(vm, out, "}");
    return vm_ref(builder_string(vm, out));
}

RETURNS_INT(map_size, SIZE_OF(ASK(REF(0), "entrySet()" SET).ref))
RETURNS_INT(map_is_empty, OWN("size()I", args[0]).i == 0)
PERFORMS(map_clear, ASK(ASK(REF(0), "entrySet()" SET).ref, "clear()V"))
RETURNS_INT(map_has_key, seek(vm, REF(0), REF(1), true).item != NULL)
RETURNS_INT(map_has_value, seek(vm, REF(0), REF(1), false).item != NULL)
RETURNS_REF(map_keys, view_new(vm, "java.util.AbstractMap$KeySet", REF(0)))
RETURNS_REF(map_values, view_new(vm, "java.util.AbstractMap$Values", REF(0)))
RETURNS_INT(map_equals,
            REF(0) == REF(1) || (vm_is_instance(vm, REF(1), "java.util.Map") && SIZE_OF(REF(1)) == SIZE_OF(REF(0)) &&
                                 holds_if_comparable(vm, other_has_all, args)))

static const struct vm_native map_methods[] = {
    METHOD("<init>()V", native_nothing),
    METHOD("size()I", map_size),
    METHOD("isEmpty()Z", map_is_empty),
    METHOD("clear()V", map_clear),
    METHOD("containsKey(" OBJECT ")Z", map_has_key),
    METHOD("containsValue(" OBJECT ")Z", map_has_value),
    METHOD("get(" OBJECT ")" OBJECT, map_get),
    METHOD("put(" OBJECT OBJECT ")" OBJECT, native_unsupported_operation),
    METHOD("remove(" OBJECT ")" OBJECT, map_remove),
    METHOD("putAll(" MAP ")V", map_put_all),
    METHOD("keySet()" SET, map_keys),
    METHOD("values()" COLLECTION, map_values),
    METHOD("equals(" OBJECT ")Z", map_equals),
    METHOD("hashCode()I", map_hash_code),
    METHOD("toString()" STRING, map_to_string),
    {0},
};

NATIVE(get_or_default) {
    void *value = OWN_GET;
    return value || OWN_HAS_KEY ? vm_ref(value) : args[2];
}

NATIVE(put_if_absent) {
    void *value = OWN_GET;
    return vm_ref(value ? value : OWN_PUT(REF(2)));
}

static bool maps_to(struct vm *vm, const union vm_value *args) {
    if (vm_is_instance(vm, REF(0), "java.util.HashMap")) { /* get() would reorder an access-ordered map */
        struct java_entry *entry = hash_map_entry(vm, REF(0), REF(1));
        return entry && object_equals(vm, entry->value, REF(2));
    }
    return object_equals(vm, OWN_GET, REF(2)) && OWN_HAS_KEY;
}

RETURNS_INT(remove_pair, maps_to(vm, args) && (OWN_REMOVE, true))
RETURNS_INT(replace_pair, maps_to(vm, args) && ((void)OWN_PUT(REF(3)), true))
RETURNS_REF(replace, OWN_HAS_KEY ? OWN_PUT(REF(2)) : NULL)

/* Takes a map and a key, asks for a value by `remapping`, and stores it or, for null, removes the key. */
static union vm_value remap(struct vm *vm, const union vm_value *args, enum remapping remapping) {
    void *function = NOT_NULL(remapping == REMAP_MERGE ? 3 : 2), *offered = NOT_NULL(2);
    uint32_t changes = hash_map_before_remap(vm, REF(0), remapping);
    void *old = OWN_GET, *value;
    if (old ? remapping == REMAP_IF_ABSENT : remapping == REMAP_IF_PRESENT)
        return vm_ref(old);
    if (remapping == REMAP_IF_ABSENT)
        value = APPLY(function, REF(1));
    else if (remapping == REMAP_MERGE)
        value = old ? APPLY2(function, old, offered) : offered;
    else
        value = APPLY2(function, REF(1), old);
    if (hash_map_after_remap(vm, REF(0), changes, REF(1), value))
        return vm_ref(value);
    if (value)
        (void)OWN_PUT(value);
    else if (remapping != REMAP_IF_ABSENT && (old || OWN_HAS_KEY))
        OWN_REMOVE;
    return vm_ref(value);
}

RETURNS(compute, remap(vm, args, REMAP_ALWAYS))
RETURNS(compute_if_absent, remap(vm, args, REMAP_IF_ABSENT))
RETURNS(compute_if_present, remap(vm, args, REMAP_IF_PRESENT))
RETURNS(merge, remap(vm, args, REMAP_MERGE))

NATIVE(for_each) {
    NOT_NULL(1);
    for (struct java_iteration walk = walk_entries(vm, REF(0)); walk_next(vm, &walk);)
        ASK2(REF(1), "accept(" OBJECT OBJECT ")V", KEY_OF(walk.item), VALUE_OF(walk.item));
    return VM_VOID;
}

NATIVE(replace_all) {
    NOT_NULL(1);
    for (struct java_iteration walk = walk_entries(vm, REF(0)); walk_next(vm, &walk);)
        ASK1(walk.item, "setValue(" OBJECT ")" OBJECT, APPLY2(REF(1), KEY_OF(walk.item), VALUE_OF(walk.item)));
    return VM_VOID;
}

static const struct vm_native map_defaults[] = {
    METHOD("getOrDefault(" OBJECT OBJECT ")" OBJECT, get_or_default),
    METHOD("putIfAbsent(" OBJECT OBJECT ")" OBJECT, put_if_absent),
    METHOD("remove(" OBJECT OBJECT ")Z", remove_pair),
    METHOD("replace(" OBJECT OBJECT OBJECT ")Z", replace_pair),
    METHOD("replace(" OBJECT OBJECT ")" OBJECT, replace),
    METHOD("compute(" OBJECT BI_FUNCTION ")" OBJECT, compute),
    METHOD("computeIfAbsent(" OBJECT FUNCTION(Function) ")" OBJECT, compute_if_absent),
    METHOD("computeIfPresent(" OBJECT BI_FUNCTION ")" OBJECT, compute_if_present),
    METHOD("merge(" OBJECT OBJECT BI_FUNCTION ")" OBJECT, merge),
    METHOD("forEach(" FUNCTION(BiConsumer) ")V", for_each),
    METHOD("replaceAll(" BI_FUNCTION ")V", replace_all),
    {0},
};

#define ENTRY_CLASS                                                                                                    \
    .interfaces = "java.util.Map$Entry " SERIALIZABLE, FIELDS(java_entry, AT(java_entry, key), AT(java_entry, value)), \
    .more_methods = entry_methods

const struct vm_library_class map_classes[] = {
    {.name = "java.util.Map",
     .flags = VM_INTERFACE | VM_ABSTRACT,
     .methods = map_defaults,
     .more_methods = map_factories},
    {.name = "java.util.AbstractMap", .interfaces = "java.util.Map", .flags = VM_ABSTRACT, .methods = map_methods},
    {.name = "java.util.AbstractMap$SimpleEntry", ENTRY_CLASS, .methods = mutable_entry_methods},
    {.name = "java.util.AbstractMap$SimpleImmutableEntry", ENTRY_CLASS, .methods = frozen_entry_methods},
    {.name = "java.util.AbstractMap$EntrySet",
     .super = "java.util.AbstractSet",
     FIELDS(map_view, AT(map_view, map)),
     .methods = entries_methods},
    {.name = "java.util.AbstractMap$Values",
     .super = "java.util.AbstractCollection",
     FIELDS(map_view, AT(map_view, map)),
     .methods = values_methods},
    {0},
};
