#include "resolve/native_frame.h"

#include "resolve/native_chain.h"
#include "resolve/native_reasons.h"
#include "resolve/outcome.h"

static void ask_for_base(struct choice *choice) {
    choice->module->advice =
        arena_printf(choice->arena, "give its load address, dladdr()'s dli_fbase, with --base %.*s=ADDRESS",
                     SLICE_ARG(choice->module->name));
}

static void judge(struct choice *choice, const struct build *build, uint64_t address, struct outcome *outcome) {
    const struct source_chain *chain = &outcome->chain;
    const char *path = binary_info(build->symbols)->path;
    enum binary_detail detail = binary_detail(build->symbols);
    if (chain->count && chain->frames[0].line) {
        outcome->status = STATUS_RESOLVED;
    } else if (chain->count > 1) {
        outcome->status = STATUS_APPROXIMATE;
        outcome->reason = slice_of("the compiler kept no line for this instruction, only the calls around it");
    } else if (!is_in_code(build->code, address) || (chain->count == 0 && detail != DETAIL_EXPORTS)) {
        outcome->status = STATUS_UNMAPPED;
        outcome->reason = arena_printf(choice->arena, "%s has no function at this address", path);
        outcome->chain.count = 0;
    } else if (detail == DETAIL_LINES) {
        outcome->status = STATUS_NAME_ONLY;
        outcome->reason = slice_of(chain->frames[0].file.size ? "the compiler kept no line for this instruction"
                                                              : "this function was built without debug data");
    } else {
        outcome->status = chain->count ? STATUS_NAME_ONLY : STATUS_MISSING;
        outcome->reason = arena_printf(choice->arena, "%s is stripped of %s", path,
                                       detail == DETAIL_NAMES ? "its line data" : "all but its exported names");
        advise_on_debug_data(choice->resolver, choice->module);
    }
}

static void note_damage(struct choice *choice, const struct unstack_error *error, struct outcome *outcome) {
    struct report *report = choice->resolver->report;
    const struct source_chain *chain = &outcome->chain;
    outcome->reason = arena_copy(choice->arena, slice_of(error->message));
    outcome->status = chain->count == 0       ? STATUS_MISSING
                      : chain->frames[0].line ? STATUS_APPROXIMATE
                                              : STATUS_NAME_ONLY;
    choice->arena->failed |= error->code == UNSTACK_NO_MEMORY;
    report_remark(report, outcome->reason);
}

static struct outcome unplaced(struct choice *choice, const struct fit *fit, const struct frame *frame) {
    if (frame->printed.kind == ADDRESS_FROM_SYMBOL)
        return (struct outcome){.status = STATUS_UNMAPPED,
                                .reason = arena_printf(choice->arena, "%s has no symbol %.*s", fit_path(fit),
                                                       SLICE_ARG(frame->printed.symbol))};
    ask_for_base(choice);
    struct slice reason = arena_printf(
        choice->arena,
        "the address is absolute, and no named frame tells where the library was loaded; use --base %.*s=ADDRESS",
        SLICE_ARG(choice->module->name));
    return (struct outcome){.status = STATUS_MISSING, .reason = reason};
}

static struct outcome look_up(struct choice *choice, const struct placement *placement, uint64_t address) {
    struct outcome outcome = {0};
    struct unstack_error error;
    if (find_native_chain(choice->resolver, placement->build->symbols, address, &outcome.chain, &error))
        judge(choice, placement->build, address, &outcome);
    else
        note_damage(choice, &error, &outcome);
    return outcome;
}

static void add_outcomes(struct choice *choice, const struct fit *fit, struct frame *frame) {
    struct placement placement = fit->placement;
    struct placed_frame placed = {0};
    size_t count = fit->loads.count < LIMIT_LOAD_ADDRESSES ? fit->loads.count : LIMIT_LOAD_ADDRESSES;
    for (size_t index = 0; index == 0 || index < count; index++) {
        placement.has_bias = fit->loads.count > 0;
        placement.bias = fit->loads.biases[index];
        frame->has_address = place_frame(&placement, frame, &placed);
        frame->address = placed.address;
        frame_add_outcome(choice->resolver->report, frame,
                          frame->has_address ? look_up(choice, &placement, placed.address)
                                             : unplaced(choice, fit, frame));
    }
}

void resolve_native_frame(struct choice *choice, struct frame *frame) {
    for (size_t i = 0; i < choice->fits.count; i++)
        add_outcomes(choice, choice->fits.items[i], frame);
    if (frame->printed.kind == ADDRESS_ABSOLUTE && choice->fits.items[0]->loads.count > 1) {
        frame_make_ambiguous(frame, choice->ambiguity);
        ask_for_base(choice);
    } else {
        frame_settle(choice->resolver->report, frame, choice->ambiguity, choice->doubt);
    }
}
