/*
 * The core library's natives. The input is a script, which makes objects and calls natives on them as hostile bytecode
 * could. Puppets stand for the app's classes: when a native calls one back, the script goes on from inside that call.
 */
#include "fuzz.h"
#include "vm/library/collection.h"
#include "vm/machine.h"

enum { POOL_SIZE = 16, MAX_NATIVES = 4096, MAX_PARAMETERS = 24, MAX_SCRIPT_BYTES = 2048 };
enum { STEPS = 400000, STEPS_UNDER_STRESS = 1500000, DEPTH = 48, HEAP_BYTES = 256 << 10, OUTPUT_BYTES = 64 << 10 };

struct script {
    struct cursor input;
    struct vm_array *pool; /* the objects at hand */
};

struct native {
    const struct vm_library_class *class;
    const char *signature;
    struct slice result;
    bool is_static, is_constructor;
};

static struct native natives[MAX_NATIVES];
static size_t native_count;

static union vm_value act_as_puppet(struct vm *vm, const union vm_value *args);

/* clang-format off */
#define PUPPET_METHOD(signature) METHOD(signature, act_as_puppet)
static const struct vm_native puppet_methods[] = {
    PUPPET_METHOD("equals(" OBJECT ")Z"), PUPPET_METHOD("hashCode()I"), PUPPET_METHOD("toString()" STRING),
    PUPPET_METHOD("compareTo(" OBJECT ")I"), PUPPET_METHOD("compare(" OBJECT OBJECT ")I"),
    PUPPET_METHOD("apply(" OBJECT ")" OBJECT), PUPPET_METHOD("apply(" OBJECT OBJECT ")" OBJECT),
    PUPPET_METHOD("accept(" OBJECT ")V"), PUPPET_METHOD("accept(" OBJECT OBJECT ")V"),
    PUPPET_METHOD("test(" OBJECT ")Z"), PUPPET_METHOD("get()" OBJECT), PUPPET_METHOD("applyAsInt(I)I"),
    PUPPET_METHOD("applyAsInt(" OBJECT ")I"), PUPPET_METHOD("applyAsLong(" OBJECT ")J"),
    PUPPET_METHOD("applyAsDouble(" OBJECT ")D"), PUPPET_METHOD("length()I"), PUPPET_METHOD("charAt(I)C"),
    PUPPET_METHOD("size()I"), PUPPET_METHOD("iterator()" ITERATOR), PUPPET_METHOD("hasNext()Z"),
    PUPPET_METHOD("next()" OBJECT), PUPPET_METHOD("remove()V"), PUPPET_METHOD("toArray()[" OBJECT),
    PUPPET_METHOD("contains(" OBJECT ")Z"), PUPPET_METHOD("add(" OBJECT ")Z"), PUPPET_METHOD("get(I)" OBJECT),
    PUPPET_METHOD("set(I" OBJECT ")" OBJECT), PUPPET_METHOD("add(I" OBJECT ")V"), PUPPET_METHOD("remove(I)" OBJECT),
    PUPPET_METHOD("entrySet()" SET), PUPPET_METHOD("get(" OBJECT ")" OBJECT), PUPPET_METHOD("containsKey(" OBJECT ")Z"),
    PUPPET_METHOD("put(" OBJECT OBJECT ")" OBJECT), PUPPET_METHOD("getKey()" OBJECT),
    PUPPET_METHOD("getValue()" OBJECT), PUPPET_METHOD("comparator()" COMPARATOR),
    PUPPET_METHOD("removeEldestEntry(" ENTRY ")Z"), PUPPET_METHOD("getCause()" THROWABLE),
    PUPPET_METHOD("getMessage()" STRING), PUPPET_METHOD("fillInStackTrace()" THROWABLE), PUPPET_METHOD("next(I)I"),
    PUPPET_METHOD("intValue()I"), PUPPET_METHOD("write(I)V"), PUPPET_METHOD("write(" STRING "II)V"),
    PUPPET_METHOD("initialValue()" OBJECT), STATIC("values()[Lpuppet/lang/Enum;", act_as_puppet), {0},
};

#define PUPPET(parent) \
    {.name = "puppet." parent, .super = "java." parent, .interfaces = "java.lang.Comparable", .methods = puppet_methods}
#define FUNCTIONAL(name) " java.util.function." #name
static const struct vm_library_class puppets[] = {
    {.name = "puppet.Anything", .methods = puppet_methods,
     .interfaces = "java.lang.Comparable java.lang.CharSequence java.lang.Cloneable java.util.Comparator"
                   " java.util.Iterator java.util.Map$Entry" FUNCTIONAL(UnaryOperator) FUNCTIONAL(BiFunction)
                   FUNCTIONAL(Consumer) FUNCTIONAL(BiConsumer) FUNCTIONAL(Predicate) FUNCTIONAL(Supplier)
                   FUNCTIONAL(IntUnaryOperator) FUNCTIONAL(ToIntFunction) FUNCTIONAL(ToLongFunction)
                   FUNCTIONAL(ToDoubleFunction)},
    PUPPET("util.AbstractList"), PUPPET("util.AbstractSet"), PUPPET("util.AbstractMap"), PUPPET("util.ArrayList"),
    PUPPET("util.LinkedHashMap"), PUPPET("util.TreeMap"), PUPPET("util.TreeSet"), PUPPET("util.PriorityQueue"),
    PUPPET("util.ArrayDeque"), PUPPET("util.Random"), PUPPET("lang.Enum"), PUPPET("lang.Number"),
    PUPPET("lang.Throwable"), PUPPET("lang.ThreadLocal"), PUPPET("io.OutputStream"), PUPPET("io.Writer"),
    PUPPET("nio.ByteBuffer"), PUPPET("nio.charset.Charset"), PUPPET("security.MessageDigest"), {0},
};
/* clang-format on */

/* In place of the product's list, so that the machine finds the puppets too. */
const struct vm_library_class *const vm_library[] = {EACH_LIBRARY_TABLE(LIST_LIBRARY_TABLE) puppets, NULL};

static void list_natives(const struct vm_library_class *class, const struct vm_native *method) {
    for (; method && method->signature; method++) {
        REQUIRE(native_count < MAX_NATIVES);
        struct slice text = slice_of(method->signature);
        if (method->function)
            natives[native_count++] = (struct native){class, method->signature, slice_after(text, ")"),
                                                      method->flags & VM_STATIC, slice_starts(text, "<init>")};
    }
}

static void list_all_natives(void) {
    for (size_t i = 0; vm_library[i] != puppets; i++) {
        for (size_t k = 0; vm_library[i][k].name; k++) {
            list_natives(&vm_library[i][k], vm_library[i][k].methods);
            list_natives(&vm_library[i][k], vm_library[i][k].more_methods);
        }
    }
}

static struct script *script_of(struct vm *vm) {
    return vm->options.context;
}

static size_t choose(struct vm *vm, size_t count) {
    return (size_t)cursor_uint(&script_of(vm)->input, count > UINT8_MAX ? 2 : 1) % count;
}

static void **any_slot(struct vm *vm) {
    return &ITEMS(script_of(vm)->pool)[choose(vm, POOL_SIZE)];
}

static int64_t any_number(struct vm *vm) {
    static const int64_t edges[] = {-1,        -2,    INT32_MIN,  INT32_MAX, INT32_MAX - 1, INT64_MIN,
                                    INT64_MAX, 255,   UINT16_MAX, 0x10ffff,  0xd83d,        0xde00,
                                    1 << 30,   20000, 'a',        64};
    size_t pick = choose(vm, 64);
    if (pick < 40)
        return (int64_t)(pick < 24 ? pick % 4 : pick - 20);
    return pick - 40 < COUNT_OF(edges) ? edges[pick - 40] : (int64_t)cursor_u64(&script_of(vm)->input);
}

static union vm_value any_primitive(struct vm *vm, char kind) {
    int64_t number = any_number(vm);
    if ((kind == 'F' || kind == 'D') && choose(vm, 2))
        return kind == 'F' ? vm_float((float)number / 4) : vm_double((double)number / 4);
    return is_wide_kind(kind) ? vm_long(number) : vm_int((int32_t)narrowed(kind, (uint32_t)number));
}

/* A sample, or the script's own text up to a NUL. */
static struct vm_string *any_string(struct vm *vm) {
    static const char *const samples[] = {"",     "a",        "ab, c",     "Aa",       "BB",    "UTF-16",     "UTF-8",
                                          "MD5",  "SHA-256",  "-12",       "1.5e3",    "a*",    "(a|b)+?\\1", "$1",
                                          "[^a]", "%5s %08d", "%,.2f %<e", "%41+%C3=", "😀é中", "GMT"};
    size_t pick = choose(vm, 2 * COUNT_OF(samples));
    if (pick < COUNT_OF(samples))
        return string_of(vm, samples[pick]);
    struct cursor *input = &script_of(vm)->input;
    struct cursor ahead = *input;
    struct slice text = slice_first(cursor_bytes(&ahead, cursor_left(&ahead)), pick % 2 ? UINT8_MAX : 8);
    text = slice_first(text, slice_find_byte(text, '\0'));
    cursor_skip(input, text.size);
    return vm_string_from_utf8(vm, text);
}

static bool fits(struct vm *vm, const void *object, struct vm_class *type) {
    return object && vm_ask_subtype(vm, vm_class_of(object), type) == ANSWER_YES;
}

static void *from_pool(struct vm *vm, struct vm_class *type) {
    for (size_t i = 0, first = choose(vm, POOL_SIZE); i < POOL_SIZE; i++) {
        void *object = ITEMS(script_of(vm)->pool)[(first + i) % POOL_SIZE];
        if (fits(vm, object, type))
            return vm_keep(vm, object);
    }
    return NULL;
}

static struct vm_class *puppet_class(struct vm *vm, size_t index) {
    struct vm_class *class = vm_class(vm, puppets[index].name);
    class->origin = ORIGIN_APP;
    return class;
}

static union vm_value any_value(struct vm *vm, struct vm_class *type, int depth);

static struct vm_array *new_array(struct vm *vm, struct vm_class *type, int depth) {
    size_t length = choose(vm, 8);
    struct vm_array *array = vm_new_array_of(vm, type, length < 7 ? (int64_t)length : 70);
    size_t size = vm_element_size(array);
    for (size_t i = 0; i < length; i++) {
        union vm_value value = any_value(vm, type->element, depth + 1);
        memcpy(VM_ELEMENTS(char, array) + i * size, &value, size);
    }
    for (size_t i = length; length && i < (size_t)array->length; i++)
        memcpy(VM_ELEMENTS(char, array) + i * size, VM_ELEMENTS(char, array) + i * i % length * size, size);
    return array;
}

static void *call(struct vm *vm, const struct native *native, void *receiver, int depth);

/* From a constructor of the class, or from a native that returns one. NULL if there is neither. */
static void *made_by_native(struct vm *vm, const struct vm_class *type, int depth) {
    const struct native *makers[UINT8_MAX];
    size_t count = 0;
    for (const struct native *native = natives; native < natives + native_count && count < UINT8_MAX; native++)
        if (native->class == type->declaration && native->is_constructor && !(type->flags & VM_ABSTRACT))
            makers[count++] = native;
    bool has_constructor = count > 0;
    for (const struct native *native = natives; !has_constructor && native < natives + native_count; native++)
        if (count < UINT8_MAX && slice_equal(native->result, type->descriptor))
            makers[count++] = native;
    return count ? call(vm, makers[choose(vm, count)], NULL, depth + 1) : NULL;
}

static void *new_object(struct vm *vm, struct vm_class *type, int depth) {
    enum { MAX_DEPTH = 3 };
    if (type == vm_class(vm, "java.lang.Class"))
        return vm_class_mirror(vm, choose(vm, 2) ? vm_class(vm, "puppet.lang.Enum")
                                                 : vm->classes.items[choose(vm, vm->classes.count)]);
    size_t pick = choose(vm, 4);
    if (type == vm->object_class && pick >= 2)
        return box_of(vm, "IIIIJCZDFBS"[choose(vm, 11)], vm_int((int32_t)choose(vm, 2)));
    if (type == vm->string_class || (pick && vm_ask_subtype(vm, vm->string_class, type) == ANSWER_YES))
        return any_string(vm);
    if (type->element)
        return depth < MAX_DEPTH ? new_array(vm, type, depth) : NULL;
    if (vm_ask_subtype(vm, puppet_class(vm, 0), type) == ANSWER_YES && pick < 3)
        return vm_new_of(vm, puppet_class(vm, 0));
    void *made = depth < MAX_DEPTH ? made_by_native(vm, type, depth) : NULL;
    return fits(vm, made, type) ? made : type->flags & VM_ABSTRACT ? NULL : vm_new_of(vm, type);
}

static union vm_value any_value(struct vm *vm, struct vm_class *type, int depth) {
    if (!is_reference_kind(type->kind))
        return any_primitive(vm, type->kind);
    size_t pick = choose(vm, 16);
    if (pick == 15)
        return vm_ref(NULL);
    void *object = pick < 10 ? from_pool(vm, type) : NULL;
    return vm_ref(object ? object : new_object(vm, type, depth));
}

/* As invoke-direct does, which reaches what a subclass overrides too. Returns the object that came of it, if any. */
static void *call(struct vm *vm, const struct native *native, void *receiver, int depth) {
    struct vm_class *class = vm_class(vm, native->class->name);
    struct vm_method *method = vm_get_method(vm, class, slice_of(native->signature), native->is_static);
    union vm_value args[MAX_PARAMETERS] = {vm_ref(receiver)};
    REQUIRE(method->parameter_count <= MAX_PARAMETERS);
    if (!native->is_static && !receiver)
        args[0] = native->is_constructor && !(class->flags & VM_ABSTRACT) ? vm_ref(vm_new_of(vm, class))
                                                                          : any_value(vm, class, depth);
    for (uint32_t i = !native->is_static; i < method->parameter_count; i++)
        args[i] = any_value(vm, method->parameters[i], depth);
    union vm_value result = vm_call(vm, method, args);
    if (!is_reference_kind(method->result->kind))
        return native->is_static ? NULL : args[0].ref;
    return result.ref;
}

static bool inherits_from(const struct vm_class *class, const struct vm_library_class *declaration) {
    for (size_t i = 0; i < class->interfaces.count; i++)
        if (class->interfaces.items[i]->declaration == declaration)
            return true;
    while (class && class->declaration != declaration)
        class = class->super;
    return class;
}

static void *call_on(struct vm *vm, void *receiver) {
    const struct native *own[MAX_NATIVES];
    size_t count = 0;
    bool is_inherited = false;
    for (size_t i = 0; receiver && i < native_count; i++) {
        if (i == 0 || natives[i].class != natives[i - 1].class)
            is_inherited = inherits_from(vm_class_of(receiver), natives[i].class);
        if (is_inherited && !natives[i].is_static)
            own[count++] = &natives[i];
    }
    return count ? call(vm, own[choose(vm, count)], vm_keep(vm, receiver), 0) : NULL;
}

/* Collections that are large enough to grow, to be merged, and to crowd a bucket. */
static void fill(struct vm *vm) {
    void *collection = from_pool(vm, vm_class(vm, "java.util.Collection"));
    void *map = from_pool(vm, vm_class(vm, "java.util.Map"));
    int32_t stride = (int32_t)any_number(vm) % 1000;
    for (int32_t i = (int32_t)choose(vm, 40); i > 0; i--) {
        void *item = stride ? box_of(vm, 'I', vm_int(i * 7 % 41 * stride)) : vm_new_of(vm, puppet_class(vm, 0));
        if (collection)
            (void)ADD(collection, item);
        if (map)
            ASK2(map, "put(" OBJECT OBJECT ")" OBJECT, item, item);
    }
}

static void *any_static(struct vm *vm, struct vm_class *class) {
    vm_initialize(vm, class);
    return class->statics.count ? class->statics.items[choose(vm, class->statics.count)]->value.ref : NULL;
}

static void print(struct vm *vm, void *object) {
    struct buffer *text = vm_buffer(vm);
    vm_add_value(vm, text, vm->object_class, vm_ref(vm_keep(vm, object)));
    fuzz_touch(buffer_slice(text));
}

/* The machine must stop this before the native sees it. */
static void call_with_wrong_type(struct vm *vm, const struct native *native, void *object) {
    struct vm_class *class = vm_class(vm, native->class->name);
    union vm_value args[MAX_PARAMETERS] = {vm_ref(object)};
    struct vm_method *method = vm_get_method(vm, class, slice_of(native->signature), native->is_static);
    if (method->parameter_count && is_reference_kind(method->parameters[0]->kind))
        vm_call(vm, method, args);
}

static void *run_step(struct vm *vm) {
    size_t action = choose(vm, 32);
    if (action < 14)
        return call_on(vm, *any_slot(vm));
    if (action < 24)
        return call(vm, &natives[choose(vm, native_count)], NULL, 0);
    if (action < 26)
        return fill(vm), NULL;
    if (action == 26)
        return vm_new_of(vm, puppet_class(vm, choose(vm, COUNT_OF(puppets) - 1)));
    if (action == 27)
        return *any_slot(vm) = NULL;
    if (action == 28)
        return print(vm, *any_slot(vm)), NULL;
    if (action == 29) {
        struct vm_array *array = from_pool(vm, vm_class(vm, OBJECT_ARRAY));
        if (array && array->length)
            ITEMS(array)[choose(vm, (size_t)array->length)] = from_pool(vm, vm_class_of(array)->element);
        return NULL;
    }
    const struct native *native = &natives[choose(vm, native_count)];
    struct vm_class *class = vm_class(vm, native->class->name);
    if (action == 30)
        return class->statics.count ? any_static(vm, class) : vm_new_of(vm, class);
    if (choose(vm, 8) == 0)
        call_with_wrong_type(vm, native, *any_slot(vm));
    return NULL;
}

static void take_step(struct vm *vm, void *context) {
    (void)context;
    size_t scope = vm_scope(vm);
    void *result = run_step(vm);
    if (result)
        *any_slot(vm) = result;
    REQUIRE(vm_scope(vm) >= scope);
    vm_release(vm, scope);
}

/* Once the script is used up, a puppet says no, zero and null, so that loops over it end. */
static union vm_value act_as_puppet(struct vm *vm, const union vm_value *args) {
    struct vm_method *method = vm->frame->method;
    if (!cursor_left(&script_of(vm)->input))
        return VM_VOID;
    size_t action = choose(vm, 8);
    if (action == 0 && !(method->flags & VM_STATIC))
        *any_slot(vm) = args[choose(vm, 2) && method->parameter_count > 1 && method->parameters[1]->kind == 'L'].ref;
    if (action >= 5)
        take_step(vm, NULL);
    return method->result->kind == 'V' ? VM_VOID : any_value(vm, method->result, 2);
}

static void run_script(struct vm *vm, void *context) {
    struct script *script = context;
    script->pool = vm_new_array(vm, OBJECT_ARRAY, POOL_SIZE);
    while (cursor_left(&script->input)) {
        size_t scope = vm_scope(vm);
        struct vm_throwable *thrown = vm_try(vm, take_step, NULL);
        if (thrown && choose(vm, 8) == 1)
            *any_slot(vm) = thrown;
        vm_release(vm, scope);
        REQUIRE(vm->frame == vm->frames && vm->heap.bytes <= HEAP_BYTES + MAX_VM_RESERVE_BYTES + sizeof *thrown);
    }
}

static bool take_output(void *context, enum vm_stream stream, struct slice bytes, struct unstack_error *error) {
    (void)context, (void)stream, (void)error;
    fuzz_touch(bytes);
    return true;
}

void fuzz_one(struct slice input) {
    if (!native_count)
        list_all_natives();
    struct script script = {.input = cursor_over(slice_first(input, MAX_SCRIPT_BYTES))};
    bool stresses = cursor_u8(&script.input) % 2;
    struct dex_set no_app = {0};
    struct vm_options options = {.set = &no_app,
                                 .max_steps = stresses ? STEPS_UNDER_STRESS : STEPS,
                                 .max_depth = DEPTH,
                                 .max_heap_bytes = HEAP_BYTES,
                                 .max_output_bytes = OUTPUT_BYTES,
                                 .stresses_collector = stresses,
                                 .write = take_output,
                                 .context = &script};
    struct vm_outcome outcome = {0};
    vm_run(&options, run_script, &script, &outcome);
    REQUIRE(outcome.end != VM_STOPPED || (outcome.error.message[0] && outcome.error.code != UNSTACK_NO_MEMORY));
    buffer_free(&outcome.lacking);
    buffer_free(&outcome.stack);
}
