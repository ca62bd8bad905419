#include "group/signature.h"

#include "formats/demangle.h"
#include "group/plain_name.h"
#include "resolve/resolve.h"

#include <inttypes.h>

enum { MOST_FUNCTIONS = 256, RECURRING = 3 };

struct function {
    struct slice name;
    size_t count;
    bool is_unsure;
};

/* Each is tried when those before it leave nothing. */
enum reach { REACH_APP, REACH_SYSTEM, REACH_PLUMBING };

/* A stack's distinct functions, from the top. Leaving out the repeats is what folds recursion. */
struct walk {
    struct report *report;
    enum reach reach;
    struct buffer name, demangled;
    struct function functions[MOST_FUNCTIONS];
    size_t count;
};

/* Takes what is in `walk->name`. */
static void take_name(struct walk *walk, bool is_unsure) {
    struct slice name = buffer_slice(&walk->name);
    walk->name.size = 0;
    for (size_t i = 0; i < walk->count; i++) {
        if (slice_equal(walk->functions[i].name, name)) {
            walk->functions[i].count++;
            return;
        }
    }
    if (name.size && walk->count < MOST_FUNCTIONS && (walk->reach == REACH_PLUMBING || !is_plumbing(name)))
        walk->functions[walk->count++] = (struct function){arena_copy(&walk->report->arena, name), 1, is_unsure};
}

static void add_name(struct buffer *out, enum frame_kind kind, const struct source_frame *source) {
    if (kind == FRAME_NATIVE) {
        add_plain_native_name(out, source->function);
    } else if (kind == FRAME_JAVA || kind == FRAME_DEX) {
        add_plain_java_name(out, source->function);
    } else {
        /* A script's functions have no scope, and many no name. */
        buffer_add(out, source->within.size ? source->within : source->function);
        buffer_printf(out, "%s(%.*s)", out->size ? " " : "", SLICE_ARG(path_name(source->file)));
    }
}

/* The system's addresses differ on each phone, so there the library alone stands for a frame without a name. */
static void take_raw_frame(struct walk *walk, const struct frame *frame) {
    const struct printed_place *place = &frame->place;
    struct source_frame printed = {.function = place->function, .file = place->file};
    if (frame->kind == FRAME_JAVA)
        printed.function =
            arena_printf(&walk->report->arena, "%.*s.%.*s", SLICE_ARG(place->owner), SLICE_ARG(place->function));
    if (frame->printed.symbol.size) {
        walk->demangled.size = 0;
        demangle(frame->printed.symbol, &walk->demangled);
        printed.function = buffer_slice(&walk->demangled);
    }
    if (printed.function.size || printed.file.size)
        add_name(&walk->name, frame->kind, &printed);
    else if (frame->in_app || frame->file.path.size)
        buffer_add(&walk->name,
                   path_name(frame->module && frame->module->name.size ? frame->module->name : frame->file.path));
    /* A frame in no library is a jump to nowhere, and an absolute address differs in each run. */
    if (walk->name.size && !printed.function.size && frame->in_app && frame->printed.kind != ADDRESS_ABSOLUTE &&
        !printed.file.size)
        buffer_printf(&walk->name, "+0x%" PRIx64, frame->printed.number);
    take_name(walk, frame->in_app);
}

/* Inlined calls count as frames, since each build inlines others. */
static void take_frame(struct walk *walk, const struct frame *frame) {
    struct source_chain chain = frame->alternatives.count ? frame->alternatives.items[0] : frame->source;
    bool is_nowhere =
        frame->kind == FRAME_NATIVE && (slice_starts(frame->file.path, "<") || slice_starts(frame->file.path, "["));
    if (walk->reach == REACH_APP ? !frame->in_app : is_nowhere && walk->reach != REACH_PLUMBING)
        return;
    if (frame->status != STATUS_RESOLVED && (chain.count == 0 || !chain.frames[chain.count - 1].function.size)) {
        take_raw_frame(walk, frame);
        return;
    }
    for (size_t i = 0; i < chain.count; i++) {
        if (walk->reach == REACH_APP && is_toolchain_code(&chain.frames[i]))
            continue;
        add_name(&walk->name, frame->kind, &chain.frames[i]);
        take_name(walk, frame->in_app && (frame->status == STATUS_AMBIGUOUS || frame->status == STATUS_MISSING));
    }
}

/* The stack of the culprit, which is that of the deepest cause with a frame in the app. */
static const struct stack *telling_stack(const struct report *report) {
    for (size_t i = 0; i < report->stacks.count && report->culprit.frame; i++)
        for (size_t j = 0; j < report->stacks.items[i]->frames.count; j++)
            if (report->stacks.items[i]->frames.items[j] == report->culprit.frame)
                return report->stacks.items[i];
    const struct mention *root_cause = report->culprit.root_cause;
    return root_cause && root_cause->stack ? root_cause->stack : report_main_stack(report);
}

enum overflow { OVERFLOW_NO, OVERFLOW_MAYBE, OVERFLOW_STATED };

static enum overflow overflow_of(struct slice cause, struct slice message) {
    static const char *const signs[] = {"tack overflow", "tack-overflow", "StackOverflow", "call stack size", NULL};
    if (slice_any(cause, slice_contains, signs) || slice_any(message, slice_contains, signs))
        return OVERFLOW_STATED;
    bool is_fault = cause.size == 0 || slice_is(cause, "SIGSEGV") || slice_is(cause, "SIGBUS");
    return is_fault && !slice_contains(message, "pointer dereference") ? OVERFLOW_MAYBE : OVERFLOW_NO;
}

static int by_name(const void *a, const void *b) {
    return slice_compare(((const struct function *)a)->name, ((const struct function *)b)->name);
}

/* A stack runs out anywhere in a cycle of calls, or in whatever the cycle calls, so the cycle itself is the bug. */
static void settle_cycle(struct walk *walk, enum overflow overflow) {
    size_t cycle = 0;
    for (size_t i = 0; i < walk->count && (overflow == OVERFLOW_STATED || i == cycle); i++)
        if (walk->functions[i].count >= RECURRING)
            walk->functions[cycle++] = walk->functions[i];
    qsort(walk->functions, cycle, sizeof *walk->functions, by_name);
    if (cycle && overflow == OVERFLOW_STATED)
        walk->count = cycle;
}

/* Whether the rest of the stack cannot change the signature. */
static bool has_enough(const struct walk *walk, enum overflow overflow, size_t frames_taken, size_t wanted) {
    enum { FRAMES_TO_SHOW_A_CYCLE = 24 };
    return walk->count >= wanted &&
           (overflow == OVERFLOW_NO ||
            (overflow == OVERFLOW_MAYBE && frames_taken >= FRAMES_TO_SHOW_A_CYCLE && walk->functions[0].count == 1));
}

/* The same __builtin_trap() raises either signal, by the processor. */
static struct slice plain_cause(struct slice cause) {
    return slice_is(cause, "SIGILL") || slice_is(cause, "SIGTRAP") ? slice_of("SIGILL or SIGTRAP") : cause;
}

static void spell_key(struct walk *walk, struct slice cause, size_t frame_count, struct signature *signature) {
    struct buffer *key = &walk->name;
    add_plain_java_name(key, plain_cause(cause));
    for (size_t i = 0; i < walk->count && i < frame_count; i++) {
        buffer_add_byte(key, '\n');
        buffer_add_replacing(key, walk->functions[i].name, '\n', ' ');
        signature->is_unsure |= walk->functions[i].is_unsure;
    }
    signature->key = arena_copy(&walk->report->arena, buffer_slice(key));
}

struct signature signature_of(struct report *report, size_t frame_count) {
    const struct mention *root_cause = report->culprit.root_cause;
    struct slice cause = root_cause ? root_cause->thrown : report->cause_type;
    struct signature signature = {.stack = telling_stack(report),
                                  .message = root_cause ? mention_message(root_cause) : report->cause_message};
    const enum overflow overflow = overflow_of(cause, signature.message);
    struct walk walk; /* not zeroed, for its size */
    walk.report = report;
    walk.name = walk.demangled = (struct buffer){0};
    walk.count = 0;
    for (unsigned reach = REACH_APP; walk.count == 0 && reach <= REACH_PLUMBING; reach++) {
        walk.reach = (enum reach)reach;
        for (size_t i = 0; i < signature.stack->frames.count && !has_enough(&walk, overflow, i, frame_count); i++)
            take_frame(&walk, signature.stack->frames.items[i]);
    }
    if (overflow != OVERFLOW_NO)
        settle_cycle(&walk, overflow);
    spell_key(&walk, cause, frame_count, &signature);
    report->arena.failed |= walk.name.failed || walk.demangled.failed;
    buffer_free(&walk.name);
    buffer_free(&walk.demangled);
    return signature;
}
