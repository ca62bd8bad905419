/*
 * Growing arrays. A zeroed one is empty. Growing moves the items.
 *
 *     ARRAY_OF(struct row) rows = {0};
 *     if (!ARRAY_PUSH(&rows, row)) ...out of memory...
 *     free(rows.items);
 */
#ifndef BASE_ARRAY_H
#define BASE_ARRAY_H

#include "base/arena.h"

#include <stdlib.h>

#define ARRAY_OF(type)                                                                                                 \
    struct {                                                                                                           \
        type *items; /* NOLINT(bugprone-macro-parentheses): a type cannot be put in parentheses */                     \
        size_t count, capacity;                                                                                        \
    }

typedef ARRAY_OF(struct slice) slice_list;

/* Returns the moved items and raises *capacity, or returns them as they were. With no arena, uses the heap. */
void *array_grow(struct arena *arena, void *items, size_t *capacity, size_t item_size);

/* NOLINTBEGIN(bugprone-sizeof-expression): the items may be pointers */
#define ARRAY_ITEM_SIZE(array) sizeof(__typeof__(*(array)->items))
/* NOLINTEND(bugprone-sizeof-expression) */

/* Appends to an array whose items live in an arena. The array's expression is evaluated several times. */
/* NOLINTBEGIN(bugprone-assignment-in-if-condition,bugprone-inc-dec-in-conditions): it is meant for conditions */
#define ARENA_PUSH(arena, array, ...)                                                                                  \
    (((array)->count < (array)->capacity ||                                                                            \
      ((array)->items = array_grow(arena, (array)->items, &(array)->capacity, ARRAY_ITEM_SIZE(array)),                 \
       (array)->count < (array)->capacity))                                                                            \
         ? ((array)->items[(array)->count] = (__VA_ARGS__), (array)->count++, true)                                    \
         : false)
/* NOLINTEND(bugprone-assignment-in-if-condition,bugprone-inc-dec-in-conditions) */

#define ARRAY_PUSH(array, ...) ARENA_PUSH(NULL, array, __VA_ARGS__)

/* qsort() may not be given NULL, which an empty array holds. */
#define ARRAY_SORT(array, compare)                                                                                     \
    ((array)->count > 1 ? qsort((array)->items, (array)->count, ARRAY_ITEM_SIZE(array), compare) : (void)0)

#endif
