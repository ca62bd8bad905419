/*
 * HashMap, LinkedHashMap and ConcurrentHashMap. Apps depend on a HashMap's order without meaning to, so the table has
 * the size that Java's would have at every moment, and each bucket has Java's order.
 */
#include "vm/library/collection.h"

#include <math.h>

#define HASH_MAP SELF(hash_map)
#define CONCURRENT_MAP "java.util.concurrent.ConcurrentHashMap"

enum { DEFAULT_BUCKETS = 16, MAX_BUCKETS = 1 << 30, CROWDED_BUCKET = 8, MIN_BUCKETS_FOR_TREES = 64 };

struct hash_node {
    struct java_entry entry;
    struct hash_node *next;          /* in the bucket */
    struct hash_node *older, *newer; /* insertion order, which only a LinkedHashMap iterates by */
    uint32_t hash;
};

struct hash_map {
    struct vm_object object;
    struct vm_array *buckets;
    struct hash_node *eldest, *youngest;
    int32_t size;
    int32_t threshold; /* before there are buckets, how many to start with */
    float load_factor;
    uint32_t changes;
    bool is_linked, is_access_ordered, is_concurrent, is_order_hidden;
};

static int32_t buckets_for(double capacity) {
    int32_t count = 1;
    while (count < capacity && count < MAX_BUCKETS)
        count *= 2;
    return count;
}

static void configure(struct vm *vm, struct hash_map *map, int32_t capacity, float load_factor) {
    if (capacity < 0)
        vm_throw_new(vm, ILLEGAL_ARGUMENT, "Illegal initial capacity: %d", capacity);
    if (!(load_factor > 0))
        vm_throw_new(vm, ILLEGAL_ARGUMENT, "Illegal load factor: %s",
                     real_text(load_factor, true, (char[NUMBER_TEXT_BYTES]){0}));
    map->threshold = buckets_for(capacity);
    map->load_factor = load_factor;
    map->is_linked = vm_is_instance(vm, map, "java.util.LinkedHashMap");
    map->is_concurrent = vm_is_instance(vm, map, CONCURRENT_MAP);
}

void *hash_map_new(struct vm *vm, const char *class_name, int32_t capacity, float load_factor) {
    struct hash_map *map = vm_new(vm, class_name);
    configure(vm, map, capacity, load_factor);
    return map;
}

void hash_map_hide_order(void *map) {
    ((struct hash_map *)map)->is_order_hidden = true;
}

static struct hash_node **bucket_of(const struct hash_map *map, uint32_t hash) {
    return VM_ELEMENTS(struct hash_node *, map->buckets) + (hash & (uint32_t)(map->buckets->length - 1));
}

static void grow(struct vm *vm, struct hash_map *map) {
    struct vm_array *old = map->buckets;
    int64_t count = old ? (int64_t)old->length * 2 : map->threshold ? map->threshold : DEFAULT_BUCKETS;
    map->buckets = vm_new_array(vm, OBJECT_ARRAY, count);
    double threshold = old && old->length >= DEFAULT_BUCKETS ? 2.0 * map->threshold : (float)count * map->load_factor;
    map->threshold = (int32_t)saturated(threshold, 0, INT32_MAX);
    for (int32_t i = 0; old && i < old->length; i++) {
        struct hash_node **ends[] = {bucket_of(map, (uint32_t)i), bucket_of(map, (uint32_t)(i + old->length))};
        for (struct hash_node *node = ITEMS(old)[i]; node; node = node->next) {
            bool is_high = node->hash & (uint32_t)old->length;
            *ends[is_high] = node;
            ends[is_high] = &node->next;
        }
        *ends[0] = *ends[1] = NULL;
    }
}

static uint32_t spread_hash(struct vm *vm, const struct hash_map *map, void *key) {
    uint32_t hash = (uint32_t)object_hash(vm, map->is_concurrent ? vm_not_null(vm, key) : key);
    return hash ^ hash >> 16;
}

static struct hash_node *find_hashed(struct vm *vm, struct hash_map *map, void *key, uint32_t hash) {
    for (struct hash_node *node = map->buckets ? *bucket_of(map, hash) : NULL; node; node = node->next) {
        vm_charge(vm, 1);
        if (node->hash == hash && object_equals(vm, key, ((struct hash_node *)vm_keep(vm, node))->entry.key))
            return node;
    }
    return NULL;
}

static struct hash_node *find(struct vm *vm, struct hash_map *map, void *key) {
    return find_hashed(vm, map, key, spread_hash(vm, map, key));
}

struct java_entry *hash_map_entry(struct vm *vm, void *map, void *key) {
    return (struct java_entry *)find(vm, map, key);
}

/* A callback may have removed the node since it was found. */
static struct hash_node **link_to(struct vm *vm, struct hash_map *map, const struct hash_node *node) {
    for (struct hash_node **link = map->buckets ? bucket_of(map, node->hash) : NULL; link && *link;
         link = &(*link)->next) {
        vm_charge(vm, 1);
        if (*link == node)
            return link;
    }
    return NULL;
}

static void leave_list(struct hash_map *map, struct hash_node *node) {
    *(node->older ? &node->older->newer : &map->eldest) = node->newer;
    *(node->newer ? &node->newer->older : &map->youngest) = node->older;
    node->older = node->newer = NULL;
    map->changes++;
}

static void join_list(struct hash_map *map, struct hash_node *node) {
    node->older = map->youngest;
    *(node->older ? &node->older->newer : &map->eldest) = node;
    map->youngest = node;
    map->changes++;
}

static struct hash_node *touched(struct vm *vm, struct hash_map *map, struct hash_node *node) {
    if (node && map->is_access_ordered && node != map->youngest && link_to(vm, map, node)) {
        leave_list(map, node);
        join_list(map, node);
    }
    return node;
}

static struct hash_node *removed(struct vm *vm, struct hash_map *map, struct hash_node *node) {
    struct hash_node **link = node ? link_to(vm, map, node) : NULL;
    if (link) {
        *link = node->next;
        leave_list(map, node);
        map->size--;
    }
    return node;
}

/* put() adds at a bucket's end and then grows the table. compute() adds at its start, having grown the table before. */
static void insert(struct vm *vm, struct hash_map *map, void *key, void *value, uint32_t hash, bool is_computed) {
    if (!map->buckets)
        grow(vm, map);
    struct hash_node *node = (struct hash_node *)entry_new(vm, "java.util.HashMap$Node", key, value);
    struct hash_node **first = bucket_of(map, hash), **end = first;
    int32_t crowd = is_computed;
    for (; *end; end = &(*end)->next)
        crowd++;
    node->hash = hash;
    node->next = is_computed ? *first : NULL;
    *(is_computed ? first : end) = node;
    join_list(map, node);
    map->size++;
    if (crowd >= CROWDED_BUCKET && map->buckets->length < MIN_BUCKETS_FOR_TREES)
        grow(vm, map);
    else if (crowd >= CROWDED_BUCKET)
        map->is_order_hidden = true; /* Java makes a tree of the bucket, and reorders it as the tree turns */
    if (!is_computed && map->size > map->threshold)
        grow(vm, map);
    struct hash_node *eldest = map->is_linked ? vm_keep(vm, map->eldest) : NULL;
    if (eldest && ASK1(map, "removeEldestEntry(" ENTRY ")Z", eldest).i)
        removed(vm, map, eldest);
}

static void *store(struct vm *vm, struct hash_map *map, void *key, void *value, bool is_computed) {
    if (map->is_concurrent)
        vm_not_null(vm, value);
    uint32_t hash = spread_hash(vm, map, key);
    struct hash_node *node = touched(vm, map, find_hashed(vm, map, key, hash));
    if (!node) {
        insert(vm, map, key, value, hash, is_computed);
        return NULL;
    }
    void *old = node->entry.value;
    node->entry.value = value;
    return old;
}

uint32_t hash_map_before_remap(struct vm *vm, void *map, enum remapping remapping) {
    if (!vm_is_instance(vm, map, "java.util.HashMap"))
        return 0;
    struct hash_map *self = map;
    if (remapping != REMAP_IF_PRESENT && (!self->buckets || self->size > self->threshold))
        grow(vm, self);
    return self->changes;
}

bool hash_map_after_remap(struct vm *vm, void *map, uint32_t changes, void *key, void *value) {
    if (!vm_is_instance(vm, map, "java.util.HashMap"))
        return false;
    struct hash_map *self = map;
    if (!self->is_access_ordered) /* in access order, looking up the old value counts as a change */
        require_unchanged(vm, self->changes, changes);
    if (value)
        store(vm, self, key, value, true);
    return value != NULL;
}

static void *value_or_null(const struct hash_node *node) {
    return node ? node->entry.value : NULL;
}

NATIVE(put_all) {
    struct hash_map *self = REF(0);
    int32_t count = SIZE_OF(REF(1));
    if (count > 0 && !self->buckets) {
        float wanted = floorf((float)count / self->load_factor + 1);
        if (wanted > (float)self->threshold)
            self->threshold = buckets_for(wanted);
    }
    while (self->buckets && count > self->threshold)
        grow(vm, self);
    return map_put_all(vm, args);
}

NATIVE(clear) {
    struct hash_map *self = REF(0);
    if (self->buckets)
        self->buckets = vm_new_array(vm, OBJECT_ARRAY, self->buckets->length);
    self->eldest = self->youngest = NULL;
    self->size = 0;
    self->changes++;
    self->is_order_hidden = false;
    return VM_VOID;
}

NATIVE(has_value) {
    if (HASH_MAP->is_concurrent)
        NOT_NULL(1);
    size_t scope = vm_scope(vm);
    for (struct hash_node *node = HASH_MAP->eldest; node; node = node->newer) {
        vm_release(vm, scope);
        vm_charge(vm, 1);
        if (object_equals(vm, REF(1), ((struct hash_node *)vm_keep(vm, node))->entry.value))
            return vm_int(true);
    }
    return vm_int(false);
}

NATIVE(clone) {
    struct hash_map *copy = vm_clone(vm, REF(0));
    union vm_value pair[] = {vm_ref(copy), args[0]};
    copy->buckets = NULL;
    copy->threshold = 0;
    clear(vm, pair);
    put_all(vm, pair);
    return pair[0];
}

/* With no threshold, the first putAll() alone decides the table's size. */
PERFORMS(init, (configure(vm, REF(0), 0, 0.75F), HASH_MAP->threshold = 0))
PERFORMS(init_capacity, configure(vm, REF(0), INT(1), 0.75F))
PERFORMS(init_load, configure(vm, REF(0), INT(1), FLOAT(2)))
PERFORMS(init_order, (init_load(vm, args), HASH_MAP->is_access_ordered = INT(3)))
PERFORMS(init_from, (init(vm, args), put_all(vm, args)))
RETURNS_INT(size, HASH_MAP->size)
RETURNS_INT(has_key, find(vm, REF(0), REF(1)) != NULL)
RETURNS_REF(get, value_or_null(touched(vm, REF(0), find(vm, REF(0), REF(1)))))
RETURNS_REF(put, store(vm, REF(0), REF(1), REF(2), false))
RETURNS_REF(remove_key, value_or_null(removed(vm, REF(0), find(vm, REF(0), REF(1)))))

struct node_cursor {
    struct vm_object object;
    struct hash_map *map;
    struct hash_node *next, *last;
    uint32_t expected;
};

static struct hash_node *node_after(struct vm *vm, const struct hash_map *map, const struct hash_node *node) {
    if (map->is_linked)
        return node ? node->newer : map->eldest;
    if (!map->size || (node && node->next))
        return node ? node->next : NULL;
    struct hash_node **first = bucket_of(map, 0), **end = first + map->buckets->length;
    struct hash_node **start = node ? bucket_of(map, node->hash) + 1 : first, **at = start;
    while (at < end && !*at)
        at++;
    vm_charge(vm, (uint64_t)(at - start) / 8);
    return at < end ? *at : NULL;
}

NATIVE(entry_iterator) {
    struct hash_map *self = REF(0);
    if (self->size > 1 && (self->is_concurrent || (self->is_order_hidden && !self->is_linked)))
        vm_unsupported(vm, "the order of %s",
                       self->is_concurrent ? "a ConcurrentHashMap"
                                           : "a Set.of() or Map.of(), or of a HashMap with a crowded bucket");
    struct node_cursor *cursor = vm_new(vm, "java.util.HashMap$EntryIterator");
    cursor->map = self;
    cursor->next = node_after(vm, self, NULL);
    cursor->expected = self->changes;
    return vm_ref(cursor);
}

static struct node_cursor *checked(struct vm *vm, struct node_cursor *cursor) {
    struct hash_map *map = vm_not_null(vm, cursor->map);
    if (map->is_concurrent && map->changes != cursor->expected)
        vm_unsupported(vm, "iterating a ConcurrentHashMap that changed");
    require_unchanged(vm, map->changes, cursor->expected);
    return cursor;
}

NATIVE(cursor_next) {
    struct node_cursor *self = checked(vm, REF(0));
    if (!self->next)
        vm_throw_plain(vm, NO_SUCH_ELEMENT);
    self->last = self->next;
    self->next = node_after(vm, self->map, self->last);
    return vm_ref(self->last);
}

NATIVE(cursor_remove) {
    struct node_cursor *self = REF(0);
    if (!self->last)
        vm_throw_plain(vm, ILLEGAL_STATE);
    removed(vm, checked(vm, self)->map, self->last);
    self->last = NULL;
    self->expected = self->map->changes;
    return VM_VOID;
}

RETURNS_INT(cursor_has_next, SELF(node_cursor)->next != NULL)

static const struct vm_native cursor_methods[] = {METHOD("hasNext()Z", cursor_has_next),
                                                  METHOD("next()" OBJECT, cursor_next),
                                                  METHOD("remove()V", cursor_remove),
                                                  {0}};
static const struct vm_native constructors[] = {METHOD("<init>()V", init),
                                                METHOD("<init>(I)V", init_capacity),
                                                METHOD("<init>(IF)V", init_load),
                                                METHOD("<init>(" MAP ")V", init_from),
                                                {0}};
static const struct vm_native linked_methods[] = {
    METHOD("<init>(IFZ)V", init_order), METHOD("removeEldestEntry(" ENTRY ")Z", native_false), {0}};
static const struct vm_native hash_map_methods[] = {
    METHOD("size()I", size),
    METHOD("containsKey(" OBJECT ")Z", has_key),
    METHOD("containsValue(" OBJECT ")Z", has_value),
    METHOD("get(" OBJECT ")" OBJECT, get),
    METHOD("put(" OBJECT OBJECT ")" OBJECT, put),
    METHOD("remove(" OBJECT ")" OBJECT, remove_key),
    METHOD("putAll(" MAP ")V", put_all),
    METHOD("clear()V", clear),
    METHOD("clone()" OBJECT, clone),
    METHOD("entrySet()" SET, map_entry_view),
    METHOD(ENTRY_ITERATOR, entry_iterator),
    {0},
};

#define HASH_MAP_CLASS                                                                                                 \
    .super = "java.util.AbstractMap",                                                                                  \
    FIELDS(hash_map, AT(hash_map, buckets), AT(hash_map, eldest), AT(hash_map, youngest)),                             \
    .methods = hash_map_methods, .more_methods = constructors

const struct vm_library_class hash_map_classes[] = {
    {.name = "java.util.HashMap", .interfaces = "java.util.Map" COPYABLE, HASH_MAP_CLASS},
    {.name = "java.util.LinkedHashMap",
     .super = "java.util.HashMap",
     .methods = linked_methods,
     .more_methods = constructors},
    INTERFACE("java.util.concurrent.ConcurrentMap", "java.util.Map", NULL),
    {.name = CONCURRENT_MAP, .interfaces = "java.util.concurrent.ConcurrentMap " SERIALIZABLE, HASH_MAP_CLASS},
    {.name = "java.util.HashMap$Node",
     .super = "java.util.AbstractMap$SimpleEntry",
     FIELDS(hash_node, AT(hash_node, next), AT(hash_node, older), AT(hash_node, newer))},
    {.name = "java.util.HashMap$EntryIterator",
     .interfaces = "java.util.Iterator",
     FIELDS(node_cursor, AT(node_cursor, map), AT(node_cursor, next), AT(node_cursor, last)),
     .methods = cursor_methods},
    {0},
};
