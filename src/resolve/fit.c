#include "resolve/fit.h"

/* A real stack has the odd frame that a signal interrupted, and one address in ten is a call by chance. */
int calls_verdict(const struct evidence *evidence, size_t least_callers) {
    if (evidence->callers < least_callers)
        return 0;
    return evidence->at_calls * 4 >= evidence->callers * 3 ? 1 : evidence->at_calls * 2 < evidence->callers ? -1 : 0;
}

/* Whether the log's symbol can be held against the file, rather than being what places the frame. */
static bool names_own_function(const struct frame *frame) {
    const struct native_address *printed = &frame->printed;
    return printed->symbol.size && printed->kind != ADDRESS_FROM_SYMBOL &&
           (printed->has_symbol_offset || printed->kind != ADDRESS_ABSOLUTE);
}

static void weigh_frame(const struct placement *placement, const struct frame *frame, struct evidence *evidence) {
    const struct build *build = placement->build;
    struct placed_frame placed;
    if (!place_frame(placement, frame, &placed))
        return;
    evidence->outside += !is_in_code(build->code, placed.address);
    if (names_own_function(frame)) {
        enum symbol_verdict verdict =
            weigh_symbol(build->symbols, &frame->printed, placed.printed, placed.address, placement->arena);
        evidence->agreeing += verdict == SYMBOL_AGREES;
        evidence->covering += verdict == SYMBOL_COVERS;
        evidence->differing += verdict == SYMBOL_DIFFERS;
    }
    /* A faulting instruction may well follow a call, so it must not speak for return addresses. */
    if (frame->printed.role == ROLE_INTERRUPTED)
        return;
    enum answer at_call = placed.role == ROLE_RETURN ? follows_call(build->code, placed.printed)
                          : placed.role == ROLE_CALL ? is_within_call(build->code, placed.printed)
                                                     : ANSWER_UNKNOWN;
    evidence->callers += at_call != ANSWER_UNKNOWN;
    evidence->at_calls += at_call == ANSWER_YES;
}

static struct evidence weigh(const struct placement *placement, const struct module *module) {
    /* Where a build ID has named the file, any symbol may still refute it, but a few frames settle the reading. */
    enum { MAX_WITNESSES = 256, MAX_NAMELESS_WITH_ID = 8 };
    bool has_id = build_id_matches(module->file.id, binary_info(placement->build->symbols)->build_id);
    struct evidence evidence = {0};
    size_t named = 0, nameless = 0;
    for (size_t i = 0; i < module->frames.count; i++) {
        const struct frame *frame = module->frames.items[i];
        size_t *witnesses = names_own_function(frame) ? &named : &nameless;
        if (*witnesses == (has_id && witnesses == &nameless ? MAX_NAMELESS_WITH_ID : MAX_WITNESSES))
            continue;
        /* A recursion, or a hundred threads parked in one place, is one witness. */
        size_t earlier = i > MAX_WITNESSES ? i - MAX_WITNESSES : 0;
        while (earlier < i && (module->frames.items[earlier]->printed.number != frame->printed.number ||
                               module->frames.items[earlier]->printed.symbol_offset != frame->printed.symbol_offset))
            earlier++;
        if (earlier == i) {
            weigh_frame(placement, frame, &evidence);
            ++*witnesses;
        }
    }
    return evidence;
}

/* How far a log's Android version tells what its "pc" column holds. */
enum era { ERA_ELF_ADDRESSES, ERA_UNKNOWN, ERA_FILE_OFFSETS, ERA_MAP_OFFSETS };

static enum era era_of(const struct report *report, const struct module *module, const struct binary *binary) {
    bool has_pc_column = false;
    for (size_t i = 0; i < module->frames.count; i++)
        has_pc_column |= module->frames.items[i]->printed.kind == ADDRESS_PC_COLUMN;
    unsigned version = report->android_version;
    if (!has_pc_column || version > 10 || report->platform == PLATFORM_HARMONYOS || report->has_own_unwinder)
        return ERA_ELF_ADDRESSES;
    uint64_t code_offset = code_segment(binary).offset;
    if (version >= 9)
        return code_offset ? ERA_FILE_OFFSETS : ERA_UNKNOWN;
    /* From 6 on, a segment that starts exactly at its mapping was handled correctly. */
    if (version)
        return version >= 6 && code_offset % PAGE_BYTES == 0 ? ERA_UNKNOWN : ERA_MAP_OFFSETS;
    /* Only old versions print the offset of a plain library's code. */
    uint64_t printed = module->file.map_offset;
    return printed && printed == code_offset - code_offset % PAGE_BYTES ? ERA_MAP_OFFSETS : ERA_UNKNOWN;
}

/* The likeliest first. */
static const struct {
    size_t count;
    enum reading readings[5];
} readings_of[] = {
    [ERA_ELF_ADDRESSES] = {2, {READ_AS_PRINTED, READ_UNADJUSTED}},
    [ERA_UNKNOWN] = {5, {READ_AS_PRINTED, READ_FILE_OFFSET, READ_MAP_OFFSET, READ_APK_OFFSET, READ_UNADJUSTED}},
    [ERA_FILE_OFFSETS] = {4, {READ_FILE_OFFSET, READ_AS_PRINTED, READ_APK_OFFSET, READ_UNADJUSTED}},
    [ERA_MAP_OFFSETS] = {4, {READ_MAP_OFFSET, READ_AS_PRINTED, READ_FILE_OFFSET, READ_UNADJUSTED}},
};

struct trial {
    struct placement placement;
    struct evidence evidence;
    bool is_possible;
    int support;
};

enum { SUPPORT_OF_SYMBOLS = 2, FULL_SUPPORT = SUPPORT_OF_SYMBOLS + 1 }; /* the calls add from -1 to 1 */

static struct trial try_reading(struct placement placement, enum reading reading, const struct report *report,
                                const struct module *module, enum era era) {
    placement.shift = reading_shift(reading, placement.build->code, module);
    placement.reading = placement.shift || reading == READ_UNADJUSTED ? reading : READ_AS_PRINTED;
    struct trial trial = {.placement = placement, .evidence = weigh(&placement, module)};
    /* One caller is enough where the producer is known to print such numbers. */
    bool is_expected = report->has_own_unwinder || (era >= ERA_FILE_OFFSETS && reading != READ_UNADJUSTED);
    int calls = calls_verdict(&trial.evidence, is_expected ? 1 : 2);
    trial.support = SUPPORT_OF_SYMBOLS * (trial.evidence.agreeing + trial.evidence.covering > 0) + calls;
    /* An unwinder that has lost its way ends with a stray frame, which must not outvote all the others. */
    size_t objections = trial.evidence.outside + trial.evidence.differing;
    trial.is_possible = objections * 4 <= trial.evidence.agreeing + (calls > 0 ? trial.evidence.at_calls : 0);
    /* Any small number fits the code as a map offset, so that alone proves nothing. */
    if (reading == READ_UNADJUSTED)
        trial.is_possible &= calls > 0;
    else if (reading == READ_MAP_OFFSET && era == ERA_UNKNOWN)
        trial.is_possible &= trial.support > 0;
    return trial;
}

/* Android 11 began to install apps under /data/app/~~RANDOM/. */
static bool is_installed_by_old_android(const struct module *module) {
    return slice_starts(module->file.path, "/data/app/") && !slice_starts(module->file.path, "/data/app/~~");
}

/* Shifted addresses cannot also meet that many symbols to the byte, and trying them would read other pages. */
static bool is_shift_settled(const struct evidence *evidence) {
    enum { ENOUGH_SYMBOLS = 4 };
    return evidence->agreeing >= ENOUGH_SYMBOLS && evidence->differing + evidence->outside == 0;
}

static void choose_reading(struct fit *fit, const struct report *report, const struct module *module) {
    enum era era = era_of(report, module, fit->placement.build->code);
    struct trial best = try_reading(fit->placement, readings_of[era].readings[0], report, module, era);
    bool has_rival = false;
    for (size_t i = 1; i < readings_of[era].count && !(best.is_possible && best.support == FULL_SUPPORT); i++) {
        enum reading reading = readings_of[era].readings[i];
        if (reading != READ_UNADJUSTED &&
            (is_shift_settled(&best.evidence) ||
             reading_shift(reading, fit->placement.build->code, module) == best.placement.shift))
            continue;
        struct trial trial = try_reading(fit->placement, reading, report, module, era);
        if (!trial.is_possible)
            continue;
        has_rival = best.is_possible && (trial.support == best.support || (has_rival && trial.support < best.support));
        if (!best.is_possible || trial.support > best.support)
            best = trial;
    }
    fit->placement = best.placement;
    fit->evidence = best.evidence;
    /* Two logs of Android 8.1 are known to disagree. A repair of an unknown version needs more than that it fits. */
    bool may_be_old = era == ERA_UNKNOWN && best.support <= 0 && is_installed_by_old_android(module);
    fit->is_reading_unsure = ((era == ERA_MAP_OFFSETS || may_be_old) && has_rival) ||
                             (era == ERA_UNKNOWN && best.placement.shift && best.support <= 0);
}

void fit_build(struct fit *fit, const struct build *build, struct report *report, const struct module *module,
               const struct unstack_options *options) {
    *fit = (struct fit){.named = named_symbols_find(build->symbols, module, &report->arena)};
    fit->placement = (struct placement){.build = build, .named = &fit->named, .arena = &report->arena};
    fit->placement.starts_at_fault = report->has_own_unwinder || slice_starts(report->cause_type, "SIG");
    fit->loads = find_load_addresses(fit->placement, module, options);
    fit->placement.has_bias = fit->loads.count == 1;
    fit->placement.bias = fit->loads.biases[0];
    choose_reading(fit, report, module);
}

void fit_release(struct fit *fit) {
    table_free(&fit->named.lists);
}

/* A build ID can be fixed by hand or outlive a patch. Exports alone may lack the alias that the device printed. */
bool fit_is_refuted(const struct fit *fit, bool has_id) {
    if (has_id)
        return fit->evidence.differing && binary_detail(fit->placement.build->symbols) != DETAIL_EXPORTS;
    return fit->evidence.differing || fit->loads.source == LOAD_IMPOSSIBLE;
}

/* Some load address puts one frame inside almost any function, so that alone shows nothing. */
bool fit_is_confirmed(const struct fit *fit, const struct module *module) {
    bool has_two_names = fit->named.lists.count > 1, has_offset = false;
    for (size_t i = 0; i < module->frames.count; i++)
        has_offset |= module->frames.items[i]->printed.has_symbol_offset;
    bool is_pinned = fit->loads.source == LOAD_INFERRED && (has_offset || has_two_names);
    return (fit->evidence.agreeing || is_pinned) && !fit->evidence.outside && calls_verdict(&fit->evidence, 3) >= 0;
}
