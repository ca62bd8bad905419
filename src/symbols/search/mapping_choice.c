#include "symbols/search/mapping_choice.h"

/* A mapping that lacks what another has is another build's. Nothing else may break a tie. */
struct mapping_score mappings_keep_best(const struct documents *mappings, const struct mapping_score *scores,
                                        struct arena *arena, document_list *best) {
    struct mapping_score lead = {0};
    for (size_t i = 0; i < mappings->found.count; i++) {
        size_t faults = scores[i].misfits + scores[i].unknown_classes, fewest = lead.misfits + lead.unknown_classes;
        if (i > 0 && faults > fewest)
            continue;
        if (i == 0 || faults < fewest) {
            best->count = 0;
            lead = scores[i];
        }
        ARENA_PUSH(arena, best, mappings->found.items[i]);
    }
    return lead;
}

static void add_remark(void *choice, struct slice text) {
    sink_remark(((struct mapping_choice *)choice)->sink, "%.*s", SLICE_ARG(text));
}

static bool fail_for_none(const struct mapping_choice *choice, struct slice id, struct unstack_error *error) {
    const struct documents *mappings = &choice->mappings;
    for (size_t i = 0; i < mappings->others.count; i++)
        sink_remark(choice->sink, "a mapping of another build: %.*s", SLICE_ARG(mappings->others.items[i].path));
    if (mappings->refusal.size || mappings->damage.size)
        return fail(error, UNSTACK_DAMAGED, "%.*s",
                    SLICE_ARG(mappings->refusal.size ? mappings->refusal : mappings->damage));
    return fail(error, UNSTACK_INVALID, "-s holds no R8 or ProGuard mapping%s%.*s",
                id.size ? " with this build's ID, " : "", SLICE_ARG(id));
}

bool mapping_choice_find(struct mapping_choice *choice, const slice_list *paths, struct slice map_id,
                         struct unstack_error *error) {
    struct symbol_request request = {.arena = &choice->arena, .remark = add_remark, .context = choice};
    choice->is_verified = map_id.size;
    choice->symbols = unstack_symbols_new();
    if (!choice->symbols)
        return fail_no_memory(error);
    for (size_t i = 0; i < paths->count; i++)
        if (!unstack_symbols_add(choice->symbols, paths->items[i].data, error))
            return false;
    symbols_find_documents(choice->symbols, &request,
                           (struct document_query){.kind = DOCUMENT_MAPPING, .map_id = map_id}, &choice->mappings);
    choice->scores = ARENA_NEW(&choice->arena, struct mapping_score, choice->mappings.found.count);
    if (choice->arena.failed)
        return fail_no_memory(error);
    return choice->mappings.found.count || fail_for_none(choice, map_id, error);
}

bool mapping_choice_has_class(const struct mapping_choice *choice, struct slice name) {
    for (size_t i = 0; i < choice->mappings.found.count; i++)
        if (r8_class(choice->mappings.found.items[i]->mapping, name).size)
            return true;
    return false;
}

/* The descriptor is left out, since older versions of R8 change parameters without recording it. */
bool mapping_choice_weigh(struct mapping_choice *choice, struct slice method, struct unstack_error *error) {
    struct r8_member_query query = {.class_name = slice_before_last(method, "."),
                                    .name = slice_after_last(method, ".")};
    bool counts = false;
    if (choice->is_verified || query.name.size > MAX_R8_NAME_LENGTH)
        return true;
    for (size_t i = 0; i < choice->mappings.found.count; i++) {
        struct r8_mapping *mapping = choice->mappings.found.items[i]->mapping;
        struct slice original = r8_class(mapping, query.class_name);
        choice->scores[i].unknown_classes += !original.size;
        if (!original.size || slice_equal(original, query.class_name))
            continue;
        struct arena answers = {0};
        struct r8_chain members;
        struct unstack_error damage;
        bool is_read = r8_members(mapping, &query, &answers, &members, &damage);
        choice->scores[i].explained += is_read && members.count;
        choice->scores[i].misfits += is_read && !members.count;
        counts |= is_read;
        arena_free(&answers);
        if (!is_read && damage.code == UNSTACK_NO_MEMORY)
            return fail_no_memory(error);
    }
    choice->weighed += counts;
    return true;
}

bool mapping_choice_settle(struct mapping_choice *choice, struct unstack_error *error) {
    enum { FITS_PER_TOLERATED_MISFIT = 10 };
    document_list best = {0};
    const struct mapping_score score = mappings_keep_best(&choice->mappings, choice->scores, &choice->arena, &best);
    if (best.count == 0 || choice->arena.failed)
        return fail_no_memory(error);
    /* Mappings with one ID are copies. */
    if (best.count > 1 && !choice->is_verified) {
        for (size_t i = 0; i < best.count; i++)
            sink_remark(choice->sink, "a mapping: %s", best.items[i]->path.data);
        return fail(error, UNSTACK_INVALID, "nothing tells these mappings apart; pass the shipped one with -s");
    }
    choice->chosen = best.items[0];
    /* A few misfits prove nothing: a method may have had a short name in the source, such as of(), and kept it. */
    return score.misfits <= 1 + score.explained / FITS_PER_TOLERATED_MISFIT ||
           fail(error, UNSTACK_INVALID,
                "%s is of another build: it lacks %zu of %zu obfuscated methods; pass the shipped one with -s",
                choice->chosen->path.data, score.misfits, score.explained + score.misfits);
}

void mapping_choice_free(struct mapping_choice *choice) {
    documents_release(&choice->mappings);
    arena_free(&choice->arena);
    unstack_symbols_free(choice->symbols);
}
