/* StringTokenizer and StringJoiner. */
#include "vm/library/library.h"

struct tokenizer {
    struct vm_object object;
    struct vm_string *text, *delimiters;
    int32_t position;
    bool returns_delimiters;
};

static void start_tokenizer(struct vm *vm, struct tokenizer *self, void *text, void *delimiters, bool returns) {
    *self = (struct tokenizer){self->object, vm_not_null(vm, text), delimiters, 0, returns};
}

static bool is_delimiter_at(struct vm *vm, const struct tokenizer *self, int32_t at) {
    struct vm_text delimiters = vm_text_of(vm, self->delimiters);
    uint16_t unit = vm_text_of(vm, self->text).units[at];
    vm_charge(vm, 1 + (uint64_t)delimiters.length);
    for (int32_t i = 0; i < delimiters.length; i++) {
        if (delimiters.units[i] >> 11 == 0x1b)
            vm_unsupported(vm, "a StringTokenizer's delimiter that is a surrogate pair");
        if (delimiters.units[i] == unit)
            return true;
    }
    return false;
}

/* The token at or after *position, which is left at its end. It is empty if there is none. */
static struct vm_text next_token(struct vm *vm, const struct tokenizer *self, int32_t *position) {
    struct vm_text text = vm_text_of(vm, self->text);
    int32_t start = *position < text.length ? *position : text.length;
    vm_not_null(vm, self->delimiters);
    while (!self->returns_delimiters && start < text.length && is_delimiter_at(vm, self, start))
        start++;
    int32_t end = start;
    while (end < text.length && !is_delimiter_at(vm, self, end))
        end++;
    *position = end + (end == start && end < text.length);
    return text_part(text, start, *position);
}

PERFORMS(tokenizer_init, start_tokenizer(vm, REF(0), REF(1), string_of(vm, " \t\n\r\f"), false))
PERFORMS(tokenizer_init_with, start_tokenizer(vm, REF(0), REF(1), REF(2), false))
PERFORMS(tokenizer_init_returning, start_tokenizer(vm, REF(0), REF(1), REF(2), INT(3)))
RETURNS_INT(tokenizer_has_more, next_token(vm, REF(0), &(int32_t){SELF(tokenizer)->position}).length > 0)
RETURNS(tokenizer_has_elements, ASK(REF(0), "hasMoreTokens()Z"))
RETURNS(tokenizer_next_element, ASK(REF(0), "nextToken()" STRING))

NATIVE(tokenizer_next) {
    struct vm_text token = next_token(vm, REF(0), &SELF(tokenizer)->position);
    if (!token.length)
        vm_throw_plain(vm, NO_SUCH_ELEMENT);
    return vm_ref(string_of_text(vm, token));
}

NATIVE(tokenizer_count) {
    int32_t count = 0;
    for (int32_t position = SELF(tokenizer)->position; next_token(vm, REF(0), &position).length;)
        count++;
    return vm_int(count);
}

static const struct vm_native tokenizer_methods[] = {
    METHOD("<init>(" STRING ")V", tokenizer_init),
    METHOD("<init>(" STRING STRING ")V", tokenizer_init_with),
    METHOD("<init>(" STRING STRING "Z)V", tokenizer_init_returning),
    METHOD("hasMoreTokens()Z", tokenizer_has_more),
    METHOD("hasMoreElements()Z", tokenizer_has_elements),
    METHOD("nextToken()" STRING, tokenizer_next),
    METHOD("nextElement()" OBJECT, tokenizer_next_element),
    METHOD("countTokens()I", tokenizer_count),
    {0},
};

struct joiner {
    struct vm_object object;
    struct vm_string *delimiter, *prefix, *suffix, *if_empty;
    struct string_builder *items; /* NULL until one is added */
};

static struct vm_string *snapshot(struct vm *vm, void *char_sequence) {
    return string_of_object(vm, vm_not_null(vm, char_sequence));
}

static void start_joiner(struct vm *vm, struct joiner *self, void *delimiter, void *prefix, void *suffix) {
    self->prefix = snapshot(vm, prefix);
    self->delimiter = snapshot(vm, delimiter);
    self->suffix = snapshot(vm, suffix);
}

static struct vm_string *joined_text(struct vm *vm, const struct joiner *self) {
    if (!self->items && self->if_empty)
        return self->if_empty;
    struct string_builder *out = builder_new(vm);
    builder_add(vm, out, vm_text_of(vm, self->prefix));
    if (self->items)
        builder_add(vm, out, builder_text(self->items));
    builder_add(vm, out, vm_text_of(vm, self->suffix));
    return builder_string(vm, out);
}

PERFORMS(joiner_init, start_joiner(vm, REF(0), REF(1), string_of(vm, ""), string_of(vm, "")))
PERFORMS(joiner_init_around, start_joiner(vm, REF(0), REF(1), REF(2), REF(3)))
RETURNS_SELF(joiner_set_empty, SELF(joiner)->if_empty = snapshot(vm, REF(1)))
RETURNS_REF(joiner_to_string, joined_text(vm, REF(0)))
RETURNS_INT(joiner_length, vm_text_of(vm, joined_text(vm, REF(0))).length)

NATIVE(joiner_add) {
    struct joiner *self = REF(0);
    struct vm_string *item = string_of_object(vm, REF(1));
    if (self->items)
        builder_add(vm, self->items, vm_text_of(vm, self->delimiter));
    else
        self->items = builder_new(vm);
    builder_add_object(vm, self->items, item);
    return args[0];
}

static const struct vm_native joiner_methods[] = {
    METHOD("<init>(" CHARS ")V", joiner_init),
    METHOD("<init>(" CHARS CHARS CHARS ")V", joiner_init_around),
    METHOD("add(" CHARS ")" UTIL(StringJoiner), joiner_add),
    METHOD("setEmptyValue(" CHARS ")" UTIL(StringJoiner), joiner_set_empty),
    METHOD("length()I", joiner_length),
    METHOD("toString()" STRING, joiner_to_string),
    {0},
};

const struct vm_library_class token_classes[] = {
    {.name = "java.util.StringTokenizer",
     .interfaces = "java.util.Enumeration",
     FIELDS(tokenizer, AT(tokenizer, text), AT(tokenizer, delimiters)),
     .methods = tokenizer_methods},
    {.name = "java.util.StringJoiner",
     .flags = VM_FINAL,
     FIELDS(joiner, AT(joiner, delimiter), AT(joiner, prefix), AT(joiner, suffix), AT(joiner, if_empty),
            AT(joiner, items)),
     .methods = joiner_methods},
    {0},
};
