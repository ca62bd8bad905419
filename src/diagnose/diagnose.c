#include "diagnose/diagnose.h"

#include "diagnose/frame_owner.h"
#include "diagnose/quote.h"

/* Takes the stack's first frame in the app's own code, if it has one. */
static void search_stack(struct report *report, const struct stack *stack, struct buffer *scratch) {
    struct first_app_frame *first = &report->first_app_frame;
    for (size_t i = 0; i < stack->frames.count; i++) {
        const struct frame *frame = stack->frames.items[i];
        if (frame_owner(report, frame, scratch) != OWNER_APP)
            continue;
        first->stack = stack;
        first->frame = frame;
        first->source = NULL;
        for (size_t j = 0; j < frame->source.count && !first->source; j++)
            if (source_owner(report, frame, &frame->source.frames[j], scratch) == OWNER_APP)
                first->source = &frame->source.frames[j];
        return;
    }
}

/* A wrapper's stack shows where the trouble was noticed, and its last cause's where it began. */
static void follow_causes(struct report *report, struct buffer *scratch) {
    size_t at = 0;
    while (at < report->mentions.count && report->mentions.items[at] != report->cause_exception)
        at++;
    while (++at < report->mentions.count) {
        const struct mention *mention = report->mentions.items[at];
        if (mention->role == MENTION_BY_ITSELF && mention->stack)
            return;
        if (mention->role == MENTION_CAUSE)
            report->first_app_frame.root_cause = mention;
        if (mention->role == MENTION_CAUSE && mention->stack)
            search_stack(report, mention->stack, scratch);
    }
}

bool diagnose_report(struct report *report, struct unstack_symbols *symbols, const struct unstack_options *options,
                     struct unstack_error *error) {
    struct buffer scratch = {0};
    const struct stack *main_stack = report_main_stack(report);
    /* Where the crashed thread has no frames, another thread's or a logged stack must not take the blame. */
    if (main_stack->crashed || report->event != EVENT_CRASH || report->layout == LAYOUT_OWN_LINES)
        search_stack(report, main_stack, &scratch);
    follow_causes(report, &scratch);
    report->arena.failed |= scratch.failed;
    buffer_free(&scratch);
    const struct source_frame *source = report->first_app_frame.source;
    if (options->source_lines && source && source->line && source->file.size)
        quote_source(report, symbols);
    return !report->arena.failed || fail_no_memory(error);
}
