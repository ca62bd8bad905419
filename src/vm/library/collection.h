/* What the collections share. */
#ifndef VM_LIBRARY_COLLECTION_H
#define VM_LIBRARY_COLLECTION_H

#include "vm/library/library.h"

#define ITERATOR UTIL(Iterator)
#define LIST_ITERATOR UTIL(ListIterator)
#define LIST UTIL(List)
#define SET UTIL(Set)
#define MAP UTIL(Map)
#define ENTRY "Ljava/util/Map$Entry;"
#define COPYABLE " java.lang.Cloneable " SERIALIZABLE
#define CONCURRENT_MODIFICATION "java.util.ConcurrentModificationException"

#define SIZE_OF(collection) ASK(collection, "size()I").i
#define CONTAINS(collection, item) ASK1(collection, "contains(" OBJECT ")Z", item).i
#define ADD(collection, item) ASK1(collection, "add(" OBJECT ")Z", item).i
#define KEY_OF(entry) ASK(vm_cast(vm, entry, "java.util.Map$Entry"), "getKey()" OBJECT).ref
#define VALUE_OF(entry) ASK(vm_cast(vm, entry, "java.util.Map$Entry"), "getValue()" OBJECT).ref

/*
 * A call that a list or a map makes on itself. Java's abstract bases call what a subclass overrides, while ArrayList,
 * HashMap and their like go straight to their own storage.
 */
union vm_value call_own(struct vm *vm, const char *signature, const union vm_value *args);
#define OWN(signature, ...) call_own(vm, signature, (const union vm_value[]){__VA_ARGS__})

/* collection.c */

SHARED_NATIVE(native_unsupported_operation);
SHARED_NATIVE(collection_to_array);
SHARED_NATIVE(collection_to_typed_array);
SHARED_NATIVE(collection_add_all);
SHARED_NATIVE(collection_to_string);
void require_unchanged(struct vm *vm, uint32_t changes, uint32_t expected);
struct vm_array *array_of_collection(struct vm *vm, void *collection); /* a private Object[] */

/* For equals(): a collection that rejects an item as null or of the wrong type does not hold it. */
bool holds_if_comparable(struct vm *vm, vm_function *test, const union vm_value *args);

enum projection { PROJECT_KEYS, PROJECT_VALUES, PROJECT_READ_ONLY, PROJECT_READ_ONLY_ENTRIES, PROJECT_BACKWARDS };
void *iterator_projected(struct vm *vm, void *iterator, enum projection projection);

/* list.c */

struct abstract_list { /* AbstractList, and the start of a vector */
    struct vm_object object;
    uint32_t changes;
};

void *fixed_list_new(struct vm *vm, const char *class_name, struct vm_array *items);

/* vector.c: the storage of ArrayList, LinkedList, ArrayDeque and PriorityQueue. It grows at both ends. */

struct vector {
    struct abstract_list counted;
    struct vm_array *items;
    void *comparator;
    int32_t head, size;
};

void **vector_at(struct vm *vm, struct vector *vector, int32_t index); /* valid until the next call or change */
void vector_insert(struct vm *vm, struct vector *vector, int32_t index, void *item);
void *vector_remove(struct vm *vm, struct vector *vector, int32_t index);

/* map.c */

struct java_entry {
    struct vm_object object;
    void *key, *value;
};

struct map_view { /* of a map; a HashSet or a TreeSet is a view of keys that owns its map */
    struct vm_object object;
    void *map;
};

struct java_entry *entry_new(struct vm *vm, const char *class_name, void *key, void *value);
struct java_entry *entry_frozen(struct vm *vm, void *entry); /* an immutable copy, or NULL for NULL */
struct map_view *view_new(struct vm *vm, const char *class_name, void *map);
struct java_iteration walk_entries(struct vm *vm, void *map);
SHARED_NATIVE(map_entry_view); /* entrySet() of a map that has ENTRY_ITERATOR */
SHARED_NATIVE(map_put_all);
#define ENTRY_ITERATOR "$entries()" ITERATOR

/* read_only.c: List.of() and its like */

extern const struct vm_native list_factories[], map_factories[], read_only_factories[];

/* hash_map.c and tree_map.c */

void *hash_map_new(struct vm *vm, const char *class_name, int32_t capacity, float load_factor);
void hash_map_hide_order(void *map);
struct java_entry *hash_map_entry(struct vm *vm, void *map, void *key);

/* compute() and its like grow and fill a HashMap otherwise than put() does. For other maps these do nothing. */
enum remapping { REMAP_ALWAYS, REMAP_IF_ABSENT, REMAP_IF_PRESENT, REMAP_MERGE };
uint32_t hash_map_before_remap(struct vm *vm, void *map, enum remapping remapping);
bool hash_map_after_remap(struct vm *vm, void *map, uint32_t changes, void *key, void *value); /* true if it stored */

void *tree_map_new(struct vm *vm, void *comparator);
void *enum_map_new(struct vm *vm, struct vm_mirror *type);

#endif
