/* Java, ArkTS and JavaScript frames, rewritten where they stand. */
#include "render/render.h"

static void add_call(struct canvas canvas, const struct frame *frame, const struct source_frame *source) {
    static const char *const opening[] = {[STYLE_JAVA] = "(", [STYLE_BRACKETED] = " (", [STYLE_AT_SIGN] = "@"};
    const struct printed_place *place = &frame->place;
    bool is_bare = place->style == STYLE_BRACKETED && source->function.size == 0;
    paint(canvas, frame->in_app ? INK_STRONG : INK_PLAIN, source->function);
    if (frame->kind == FRAME_ARKTS && place->owner.size) {
        buffer_add_byte(canvas.out, ' ');
        paint(canvas, INK_PLAIN, place->owner);
    }
    buffer_add_text(canvas.out, is_bare ? "" : opening[place->style]);
    render_position(canvas, source);
    buffer_add_text(canvas.out, is_bare || place->style == STYLE_AT_SIGN ? "" : ")");
}

/* A further alternative is marked as R8 marks one. */
static void add_chain(struct canvas canvas, const struct frame *frame, struct source_chain chain, bool is_further,
                      const char *mark) {
    struct slice lead = frame->place.lead;
    size_t at = slice_find_last(lead, "at ");
    for (size_t i = 0; i < chain.count && canvas_goes_on(canvas); i++) {
        render_log_text(canvas, slice_first(lead, at));
        if (is_further)
            paint(canvas, INK_WARNING, slice_of("<OR> "));
        render_log_text(canvas, slice_from(lead, at));
        add_call(canvas, frame, &chain.frames[i]);
        render_log_text(canvas, frame->place.trail);
        if (mark)
            paint(canvas, INK_WARNING, slice_of(mark));
        buffer_add_byte(canvas.out, '\n');
    }
}

/* An alternative with no source prints nothing, so the others must say that they are not all. */
static const char *mark_of(const struct frame *frame) {
    for (size_t i = 0; i < frame->alternatives.count; i++)
        if (frame->alternatives.items[i].count == 0)
            return "  (ambiguous)";
    if (frame->status == STATUS_APPROXIMATE)
        return "  (approximate)";
    return frame->is_generated ? "  (made by the compiler)" : NULL;
}

void render_rewritten(struct canvas canvas, const struct frame *frame) {
    const char *mark = mark_of(frame);
    add_chain(canvas, frame, frame->source, false, mark);
    for (size_t i = 0, printed = 0; i < frame->alternatives.count; i++) {
        add_chain(canvas, frame, frame->alternatives.items[i], printed > 0, mark);
        printed += frame->alternatives.items[i].count;
    }
}
