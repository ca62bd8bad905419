/*
 * Regular expressions, compiled for a backtracking matcher. Android matches with ICU and the JVM with an engine of its
 * own, so this takes only what the two agree on, and stops the run on the rest, faulty syntax included.
 */
#ifndef VM_LIBRARY_PATTERN_H
#define VM_LIBRARY_PATTERN_H

#include "vm/library/library.h"

enum pattern_flag {
    PATTERN_IGNORES_CASE = 2,
    PATTERN_MULTILINE = 8,
    PATTERN_LITERAL = 16,
    PATTERN_DOT_ALL = 32,
    PATTERN_UNICODE_CASE = 64
};

/* Jumps count from the step itself, so that code can be moved and copied. */
enum pattern_step_kind {
    STEP_RANGE,      /* a character from a to b */
    STEP_NAMED,      /* a character of \d, \S..., by its letter a; or '.' */
    STEP_CLASS,      /* a character of one of the next a - 1 steps; with b, of none */
    STEP_EDGE,       /* ^, $, \b..., by its letter a */
    STEP_REPEAT_OF,  /* the text of group a */
    STEP_FORK,       /* goes to a, and on failure to b */
    STEP_JUMP,       /* to a */
    STEP_SAVE,       /* the position, in slot a */
    STEP_IF_STALLED, /* leaves a loop by b, if the position is still that in slot a */
    STEP_ENCLOSED,   /* matches up to its STEP_DONE once, then goes to a; b is =, ! or > */
    STEP_DONE,       /* a is set at the end of the whole pattern */
};

struct pattern_step {
    enum pattern_step_kind kind;
    int32_t a, b, flags;
};

/* Group n starts at slot 2n and ends at slot 2n + 1. The loops' slots come after those. */
enum {
    PATTERN_GROUP_SLOTS = 2 * (1 + MAX_VM_PATTERN_GROUPS),
    PATTERN_SLOTS = PATTERN_GROUP_SLOTS + MAX_VM_PATTERN_LOOPS
};

struct java_pattern {
    struct vm_object object;
    struct vm_string *source;
    struct vm_array *steps; /* bytes that hold struct pattern_step */
    int32_t flags, groups;
};

struct java_pattern *pattern_compile(struct vm *vm, struct vm_string *source, int32_t flags);

enum anchoring { MATCH_ANYWHERE, MATCH_START, MATCH_WHOLE };

/* Searches from `start`. `slots` has PATTERN_SLOTS places, and gets the groups, with -1 for those that took no part. */
bool pattern_match(struct vm *vm, const struct java_pattern *pattern, struct vm_text text, int32_t start,
                   enum anchoring anchoring, int32_t *slots);

#endif
