#include "vm/library/pattern.h"

enum { FAILED = -1, UNDO = -1 };

/* A backtracking entry: a fork's alternative or, if its step is UNDO, a slot's earlier position. */
struct backtrack_entry {
    int32_t step, position, slot;
};

struct pattern_run {
    struct vm *vm;
    const struct pattern_step *steps;
    struct vm_text text;
    int32_t *slots;
    struct buffer *choices;
    bool must_reach_end;
};

static _Noreturn void disputed(struct pattern_run *m, int32_t c) {
    vm_unsupported(m->vm, "a regular expression that Android and the JVM may match differently at U+%04X", (unsigned)c);
}

static bool is_line_end(struct pattern_run *m, int32_t c) {
    if (c == '\v' || c == '\f')
        disputed(m, c);
    return c == '\n' || c == '\r' || c == 0x85 || c == 0x2028 || c == 0x2029;
}

static bool is_word(struct pattern_run *m, int32_t c) {
    if (c >= 0x80)
        disputed(m, c);
    return c == '_' || character_digit(m->vm, c, 36) >= 0;
}

static bool is_named(struct pattern_run *m, const struct pattern_step *step, int32_t c) {
    if (step->a == '.')
        return (step->flags & PATTERN_DOT_ALL) || !is_line_end(m, c);
    int32_t letter = step->a | 0x20;
    if (letter == 's' && c >= 0x80 &&
        (character_is_whitespace(c) || c == 0x85 || c == 0xa0 || c == 0x2007 || c == 0x202f))
        disputed(m, c);
    bool is_in = letter == 'd'   ? character_digit(m->vm, c, 10) >= 0
                 : letter == 'w' ? is_word(m, c)
                                 : c == ' ' || (c >= '\t' && c <= '\r');
    return is_in == (letter == step->a);
}

static bool accepts(struct pattern_run *m, const struct pattern_step *step, int32_t c) {
    if (step->kind == STEP_NAMED)
        return is_named(m, step, c);
    if (step->kind == STEP_CLASS) {
        vm_charge(m->vm, (uint64_t)step->a / 4);
        for (int32_t i = 1; i < step->a; i++)
            if (accepts(m, step + i, c))
                return !step->b;
        return step->b;
    }
    if ((c >= step->a && c <= step->b) || !(step->flags & PATTERN_IGNORES_CASE))
        return c >= step->a && c <= step->b;
    int32_t other = character_lower(m->vm, c) != c ? character_lower(m->vm, c) : character_upper(m->vm, c);
    if (c >= 0x80 && other != c && step->b >= 0x80)
        disputed(m, c);
    return other >= step->a && other <= step->b;
}

static bool is_edge(struct pattern_run *m, const struct pattern_step *step, int32_t at) {
    const uint16_t *units = m->text.units;
    int32_t left = m->text.length - at;
    bool by_line = step->a < 'A' && (step->flags & PATTERN_MULTILINE);
    bool is_inside_crlf = at > 0 && left > 0 && units[at - 1] == '\r' && units[at] == '\n';
    switch (step->a) {
    case 'b':
    case 'B':
        return ((at > 0 && is_word(m, units[at - 1])) != (left > 0 && is_word(m, units[at]))) == (step->a == 'b');
    case 'A':
    case '^':
        return by_line ? left > 0 && (at == 0 || (is_line_end(m, units[at - 1]) && !is_inside_crlf)) : at == 0;
    case 'z':
        return left == 0;
    default:
        return left == 0 || (!is_inside_crlf &&
                             (by_line || left == 1 || (left == 2 && units[at] == '\r' && units[at + 1] == '\n')) &&
                             is_line_end(m, units[at]));
    }
}

static void push(struct pattern_run *m, struct backtrack_entry choice) {
    if (m->choices->capacity - m->choices->size <= sizeof choice)
        vm_reserve(m->vm, m->choices, m->choices->size + 32 * sizeof choice);
    buffer_add(m->choices, (struct slice){(const char *)&choice, sizeof choice});
}

static struct backtrack_entry *choice_at(struct pattern_run *m, size_t offset) {
    return (struct backtrack_entry *)(m->choices->data + offset);
}

/* Backtracks to the last fork above `floor`, and returns its alternative, or UNDO if there is no fork. */
static struct backtrack_entry backtrack(struct pattern_run *m, size_t floor) {
    while (m->choices->size > floor) {
        struct backtrack_entry choice = *choice_at(m, m->choices->size -= sizeof choice);
        if (choice.step != UNDO)
            return choice;
        m->slots[choice.slot] = choice.position;
    }
    return (struct backtrack_entry){UNDO, FAILED, 0};
}

static void drop_forks(struct pattern_run *m, size_t floor) {
    size_t kept = floor;
    for (size_t at = floor; at < m->choices->size; at += sizeof(struct backtrack_entry))
        if (choice_at(m, at)->step == UNDO) {
            *choice_at(m, kept) = *choice_at(m, at);
            kept += sizeof(struct backtrack_entry);
        }
    m->choices->size = kept;
}

static int32_t after_repeat(struct pattern_run *m, int32_t group, int32_t at) {
    int32_t start = m->slots[(size_t)group * 2], size = m->slots[group * 2 + 1] - start;
    if (start < 0 || size < 0 || size > m->text.length - at)
        return FAILED;
    vm_charge(m->vm, (uint64_t)size / 8);
    return memcmp(m->text.units + start, m->text.units + at, (size_t)size * sizeof(uint16_t)) == 0 ? at + size : FAILED;
}

static int32_t run(struct pattern_run *m, int32_t index, int32_t at);

/* Takes the step at *index, and returns the position after it. */
static int32_t advance(struct pattern_run *m, int32_t *index, int32_t at) {
    int32_t from = *index;
    const struct pattern_step *step = &m->steps[from];
    bool jumps =
        step->kind == STEP_CLASS || step->kind == STEP_FORK || step->kind == STEP_JUMP || step->kind == STEP_ENCLOSED;
    *index += jumps ? step->a : step->kind == STEP_IF_STALLED && m->slots[step->a] == at ? step->b : 1;
    switch (step->kind) {
    case STEP_RANGE:
    case STEP_NAMED:
    case STEP_CLASS:
        return at < m->text.length && accepts(m, step, text_code_point(m->text, at))
                   ? at + code_point_units(text_code_point(m->text, at))
                   : FAILED;
    case STEP_EDGE:
        return is_edge(m, step, at) ? at : FAILED;
    case STEP_REPEAT_OF:
        return after_repeat(m, step->a, at);
    case STEP_FORK:
        push(m, (struct backtrack_entry){from + step->b, at, 0});
        return at;
    case STEP_SAVE:
        push(m, (struct backtrack_entry){UNDO, m->slots[step->a], step->a});
        m->slots[step->a] = at;
        return at;
    case STEP_ENCLOSED: {
        int32_t end = run(m, from + 1, at);
        return step->b == '>' ? end : (end != FAILED) == (step->b == '=') ? at : FAILED;
    }
    case STEP_DONE:
        return FAILED; /* it came before the text's end */
    default:
        return at;
    }
}

static int32_t run(struct pattern_run *m, int32_t index, int32_t at) {
    size_t floor = m->choices->size;
    while (m->steps[index].kind != STEP_DONE || (m->steps[index].a && m->must_reach_end && at < m->text.length)) {
        vm_charge(m->vm, 1);
        at = advance(m, &index, at);
        if (at != FAILED)
            continue;
        struct backtrack_entry choice = backtrack(m, floor);
        if (choice.step == UNDO)
            return FAILED;
        index = choice.step;
        at = choice.position;
    }
    drop_forks(m, floor);
    return at;
}

bool pattern_match(struct vm *vm, const struct java_pattern *pattern, struct vm_text text, int32_t start,
                   enum anchoring anchoring, int32_t *slots) {
    struct vm_array *steps = vm_not_null(vm, pattern->steps);
    size_t scope = vm_scope(vm);
    struct pattern_run m = {
        vm, VM_ELEMENTS(struct pattern_step, steps), text, slots, vm_buffer(vm), anchoring == MATCH_WHOLE};
    memset(slots, 0xff, PATTERN_SLOTS * sizeof *slots);
    for (int32_t at = start; at <= text.length; at++) {
        bool splits_pair = at > 0 && text_code_point(text, at - 1) > 0xffff;
        if (splits_pair && at > start)
            continue;
        slots[1] = run(&m, 0, at);
        if (slots[1] != FAILED && splits_pair)
            disputed(&m, text.units[at]);
        slots[0] = at;
        if (slots[1] != FAILED || anchoring != MATCH_ANYWHERE)
            break;
    }
    vm_release(vm, scope);
    return slots[1] != FAILED;
}
