#include "resolve/resolve.h"

static void leave_bytecode_raw(const struct resolver *resolver, struct frame *frame) {
    frame->in_app = is_app_file(resolver, frame->file.path, path_name(frame->file.path));
    frame->reason =
        slice_of(frame->kind == FRAME_ARKTS ? "an offset into ArkTS bytecode, which source maps do not cover"
                                            : "Java or Kotlin code, not a native library");
}

bool resolve_report(struct report *report, struct unstack_symbols *symbols, const struct unstack_options *options,
                    struct unstack_error *error) {
    struct resolver resolver = {report, symbols, options};
    for (size_t i = 0; i < report->modules.count; i++)
        if (!resolve_native(&resolver, report->modules.items[i], error))
            return false;
    for (size_t i = 0; i < report->stacks.count; i++)
        for (size_t j = 0; j < report->stacks.items[i]->frames.count; j++)
            if (report->stacks.items[i]->frames.items[j]->kind != FRAME_NATIVE)
                leave_bytecode_raw(&resolver, report->stacks.items[i]->frames.items[j]);
    find_culprit(&resolver);
    return !report->arena.failed || fail_no_memory(error);
}
