/* Where each class of a mapping lies, learned from one pass over its text. */
#ifndef FORMATS_R8_CLASSES_H
#define FORMATS_R8_CLASSES_H

#include "base/table.h"
#include "formats/r8/r8.h"
#include "formats/r8/records.h"
#include "platform/lazy.h"

struct mapped_class {
    struct slice original, shipped;
    const char *start; /* of the class's line */
    struct slice body; /* the lines between this class's line and the next's */
    size_t line_number;
    size_t duplicate_line;     /* of the nearest earlier class with the same shipped name, which is a fault; or 0 */
    enum map_version version;  /* in force at the class's line */
    bool is_original_in_doubt; /* because of its duplicates */
    struct lazy members;
};

/* Which of its names a class is sought by. Of several classes with one name, the last is found. */
enum class_key { BY_SHIPPED, BY_ORIGINAL, CLASS_KEY_COUNT };

static inline struct slice class_name_by(const struct mapped_class *class, enum class_key key) {
    return key == BY_SHIPPED ? class->shipped : class->original;
}

struct class_list {
    struct slice text;
    const struct r8_index *given; /* for its `check_text` */
    struct lazy_pool pool;
    struct lazy filled[CLASS_KEY_COUNT]; /* each guards its table; BY_SHIPPED also guards the members below */
    struct table by[CLASS_KEY_COUNT];
    ARRAY_OF(struct mapped_class) classes;
    struct slice unknown_version;
    enum r8_hash_fit hash_fit;
};

/* Reads nothing yet. NULL when out of memory. */
struct class_list *class_list_new(struct slice text, const struct r8_index *given);
void class_list_free(struct class_list *list); /* also of NULL */

/* Makes the pass, unless it has been made. */
bool class_list_read(struct class_list *list, struct unstack_error *error);

/* Sets *found to NULL if there is no such class. */
bool class_list_find(struct class_list *list, enum class_key key, struct slice name, struct mapped_class **found,
                     struct unstack_error *error);

/* Sets the two names from a trimmed "ORIGINAL -> SHIPPED:". */
bool class_read_line(struct slice line, struct mapped_class *class);

/* Splits "LEFT -> RIGHT". False unless both are there. */
bool mapping_split_arrow(struct slice line, struct slice *left, struct slice *right);

#endif
