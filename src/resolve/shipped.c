#include "resolve/shipped.h"

#include "base/scan.h"

enum { MAX_MAP_ID_LENGTH = 256 }; /* one frame's may be repeated in the reason of every other */

static void place_java_frame(const struct resolver *resolver, struct shipped_frame *shipped) {
    const struct printed_place *printed = &shipped->frame->place;
    struct slice id = printed->file;
    bool is_native = slice_is(printed->file, "Native Method") || slice_is(printed->file, "Native method");
    struct shipped_place place = {.query = {.class_name = printed->owner,
                                            .method = printed->function,
                                            .file = printed->file,
                                            .position = printed->has_line ? R8_AT_LINE
                                                        : is_native       ? R8_ANYWHERE
                                                                          : R8_NO_LINE,
                                            .line = printed->line},
                                  /* ART prints the dex pc where a method has no lines. */
                                  .is_line_a_pc = slice_is(printed->file, "Unknown Source") ||
                                                  slice_is(printed->file, "unavailable")};
    shipped->map_id = scan_text(&id, "r8-map-id-") ? slice_first(id, MAX_MAP_ID_LENGTH) : NO_SLICE;
    /* Play services and WebView load obfuscated code of their own into the app, and name themselves as its file. */
    shipped->is_foreign = (is_boot_class(printed->owner) && !shipped->map_id.size) ||
                          slice_starts(printed->file, ":com.google.") || slice_starts(printed->file, "chromium-");
    frame_set_ownership(shipped->frame, shipped->is_foreign ? SYSTEM_OWNERSHIP
                                                            : report_class_ownership(resolver->report, printed->owner));
    shipped->why_no_line = slice_of(is_native ? "a native method has no line" : "");
    ARENA_PUSH(&resolver->report->arena, &shipped->places, place);
}

shipped_list collect_shipped_frames(const struct resolver *resolver) {
    struct report *report = resolver->report;
    shipped_list frames = {0};
    for (size_t i = 0; i < report->stacks.count; i++) {
        for (size_t j = 0; j < report->stacks.items[i]->frames.count; j++) {
            struct shipped_frame shipped = {
                .frame = report->stacks.items[i]->frames.items[j], .stack = report->stacks.items[i], .position = j};
            if (shipped.frame->kind == FRAME_JAVA)
                place_java_frame(resolver, &shipped);
            if (shipped.frame->kind == FRAME_JAVA || shipped.frame->kind == FRAME_DEX)
                ARENA_PUSH(&report->arena, &frames, shipped);
        }
    }
    return frames;
}
