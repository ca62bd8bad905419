/* Sorts frames into stacks. */
#include "input/report_builder.h"

#include "base/scan.h"

void draft_heading(struct draft *draft, struct slice title, bool crashed) {
    draft->has_heading = true;
    draft->heading = draft_keep(draft, title);
    draft->heading_crashed = crashed;
}

void draft_keep_printed(struct draft *draft, struct slice *mended, struct slice text) {
    struct printed_text printed = {mended, arena_copy(&draft->report.arena, text)};
    ARENA_PUSH(&draft->report.arena, &draft->printed, printed);
}

void draft_settle_messages(struct draft *draft) {
    for (size_t i = 0; i < draft->printed.count && !draft->is_pasted; i++)
        *draft->printed.items[i].mended = draft->printed.items[i].text;
}

/* Moves the thread's tail to the front. A thread that has none gets an empty one, in place of the oldest. */
static struct stack_tail *tail_of(struct draft *draft, uint64_t tid) {
    size_t at = 0;
    while (at < TRACKED_THREADS - 1 && draft->tails[at].tid != tid)
        at++;
    struct stack_tail tail = draft->tails[at].tid == tid ? draft->tails[at] : (struct stack_tail){.tid = tid};
    memmove(draft->tails + 1, draft->tails, at * sizeof tail);
    draft->tails[0] = tail;
    return draft->tails;
}

void draft_add_gap(struct draft *draft, uint64_t tid) {
    if (draft->exception && !draft->exception->is_certain && draft->exception_likelihood == UNLIKELY)
        draft->exception = NULL;
    for (size_t i = 0; i < TRACKED_THREADS; i++)
        if (draft->tails[i].tid == tid)
            draft->tails[i].has_gap = true;
}

static bool continues(const struct stack_tail *tail, const struct sighting *sighting) {
    if (!tail->stack || sighting->title.size)
        return false;
    if (!sighting->has_index || !tail->has_index)
        return !tail->has_gap;
    /* The Play Console may number every frame #00. */
    return sighting->index > tail->index || (sighting->index == tail->index && !tail->has_gap);
}

/* An abort message may quote a Java stack, between the crashed thread's heading and its backtrace. */
static bool takes_heading(const struct draft *draft, const struct sighting *sighting) {
    bool is_quoted = sighting->frame.kind == FRAME_JAVA && draft->heading_crashed && draft->cause.signal.size &&
                     draft->report.abort_message.size;
    return draft->has_heading && !is_quoted;
}

static struct stack *start_stack(struct draft *draft, const struct sighting *sighting) {
    struct report *report = &draft->report;
    struct stack *stack = ARENA_NEW(&report->arena, struct stack, 1);
    if (!stack || !ARENA_PUSH(&report->arena, &report->stacks, stack))
        return NULL;
    if (sighting->title.size) {
        stack->title = draft_keep(draft, sighting->title);
    } else if (takes_heading(draft, sighting)) {
        stack->title = draft->heading;
        stack->crashed = draft->heading_crashed;
        draft->has_heading = false;
    }
    if (draft->exception && sighting->span.size) {
        stack->exception = draft->exception;
        stack->exception->is_certain = true;
        stack->exception->stack = stack;
    }
    draft->exception = NULL;
    return stack;
}

struct device_file device_file_copy(struct arena *arena, struct device_file file) {
    size_t excess = file.path.size > LONGEST_DEVICE_PATH ? file.path.size - LONGEST_DEVICE_PATH : 0;
    file.path = arena_copy(arena, slice_trim(slice_from(file.path, excess)));
    file.id.hex = arena_copy(arena, slice_first(file.id.hex, LONGEST_BUILD_ID));
    char *digits = (char *)file.id.hex.data;
    for (size_t i = 0; i < file.id.hex.size; i++)
        digits[i] = ascii_lower(digits[i]);
    return file;
}

static bool is_signal_return(const struct frame *frame) {
    static const char *const names[] = {
        "__kernel_rt_sigreturn", "__kernel_sigreturn", "__restore_rt", "__restore", "__default_rt_sa_restorer", NULL};
    return slice_any(frame->printed.symbol, slice_is, names) || slice_contains(path_name(frame->file.path), "vdso");
}

/* For the stack's last frame. What follows a signal handler's return address is where the signal struck. */
static void settle_role(const struct stack *stack, enum address_role *role) {
    size_t count = stack->frames.count;
    if (*role == ROLE_RETURN_BUT_FIRST)
        *role = count == 1 ? ROLE_INTERRUPTED : ROLE_RETURN;
    if (*role == ROLE_CALL_BUT_FIRST)
        *role = count == 1 ? ROLE_INTERRUPTED : ROLE_CALL;
    if ((*role == ROLE_RETURN || *role == ROLE_CALL) && count > 1 && is_signal_return(stack->frames.items[count - 2]))
        *role = ROLE_INTERRUPTED;
}

static struct slice text_before(struct slice line, const char *start) {
    return slice_first(line, (size_t)(start - line.data));
}

static void keep_place(struct draft *draft, struct frame *frame, struct slice line, struct slice span) {
    struct printed_place *place = &frame->place;
    struct slice lead = text_before(line, span.data);
    place->owner = draft_keep(draft, place->owner);
    place->lead = arena_copy(&draft->report.arena, lead);
    place->trail = arena_copy(&draft->report.arena, slice_from(line, lead.size + span.size));
    place->origin = draft->origin;
    /* React Native and web pages bring engines of their own. */
    bool is_guest = slice_contains(path_name(place->file), "bundle") || slice_contains(place->file, "://") ||
                    place->style == STYLE_AT_SIGN;
    if (frame->kind == FRAME_JS && draft->report.platform == PLATFORM_HARMONYOS && !is_guest)
        frame->kind = FRAME_ARKTS;
}

struct mention *draft_add_mention(struct draft *draft, struct mention mention, struct slice line, struct slice span) {
    struct report *report = &draft->report;
    struct mention *kept = ARENA_NEW(&report->arena, struct mention, 1);
    if (!kept || !ARENA_PUSH(&report->arena, &report->mentions, kept))
        return NULL;
    *kept = mention;
    kept->lead = arena_copy(&report->arena, text_before(line, span.data));
    kept->thrown = draft_keep(draft, mention.thrown);
    kept->rest = arena_copy(&report->arena, slice_from(span, mention.thrown.size));
    kept->trail = arena_copy(&report->arena, slice_from(line, kept->lead.size + span.size));
    return kept;
}

struct frame *draft_add_frame(struct draft *draft, const struct sighting *sighting, struct slice line, uint64_t tid) {
    struct arena *arena = &draft->report.arena;
    struct stack_tail *tail = tail_of(draft, tid);
    struct stack *stack =
        !takes_heading(draft, sighting) && continues(tail, sighting) ? tail->stack : start_stack(draft, sighting);
    struct frame *frame = ARENA_NEW(arena, struct frame, 1);
    if (!stack || !frame || !ARENA_PUSH(arena, &stack->frames, frame))
        return NULL;
    if (stack->frames.count > 1 && (!sighting->has_index || sighting->index - tail->index <= 1))
        stack->frames.items[stack->frames.count - 2]->caller = frame;
    *tail = (struct stack_tail){.stack = stack, .tid = tid, .has_index = sighting->has_index, .index = sighting->index};
    *frame = sighting->frame;
    frame->text = draft_keep(draft, frame->text);
    frame->file = device_file_copy(arena, frame->file);
    frame->printed.symbol = draft_keep(draft, frame->printed.symbol);
    frame->place.function = draft_keep(draft, frame->place.function);
    frame->place.file = draft_keep(draft, frame->place.file);
    settle_role(stack, &frame->printed.role);
    if (sighting->span.size)
        keep_place(draft, frame, line, sighting->span);
    draft->report.has_own_unwinder |= sighting->has_own_unwinder;
    draft->frame_count++;
    return frame;
}

void draft_add_mapping(struct draft *draft, struct mapping mapping) {
    mapping.file = device_file_copy(&draft->report.arena, mapping.file);
    ARENA_PUSH(&draft->report.arena, &draft->mappings, mapping);
}

void draft_free(struct draft *draft) {
    if (draft)
        arena_free(&draft->report.arena);
    free(draft);
}
