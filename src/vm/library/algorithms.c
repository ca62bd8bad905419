/* Sorting, and the algorithms of Collections. */
#include "vm/library/collection.h"

#define GET(list, index) VM_CALL(vm, "get(I)" OBJECT, vm_ref(list), vm_int(index)).ref
#define PUT(list, index, item) VM_CALL(vm, "set(I" OBJECT ")" OBJECT, vm_ref(list), vm_int(index), vm_ref(item)).ref

enum { MIN_MERGED = 32 };

/* Binary insertion after the initial sorted run. For few items, it makes the same comparisons as Java. */
static void insertion_sort(struct vm *vm, void **items, int32_t count, void *comparator) {
    bool is_falling = object_compare(vm, comparator, items[1], items[0]) < 0;
    int32_t sorted = 2;
    while (sorted < count && (object_compare(vm, comparator, items[sorted], items[sorted - 1]) < 0) == is_falling)
        sorted++;
    for (int32_t low = 0, high = sorted - 1; is_falling && low < high; low++, high--) {
        void *held = items[low];
        items[low] = items[high];
        items[high] = held;
    }
    for (; sorted < count; sorted++) {
        void *item = items[sorted];
        int32_t low = 0;
        for (int32_t high = sorted; low < high;) {
            int32_t middle = (low + high) / 2;
            if (object_compare(vm, comparator, item, items[middle]) < 0)
                high = middle;
            else
                low = middle + 1;
        }
        memmove(items + low + 1, items + low, (size_t)(sorted - low) * sizeof *items);
        items[low] = item;
    }
}

static void merge_sort(struct vm *vm, void **items, void **spare, int32_t count, void *comparator) {
    if (count < MIN_MERGED) {
        insertion_sort(vm, items, count, comparator);
        return;
    }
    int32_t half = count / 2;
    merge_sort(vm, items, spare, half, comparator);
    merge_sort(vm, items + half, spare, count - half, comparator);
    memcpy(spare, items, (size_t)half * sizeof *items);
    for (int32_t left = 0, right = half, out = 0; left < half; out++) {
        bool takes_right = right < count && object_compare(vm, comparator, items[right], spare[left]) < 0;
        items[out] = takes_right ? items[right++] : spare[left++];
    }
}

/* Sorts a copy, so that the comparator cannot change the items meanwhile. */
void sort_objects(struct vm *vm, struct vm_array *array, int32_t from, int32_t to, void *comparator) {
    int32_t count = to - from;
    if (count < 2)
        return;
    void **copy = ITEMS(vm_new_array(vm, OBJECT_ARRAY, (int64_t)count + count / 2));
    memcpy(copy, ITEMS(array) + from, (size_t)count * sizeof *copy);
    merge_sort(vm, copy, copy + count, count, comparator);
    memcpy(ITEMS(array) + from, copy, (size_t)count * sizeof *copy);
}

static void swap_items(struct vm *vm, void *list, int32_t a, int32_t b) {
    size_t scope = vm_scope(vm);
    (void)PUT(list, a, PUT(list, b, GET(list, a)));
    vm_release(vm, scope);
}

static void reverse_range(struct vm *vm, void *list, int32_t low, int32_t end) {
    while (low + 1 < end)
        swap_items(vm, list, low++, --end);
}

PERFORMS(reverse, reverse_range(vm, REF(0), 0, SIZE_OF(REF(0))))

NATIVE(rotate) {
    int32_t size = SIZE_OF(REF(0));
    if (size <= 0)
        return VM_VOID;
    int32_t distance = INT(1) % size + (INT(1) % size < 0 ? size : 0);
    if (distance) {
        reverse_range(vm, REF(0), 0, size);
        reverse_range(vm, REF(0), 0, distance);
        reverse_range(vm, REF(0), distance, size);
    }
    return VM_VOID;
}

NATIVE(shuffle) {
    for (int32_t left = SIZE_OF(REF(0)); left > 1; left--)
        swap_items(vm, REF(0), left - 1, VM_CALL(vm, "nextInt(I)I", args[1], vm_int(left)).i);
    return VM_VOID;
}

NATIVE(fill) {
    size_t scope = vm_scope(vm);
    for (int32_t i = 0, size = SIZE_OF(REF(0)); i < size; i++, vm_release(vm, scope))
        (void)PUT(REF(0), i, REF(1));
    return VM_VOID;
}

static void *extreme(struct vm *vm, void *collection, void *comparator, int sign) {
    void *iterator = ASK(collection, "iterator()" ITERATOR).ref;
    void **best = ITEMS(vm_new_array(vm, OBJECT_ARRAY, 1)); /* a GC root across the loop */
    *best = ASK(iterator, "next()" OBJECT).ref;
    for (struct java_iteration walk = walk_with(vm, iterator); walk_next(vm, &walk);)
        if ((int64_t)object_compare(vm, comparator, walk.item, *best) * sign > 0)
            *best = walk.item;
    return *best;
}

static int32_t search(struct vm *vm, void *list, void *key, void *comparator) {
    int64_t low = 0, high = (int64_t)SIZE_OF(list) - 1;
    while (low <= high) {
        int32_t middle = (int32_t)((low + high) / 2), order = object_compare(vm, comparator, GET(list, middle), key);
        if (order == 0)
            return middle;
        *(order < 0 ? &low : &high) = middle + (order < 0 ? 1 : -1);
    }
    return (int32_t)(-low - 1);
}

NATIVE(frequency) {
    uint32_t count = 0;
    for (struct java_iteration walk = walk_over(vm, REF(0)); walk_next(vm, &walk);)
        count += object_equals(vm, REF(1), walk.item);
    return vm_int((int32_t)count);
}

NATIVE(copies) {
    if (INT(0) < 0)
        vm_throw_new(vm, ILLEGAL_ARGUMENT, "List length = %d", INT(0));
    struct vm_array *items = vm_new_array(vm, OBJECT_ARRAY, INT(0));
    for (int32_t i = 0; i < items->length; i++)
        ITEMS(items)[i] = REF(1);
    return vm_ref(fixed_list_new(vm, "java.util.Collections$CopiesList", items));
}

PERFORMS(sort, ASK1(REF(0), "sort(" COMPARATOR ")V", NULL))
PERFORMS(sort_by, ASK1(REF(0), "sort(" COMPARATOR ")V", REF(1)))
PERFORMS(swap, swap_items(vm, REF(0), INT(1), INT(2)))
RETURNS_REF(least, extreme(vm, REF(0), NULL, -1))
RETURNS_REF(least_by, extreme(vm, REF(0), REF(1), -1))
RETURNS_REF(greatest, extreme(vm, REF(0), NULL, 1))
RETURNS_REF(greatest_by, extreme(vm, REF(0), REF(1), 1))
RETURNS_INT(binary_search, search(vm, REF(0), REF(1), NULL))
RETURNS_INT(binary_search_by, search(vm, REF(0), REF(1), REF(2)))
RETURNS(add_all, collection_add_all(vm, (union vm_value[]){args[0], vm_ref(list_of_array(vm, ARRAY(1)))}))
RETURNS_REF(reverse_order, comparator_reversed(vm, NULL))
RETURNS_REF(reverse_order_of, comparator_reversed(vm, REF(0)))
RETURNS_REF(synchronized, NOT_NULL(0)) /* one thread needs no lock */

static const struct vm_native algorithms[] = {
    STATIC("sort(" LIST ")V", sort),
    STATIC("sort(" LIST COMPARATOR ")V", sort_by),
    STATIC("reverse(" LIST ")V", reverse),
    STATIC("rotate(" LIST "I)V", rotate),
    STATIC("shuffle(" LIST UTIL(Random) ")V", shuffle),
    STATIC("swap(" LIST "II)V", swap),
    STATIC("fill(" LIST OBJECT ")V", fill),
    STATIC("min(" COLLECTION ")" OBJECT, least),
    STATIC("min(" COLLECTION COMPARATOR ")" OBJECT, least_by),
    STATIC("max(" COLLECTION ")" OBJECT, greatest),
    STATIC("max(" COLLECTION COMPARATOR ")" OBJECT, greatest_by),
    STATIC("binarySearch(" LIST OBJECT ")I", binary_search),
    STATIC("binarySearch(" LIST OBJECT COMPARATOR ")I", binary_search_by),
    STATIC("frequency(" COLLECTION OBJECT ")I", frequency),
    STATIC("nCopies(I" OBJECT ")" LIST, copies),
    STATIC("addAll(" COLLECTION "[" OBJECT ")Z", add_all),
    STATIC("reverseOrder()" COMPARATOR, reverse_order),
    STATIC("reverseOrder(" COMPARATOR ")" COMPARATOR, reverse_order_of),
    STATIC("synchronizedList(" LIST ")" LIST, synchronized),
    STATIC("synchronizedSet(" SET ")" SET, synchronized),
    STATIC("synchronizedMap(" MAP ")" MAP, synchronized),
    {0},
};

const struct vm_library_class algorithm_classes[] = {
    {.name = "java.util.Collections",
     .methods = algorithms,
     .more_methods = read_only_factories,
     .statics = "EMPTY_LIST:" LIST " EMPTY_SET:" SET " EMPTY_MAP:" MAP},
    {0},
};
