#include "vm/library/pattern.h"

enum { END = -1, UNLIMITED = -1 };

struct pattern_compiler {
    struct vm *vm;
    struct vm_text source;
    struct buffer *code;
    int32_t at, flags, groups, next_slot, depth;
    bool is_quoting;
};

static _Noreturn void refuse(struct pattern_compiler *c) {
    vm_unsupported(c->vm, "the regular expression %.200s, near index %d", utf8_of(c->vm, c->source), c->at);
}

static void require_within(struct pattern_compiler *c, int32_t count, int32_t limit, const char *what) {
    if (count > limit)
        vm_unsupported(c->vm, "the regular expression %.200s passes the limit of %d %s", utf8_of(c->vm, c->source),
                       limit, what);
}

static int32_t peek(const struct pattern_compiler *c) {
    return c->at < c->source.length ? text_code_point(c->source, c->at) : END;
}

static int32_t next(struct pattern_compiler *c) {
    int32_t code_point = peek(c);
    if (code_point == END)
        refuse(c);
    c->at += code_point_units(code_point);
    return code_point;
}

static bool take(struct pattern_compiler *c, const char *text) {
    int32_t at = c->at;
    for (; *text; text++, at++)
        if (at == c->source.length || c->source.units[at] != *text)
            return false;
    c->at = at;
    return true;
}

static bool is_among(int32_t code_point, const char *set) {
    return code_point > 0 && code_point < 0x80 && strchr(set, code_point);
}

static int32_t here(const struct pattern_compiler *c) {
    return (int32_t)(c->code->size / sizeof(struct pattern_step));
}

static struct pattern_step *step_at(const struct pattern_compiler *c, int32_t index) {
    return (struct pattern_step *)c->code->data + index;
}

static void insert(struct pattern_compiler *c, int32_t index, struct pattern_step step) {
    require_within(c, here(c) + 1, MAX_VM_PATTERN_STEPS, "steps");
    vm_reserve(c->vm, c->code, sizeof step);
    vm_charge(c->vm, 1 + (uint64_t)(here(c) - index) / 8);
    memmove(step_at(c, index + 1), step_at(c, index), (size_t)(here(c) - index) * sizeof step);
    *step_at(c, index) = step;
    c->code->size += sizeof step;
}

static void emit(struct pattern_compiler *c, enum pattern_step_kind kind, int32_t a, int32_t b) {
    insert(c, here(c), (struct pattern_step){kind, a, b, c->flags});
}

static void enclose(struct pattern_compiler *c, int32_t start, int32_t how) {
    emit(c, STEP_DONE, 0, 0);
    insert(c, start, (struct pattern_step){STEP_ENCLOSED, here(c) + 1 - start, how, 0});
}

static int32_t number(struct pattern_compiler *c, int32_t radix, int least_digits, int max_digits) {
    int32_t value = 0, count = 0;
    for (; count < max_digits && peek(c) < 0x80 && character_digit(c->vm, peek(c), radix) >= 0; count++)
        value = value * radix + character_digit(c->vm, next(c), radix);
    if (count < least_digits)
        refuse(c);
    return value;
}

/* Reads the escape after a backslash, and returns the character that it stands for. */
static int32_t escaped(struct pattern_compiler *c) {
    static const char letters[] = "tnrfae", meanings[] = "\t\n\r\f\a\033";
    int32_t letter = next(c);
    if (is_among(letter, letters))
        return meanings[strchr(letters, letter) - letters];
    if (letter == 'x' || letter == 'u')
        letter = letter == 'x' ? number(c, 16, 2, 2) : number(c, 16, 4, 4);
    else if (letter < 0x80 && character_digit(c->vm, letter, 36) >= 0)
        refuse(c);
    if (letter >> 11 == 0x1b)
        refuse(c);
    return letter;
}

static bool take_named(struct pattern_compiler *c) {
    if (!take(c, "\\"))
        return false;
    if (!is_among(peek(c), "dDsSwW")) {
        c->at--;
        return false;
    }
    emit(c, STEP_NAMED, next(c), 0);
    return true;
}

static int32_t class_character(struct pattern_compiler *c) {
    if (is_among(peek(c), "[]") || take(c, "&&") || take(c, "--"))
        refuse(c);
    return take(c, "\\") ? escaped(c) : next(c);
}

static void character_class(struct pattern_compiler *c) {
    int32_t start = here(c);
    emit(c, STEP_CLASS, 0, take(c, "^"));
    do {
        if (take_named(c))
            continue;
        int32_t first = class_character(c), last = first;
        if (take(c, "-]"))
            c->at -= 2;
        else if (take(c, "-"))
            last = class_character(c);
        if (last < first)
            refuse(c);
        emit(c, STEP_RANGE, first, last);
    } while (!take(c, "]"));
    step_at(c, start)->a = here(c) - start;
}

static void alternatives(struct pattern_compiler *c);

static void read_flags(struct pattern_compiler *c) {
    for (bool is_on = true; is_among(peek(c), "ims-");) {
        int32_t letter = next(c), flag = letter == 'i'   ? PATTERN_IGNORES_CASE
                                         : letter == 'm' ? PATTERN_MULTILINE
                                                         : PATTERN_DOT_ALL;
        if (letter == '-')
            is_on = false;
        else
            c->flags = is_on ? c->flags | flag : c->flags & ~flag;
    }
}

static void group(struct pattern_compiler *c) {
    int32_t start = here(c), outer_flags = c->flags, index = 0, how = 0;
    if (!take(c, "?")) {
        index = ++c->groups;
        emit(c, STEP_SAVE, 2 * index, 0);
    } else if (is_among(peek(c), "=!>")) {
        how = next(c);
    } else {
        read_flags(c);
        if (take(c, ")"))
            return;
        if (!take(c, ":"))
            refuse(c);
    }
    require_within(c, index, MAX_VM_PATTERN_GROUPS, "groups");
    require_within(c, ++c->depth, MAX_VM_PATTERN_NESTING, "levels of nesting");
    alternatives(c);
    if (!take(c, ")"))
        refuse(c);
    c->depth--;
    c->flags = outer_flags;
    if (index)
        emit(c, STEP_SAVE, 2 * index + 1, 0);
    if (how)
        enclose(c, start, how);
}

static void atom(struct pattern_compiler *c) {
    if (!c->is_quoting && take_named(c))
        return;
    int32_t first = next(c);
    if (c->is_quoting || !is_among(first, "([.^$\\*+?{}"))
        emit(c, STEP_RANGE, first, first);
    else if (first == '(')
        group(c);
    else if (first == '[')
        character_class(c);
    else if (is_among(first, ".^$"))
        emit(c, first == '.' ? STEP_NAMED : STEP_EDGE, first, 0);
    else if (first != '\\')
        refuse(c);
    else if (is_among(peek(c), "bBAzZ"))
        emit(c, STEP_EDGE, next(c), 0);
    else if (peek(c) >= '1' && peek(c) <= '0' + c->groups && c->groups < 10 && !(c->flags & PATTERN_IGNORES_CASE))
        emit(c, STEP_REPEAT_OF, next(c) - '0', 0);
    else {
        int32_t meant = escaped(c);
        emit(c, STEP_RANGE, meant, meant);
    }
}

static void emit_copy(struct pattern_compiler *c, const struct buffer *body) {
    for (size_t i = 0; i < body->size / sizeof(struct pattern_step); i++)
        insert(c, here(c), ((const struct pattern_step *)body->data)[i]);
}

static void repeat(struct pattern_compiler *c, int32_t start, int32_t least, int32_t most, bool is_lazy) {
    int32_t size = here(c) - start;
    struct buffer *body = vm_buffer(c->vm);
    vm_reserve(c->vm, body, (size_t)size * sizeof(struct pattern_step));
    buffer_add(body, slice_from(buffer_slice(c->code), (size_t)start * sizeof(struct pattern_step)));
    c->code->size -= body->size;
    for (int32_t i = 0; i < least; i++)
        emit_copy(c, body);
    for (int32_t left = most - least; left > 0; left--) {
        int32_t skip = (int32_t)((int64_t)left * (size + 1)); /* overflows only if the code is too long */
        emit(c, STEP_FORK, is_lazy ? skip : 1, is_lazy ? 1 : skip);
        emit_copy(c, body);
    }
    if (most != UNLIMITED)
        return;
    require_within(c, c->next_slot + 1 - PATTERN_GROUP_SLOTS, MAX_VM_PATTERN_LOOPS, "loops");
    emit(c, STEP_FORK, is_lazy ? size + 4 : 1, is_lazy ? 1 : size + 4);
    emit(c, STEP_SAVE, c->next_slot, 0);
    emit_copy(c, body);
    emit(c, STEP_IF_STALLED, c->next_slot++, 2);
    emit(c, STEP_JUMP, -(size + 3), 0);
}

static void quantifier(struct pattern_compiler *c, int32_t start) {
    int32_t sign = next(c), least = sign == '+', most = sign == '?' ? 1 : UNLIMITED;
    if (sign == '{') {
        least = number(c, 10, 1, 4);
        most = !take(c, ",") ? least : peek(c) == '}' ? UNLIMITED : number(c, 10, 1, 4);
        if (!take(c, "}") || (most != UNLIMITED && most < least))
            refuse(c);
    }
    if (here(c) == start)
        refuse(c);
    bool is_lazy = take(c, "?");
    size_t scope = vm_scope(c->vm);
    repeat(c, start, least, most, is_lazy);
    vm_release(c->vm, scope);
    if (!is_lazy && take(c, "+"))
        enclose(c, start, '>');
}

static void follow_quoting(struct pattern_compiler *c) {
    while (!(c->flags & PATTERN_LITERAL) && take(c, c->is_quoting ? "\\E" : "\\Q"))
        c->is_quoting = !c->is_quoting;
}

static void sequence(struct pattern_compiler *c) {
    for (follow_quoting(c); peek(c) != END && (c->is_quoting || !is_among(peek(c), "|)")); follow_quoting(c)) {
        int32_t start = here(c);
        atom(c);
        follow_quoting(c);
        if (!c->is_quoting && is_among(peek(c), "*+?{"))
            quantifier(c, start);
    }
}

static void alternatives(struct pattern_compiler *c) {
    int32_t start = here(c);
    sequence(c);
    while (take(c, "|")) {
        insert(c, start, (struct pattern_step){STEP_FORK, 1, here(c) + 2 - start, 0});
        int32_t jump = here(c);
        emit(c, STEP_JUMP, 0, 0);
        sequence(c);
        step_at(c, jump)->a = here(c) - jump;
    }
}

struct java_pattern *pattern_compile(struct vm *vm, struct vm_string *source, int32_t flags) {
    struct pattern_compiler c = {.vm = vm,
                                 .source = vm_text_of(vm, source),
                                 .code = vm_buffer(vm),
                                 .flags = flags,
                                 .next_slot = PATTERN_GROUP_SLOTS,
                                 .is_quoting = flags & PATTERN_LITERAL};
    if (flags & ~(PATTERN_IGNORES_CASE | PATTERN_MULTILINE | PATTERN_LITERAL | PATTERN_DOT_ALL | PATTERN_UNICODE_CASE))
        vm_unsupported(vm, "the flags %#x of a regular expression", (unsigned)flags);
    vm_charge(vm, (uint64_t)c.source.length);
    alternatives(&c);
    if (peek(&c) != END)
        refuse(&c);
    emit(&c, STEP_DONE, true, 0);
    struct java_pattern *pattern = vm_new(vm, "java.util.regex.Pattern");
    pattern->source = source;
    pattern->steps = bytes_of(vm, buffer_slice(c.code));
    pattern->flags = flags;
    pattern->groups = c.groups;
    return pattern;
}
