#include "model/report.h"

const struct stack *report_main_stack(const struct report *report) {
    for (size_t i = 0; i < report->stacks.count; i++)
        if (report->stacks.items[i]->crashed)
            return report->stacks.items[i];
    return report->stacks.items[0];
}

void report_remark(struct report *report, struct slice text) {
    for (size_t i = 0; i < report->remarks.count; i++)
        if (slice_equal(report->remarks.items[i], text))
            return;
    text = arena_copy(&report->arena, text);
    ARENA_PUSH(&report->arena, &report->remarks, text);
}

const char *frame_kind_name(enum frame_kind kind) {
    static const char *const names[] = {
        [FRAME_NATIVE] = "native", [FRAME_JAVA] = "java", [FRAME_DEX] = "dex",
        [FRAME_ARKTS] = "arkts",   [FRAME_JS] = "js",
    };
    return names[kind];
}

const char *frame_status_name(enum frame_status status) {
    static const char *const names[] = {
        [STATUS_MISSING] = "missing",     [STATUS_RESOLVED] = "resolved",   [STATUS_APPROXIMATE] = "approximate",
        [STATUS_AMBIGUOUS] = "ambiguous", [STATUS_NAME_ONLY] = "name-only", [STATUS_MISMATCH] = "mismatch",
        [STATUS_UNMAPPED] = "unmapped",
    };
    return names[status];
}

const char *matched_by_name(enum matched_by matched_by) {
    static const char *const names[] = {
        [MATCHED_BY_NOTHING] = "",      [MATCHED_BY_BUILD_ID] = "build-id",
        [MATCHED_BY_MAP_ID] = "map-id", [MATCHED_BY_SYMBOL_OFFSETS] = "symbol-offsets",
        [MATCHED_BY_NAME] = "name",
    };
    return names[matched_by];
}
