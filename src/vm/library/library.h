/* What the files of the core library share. vm/native.h has the rules that every method here keeps. */
#ifndef VM_LIBRARY_LIBRARY_H
#define VM_LIBRARY_LIBRARY_H

#include "vm/bounds.h"
#include "vm/native.h"

/* Pieces of signatures: "equals(" OBJECT ")Z". */
#define LANG(name) "Ljava/lang/" #name ";"
#define UTIL(name) "Ljava/util/" #name ";"
#define FUNCTION(name) "Ljava/util/function/" #name ";"
#define OBJECT LANG(Object)
#define STRING LANG(String)
#define CLASS LANG(Class)
#define CHARS LANG(CharSequence)
#define THROWABLE LANG(Throwable)
#define CHARSET "Ljava/nio/charset/Charset;"
#define LOCALE UTIL(Locale)
#define COMPARATOR UTIL(Comparator)
#define COLLECTION UTIL(Collection)
#define OBJECT_ARRAY "[Ljava.lang.Object;"
#define SERIALIZABLE "java.io.Serializable"

#define ILLEGAL_ARGUMENT "java.lang.IllegalArgumentException"
#define ILLEGAL_STATE "java.lang.IllegalStateException"
#define OUT_OF_BOUNDS "java.lang.IndexOutOfBoundsException"
#define OUTSIDE_ARRAY "java.lang.ArrayIndexOutOfBoundsException"
#define OUTSIDE_STRING "java.lang.StringIndexOutOfBoundsException"
#define NO_SUCH_ELEMENT "java.util.NoSuchElementException"

/* Declares a native method. The macros after it name the arguments in its body. */
#define SHARED_NATIVE(name)                                                                                            \
    union vm_value name(struct vm *vm __attribute__((unused)), const union vm_value *args __attribute__((unused)))
#define NATIVE(name) static SHARED_NATIVE(name)
#define REF(n) (args[n].ref)
#define INT(n) (args[n].i)
#define LONG(n) (args[n].j)
#define FLOAT(n) (args[n].f)
#define DOUBLE(n) (args[n].d)
#define NOT_NULL(n) vm_not_null(vm, REF(n))
#define TEXT(n) vm_text_of(vm, REF(n))
#define ARRAY(n) ((struct vm_array *)NOT_NULL(n))
#define SELF(tag) ((struct tag *)REF(0))

/* Methods that are one expression. */
#define RETURNS(name, value)                                                                                           \
    NATIVE(name) {                                                                                                     \
        return value;                                                                                                  \
    }
#define RETURNS_INT(name, value) RETURNS(name, vm_int(value))
#define RETURNS_REF(name, value) RETURNS(name, vm_ref(value))
#define RETURNS_SELF(name, effect) RETURNS(name, ((void)(effect), args[0]))
#define PERFORMS(name, effect) RETURNS(name, ((void)(effect), VM_VOID))

/* Rows of the tables. */
/* clang-format off */
#define METHOD(signature, function) {signature, function, 0}
#define STATIC(signature, function) {signature, function, VM_STATIC}
#define INTERFACE(class_name, extended, table) \
    {.name = (class_name), .interfaces = (extended), .flags = VM_INTERFACE | VM_ABSTRACT, .methods = (table)}
#define FIELDS(tag, ...) .size = sizeof(struct tag), .references = {__VA_ARGS__}
#define AT(tag, field) offsetof(struct tag, field)
/* clang-format on */

/* A virtual call with no argument but the receiver, and calls whose arguments are all objects. */
#define ASK(object, signature) VM_CALL(vm, signature, vm_ref(object))
#define ASK1(object, signature, a) VM_CALL(vm, signature, vm_ref(object), vm_ref(a))
#define ASK2(object, signature, a, b) VM_CALL(vm, signature, vm_ref(object), vm_ref(a), vm_ref(b))
#define APPLY(function, a) ASK1(function, "apply(" OBJECT ")" OBJECT, a).ref
#define APPLY2(function, a, b) ASK2(function, "apply(" OBJECT OBJECT ")" OBJECT, a, b).ref
#define ACCEPT(consumer, a) ASK1(consumer, "accept(" OBJECT ")V", a)
#define TEST(predicate, a) ASK1(predicate, "test(" OBJECT ")Z", a).i
#define SUPPLY(supplier) ASK(supplier, "get()" OBJECT).ref

#define ITEMS(array) VM_ELEMENTS(void *, array)
#define UNITS(array) VM_ELEMENTS(uint16_t, array)
#define BYTES(array) VM_ELEMENTS(uint8_t, array)

/* object.c */

SHARED_NATIVE(native_nothing);
SHARED_NATIVE(native_first_argument);
SHARED_NATIVE(native_true);
SHARED_NATIVE(native_false);
SHARED_NATIVE(native_check_capacity);                /* a constructor whose argument is only a hint */
bool object_equals(struct vm *vm, void *a, void *b); /* as Objects.equals() */
int32_t object_hash(struct vm *vm, void *object);
int32_t object_compare(struct vm *vm, void *comparator, void *a, void *b); /* a null comparator is natural order */
struct vm_array *enum_constants(struct vm *vm, struct vm_mirror *type);    /* NULL if it is no enum */
void require_index(struct vm *vm, const char *exception, int64_t index, int64_t length);
void require_range(struct vm *vm, const char *exception, int64_t from, int64_t to, int64_t length);

static inline int32_t hash_step(int32_t hash, int32_t next) {
    return (int32_t)((uint32_t)hash * 31 + (uint32_t)next);
}

/* string.c */

struct vm_string *string_of(struct vm *vm, const char *utf8);
struct vm_string *string_of_object(struct vm *vm, void *object); /* "null" for null; NULL if toString() gives that */
struct vm_string *string_of_value(struct vm *vm, char kind, union vm_value value);
struct vm_text text_of_chars(struct vm *vm, void *char_sequence);
const char *utf8_of(struct vm *vm, struct vm_text text); /* lives as a vm_buffer() does; a NUL becomes ? */
int32_t text_find(struct vm *vm, struct vm_text text, struct vm_text wanted, int32_t from, int direction);
int32_t text_code_point(struct vm_text text, int32_t index);

static inline struct vm_text text_part(struct vm_text text, int32_t from, int32_t to) {
    return (struct vm_text){text.units + from, to - from};
}

static inline struct vm_string *string_of_text(struct vm *vm, struct vm_text text) {
    return vm_new_string(vm, text.units, text.length);
}

static inline int32_t code_point_units(int32_t code_point) {
    return code_point >= 0x10000 ? 2 : 1;
}

static inline struct vm_text code_point_text(int32_t code_point, uint16_t units[2]) {
    units[0] = (uint16_t)(code_point < 0x10000 ? code_point : 0xd7c0 + (code_point >> 10));
    units[1] = (uint16_t)(0xdc00 | (code_point & 0x3ff));
    return (struct vm_text){units, code_point_units(code_point)};
}

/* builder.c: a StringBuilder, in which natives make text too, so that the heap's limit holds. */

struct string_builder {
    struct vm_object object;
    struct vm_array *chars;
    int32_t length;
};

struct string_builder *builder_new(struct vm *vm);
struct vm_text builder_text(const struct string_builder *builder); /* valid until it changes */
void builder_add(struct vm *vm, struct string_builder *builder, struct vm_text text);
void builder_add_ascii(struct vm *vm, struct string_builder *builder, const char *text);
void builder_add_code_point(struct vm *vm, struct string_builder *builder, int32_t code_point);
void builder_add_object(struct vm *vm, struct string_builder *builder, void *object);
void builder_repeat(struct vm *vm, struct string_builder *builder, uint16_t unit, int64_t count);
struct vm_string *builder_string(struct vm *vm, const struct string_builder *builder);

/* character.c. Each stops the run for a character that its table lacks. */

int32_t character_upper(struct vm *vm, int32_t code_point);
int32_t character_lower(struct vm *vm, int32_t code_point);
int32_t character_digit(struct vm *vm, int32_t code_point, int32_t radix);
bool character_is_whitespace(int32_t code_point);
extern const struct vm_native character_methods[];

/* boxes.c. A kind is a descriptor's letter. */

struct box {
    struct vm_object object;
    union vm_value value;
};

struct box *box_of(struct vm *vm, char kind, union vm_value value);
char box_kind(struct vm *vm, const void *object); /* 0 if it is no box */
int32_t value_hash(char kind, union vm_value value);
int32_t value_compare(char kind, union vm_value a, union vm_value b);
int64_t saturated(double value, int64_t least, int64_t most); /* Java's cast */

/* number_text.c */

enum { NUMBER_TEXT_BYTES = 72 };

struct decimal {
    char digits[24]; /* with no zero at the end; none for 0 */
    int count;
    int point; /* the value is 0.DIGITS times ten to this power */
};

struct decimal decimal_of(double finite, bool is_float); /* of the magnitude */
void decimal_round(struct decimal *decimal, int64_t digits);
const char *real_text(double value, bool is_float, char text[NUMBER_TEXT_BYTES]);
const char *integer_text(int64_t value, bool is_signed, int32_t radix, char text[NUMBER_TEXT_BYTES]);
int64_t parse_integer(struct vm *vm, struct vm_string *string, int32_t radix, int64_t most);
double parse_real(struct vm *vm, struct vm_string *string, bool is_float);

/* Other files */

struct vm_array *stack_trace_elements(struct vm *vm,
                                      struct vm_throwable *throwable); /* the throwable's own array: read only */
struct vm_string *stack_trace_string(struct vm *vm, struct vm_throwable *throwable); /* empty for null */
void *standard_stream_new(struct vm *vm, enum vm_stream stream);
struct vm_string *string_format(struct vm *vm, struct vm_string *format, struct vm_array *values);
struct vm_array *bytes_of(struct vm *vm, struct slice bytes);
struct slice bytes_part(struct vm *vm, const char *exception, struct vm_array *bytes, int32_t start, int32_t count);
void *charset_named(struct vm *vm, struct vm_string *name); /* for the methods that take a name */
void *charset_default(struct vm *vm);
struct vm_array *charset_encode(struct vm *vm, void *charset, struct vm_text text);
struct vm_string *charset_decode(struct vm *vm, void *charset, struct slice bytes);
extern const struct vm_native string_pattern_methods[];
struct vm_array *array_resized(struct vm *vm, struct vm_array *array, int64_t length);
void sort_objects(struct vm *vm, struct vm_array *array, int32_t from, int32_t to, void *comparator);
SHARED_NATIVE(system_arraycopy);
void *comparator_reversed(struct vm *vm, void *comparator); /* of natural order, for null */

static inline struct slice bytes_all(struct vm_array *bytes) {
    return (struct slice){VM_ELEMENTS(char, bytes), (size_t)bytes->length};
}

/* collection.c: for (struct java_iteration walk = walk_over(vm, items); walk_next(vm, &walk);) use(walk.item); */

struct java_iteration {
    void *iterator, *item;
    size_t scope; /* each step unroots what the previous step allocated */
};

struct java_iteration walk_over(struct vm *vm, void *iterable);
struct java_iteration walk_with(struct vm *vm, void *iterator);
bool walk_next(struct vm *vm, struct java_iteration *walk);
void *list_of_array(struct vm *vm, struct vm_array *array); /* as Arrays.asList() */

/* Each file's table of classes. */
/* clang-format off */
#define EACH_LIBRARY_TABLE(X) \
    X(object) X(throwable) X(system) X(string) X(builder) X(box) X(math) X(charset) X(base64) X(regex) X(array) \
    X(function) X(atomic) X(random) X(collection) X(list) X(vector) X(map) X(hash_map) X(tree_map) X(set) \
    X(read_only) X(algorithm) X(stream) X(time) X(url) X(token) X(bit) X(byte_buffer) X(digest) X(kotlin)
/* clang-format on */
#define DECLARE_LIBRARY_TABLE(name) extern const struct vm_library_class name##_classes[];
#define LIST_LIBRARY_TABLE(name) name##_classes,
EACH_LIBRARY_TABLE(DECLARE_LIBRARY_TABLE)

#endif
