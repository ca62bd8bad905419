#include "symbols/search/mapping_choice.h"

bool mapping_choice_add(struct mapping_choice *choice, const char *path, struct unstack_error *error) {
    if (!choice->symbols)
        choice->symbols = unstack_symbols_new();
    return choice->symbols ? unstack_symbols_add(choice->symbols, path, error) : fail_no_memory(error);
}

static bool fail_to_choose(const struct mapping_choice *choice, struct slice id, struct unstack_error *error) {
    const struct documents *documents = &choice->documents;
    for (size_t i = 0; i < documents->found.count; i++)
        sink_remark(choice->sink, "a mapping: %s", documents->found.items[i]->path.data);
    for (size_t i = 0; i < documents->others.count; i++)
        sink_remark(choice->sink, "a mapping of another build: %.*s", SLICE_ARG(documents->others.items[i].path));
    if (documents->found.count)
        return fail(error, UNSTACK_INVALID, "nothing tells these mappings apart; pass the shipped one with -s");
    if (documents->refusal.size || documents->damage.size)
        return fail(error, UNSTACK_DAMAGED, "%.*s",
                    SLICE_ARG(documents->refusal.size ? documents->refusal : documents->damage));
    return fail(error, UNSTACK_INVALID, "-s holds no R8 or ProGuard mapping%s%.*s",
                id.size ? " with this build's ID, " : "", SLICE_ARG(id));
}

static void tell(void *choice, struct slice text) {
    sink_remark(((struct mapping_choice *)choice)->sink, "%.*s", SLICE_ARG(text));
}

bool mapping_choose(struct mapping_choice *choice, struct slice map_id, struct unstack_error *error) {
    const struct documents *documents = &choice->documents;
    struct document_query query = {.kind = DOCUMENT_MAPPING, .map_id = map_id};
    struct symbol_request request = {.arena = &choice->arena, .remark = tell, .context = choice};
    symbols_find_documents(choice->symbols, &request, query, &choice->documents);
    if (choice->arena.failed)
        return fail_no_memory(error);
    /* Mappings with one ID are copies. */
    if (documents->found.count == 0 || (documents->found.count > 1 && !map_id.size))
        return fail_to_choose(choice, map_id, error);
    choice->chosen = documents->found.items[0];
    choice->is_verified = map_id.size;
    return true;
}

/* The descriptor is left out, since older versions of R8 change parameters without recording it. */
bool mapping_choice_weigh(struct mapping_choice *choice, struct slice method, struct unstack_error *error) {
    struct r8_member_query query = {.class_name = slice_before_last(method, "."),
                                    .name = slice_after_last(method, ".")};
    if (choice->is_verified || query.name.size > MAX_GIVEN_NAME_LENGTH)
        return true;
    struct slice original = r8_class(choice->chosen->mapping, query.class_name);
    if (!original.size || slice_equal(original, query.class_name))
        return true;
    struct arena answers = {0};
    struct r8_chain members;
    struct unstack_error fault;
    bool is_read = r8_members(choice->chosen->mapping, &query, &answers, &members, &fault);
    choice->fits += is_read && members.count;
    choice->misfits += is_read && !members.count;
    arena_free(&answers);
    return is_read || fault.code != UNSTACK_NO_MEMORY || fail_no_memory(error);
}

/* A few misfits prove nothing: a method may have had a short name in the source, such as of() or id(), and kept it. */
bool mapping_choice_check_fit(const struct mapping_choice *choice, struct unstack_error *error) {
    enum { FITS_PER_TOLERATED_MISFIT = 10 };
    return choice->misfits <= 1 + choice->fits / FITS_PER_TOLERATED_MISFIT ||
           fail(error, UNSTACK_INVALID,
                "%s is of another build: it lacks %zu of %zu obfuscated methods; pass the shipped one with -s",
                choice->chosen->path.data, choice->misfits, choice->fits + choice->misfits);
}

void mapping_choice_free(struct mapping_choice *choice) {
    documents_release(&choice->documents);
    arena_free(&choice->arena);
    unstack_symbols_free(choice->symbols);
}
