/* The mapping that -s names, and members' names in both directions. */
#include "formats/dex/names.h"
#include "dex_run/run.h"

enum { ENOUGH_WEIGHED_METHODS = 2000 }; /* so that a large app starts as quickly as a small one */

static bool weigh_method(void *context, const struct dex_visit *visit) {
    struct run *run = context;
    return mapping_choice_weigh(&run->choice, visit->name, &run->inspector->error);
}

static bool weigh_class(void *context, const struct dex_visit *visit) {
    struct run *run = context;
    return run->choice.weighed >= ENOUGH_WEIGHED_METHODS ||
           !mapping_choice_has_class(&run->choice, visit->class_name) ||
           dex_each_method(run->inspector, visit, weigh_method, run);
}

bool run_open_mapping(struct run *run) {
    struct unstack_error *error = &run->inspector->error;
    struct slice map_id = NO_SLICE;
    if (run->request->symbols.count == 0)
        return true;
    if (!dex_set_map_id(&run->inspector->set, &map_id, error) ||
        !mapping_choice_find(&run->choice, &run->request->symbols, map_id, error) ||
        !(map_id.size || dex_each_class(run->inspector, weigh_class, run)) ||
        !mapping_choice_settle(&run->choice, error))
        return false;
    run->mapping = run->choice.chosen->mapping;
    if (!map_id.size)
        sink_remark(run->inspector->sink, "names come from %s (unverified: the app has no map ID)",
                    run->choice.chosen->path.data);
    return true;
}

/* A member that the mapping leaves out has kept its name. `*kept` then holds the answer. */
static bool originals_of(struct run *run, struct run_member shipped, struct arena *arena, struct r8_frame *kept,
                         struct r8_chain *originals) {
    struct r8_member_query query = {shipped.class_name, shipped.name,
                                    shipped.descriptor.size && !slice_starts(shipped.descriptor, "("),
                                    shipped.descriptor};
    struct slice class_name = r8_class(run->mapping, shipped.class_name);
    *originals = (struct r8_chain){0};
    bool is_ok = !class_name.size || r8_members(run->mapping, &query, arena, originals, &run->inspector->error);
    *kept = (struct r8_frame){.class_name = class_name.size ? class_name : shipped.class_name, .name = shipped.name};
    run->arena.failed |= !is_ok && run->inspector->error.code == UNSTACK_NO_MEMORY;
    if (!is_ok || originals->count == 0)
        *originals = (struct r8_chain){kept, 1};
    return is_ok;
}

static struct slice restored_descriptor(struct run *run, struct slice shipped) {
    struct buffer text = {0};
    r8_restore_descriptor(run->mapping, shipped, &text);
    return arena_take(&run->arena, &text);
}

struct slice run_restore_class(const struct run *run, struct slice shipped) {
    struct slice original = run->mapping ? r8_class(run->mapping, shipped) : NO_SLICE;
    return original.size ? original : shipped;
}

struct run_member run_restore_member(struct run *run, struct run_member shipped) {
    struct r8_frame kept;
    struct r8_chain originals;
    if (!run->mapping || !originals_of(run, shipped, &run->arena, &kept, &originals))
        return shipped;
    struct run_member member = {originals.frames[0].class_name, originals.frames[0].name,
                                restored_descriptor(run, shipped.descriptor), shipped.flags};
    for (size_t i = 1; i < originals.count; i++)
        member.name = arena_printf(&run->arena, "%.*s|%.*s.%.*s", SLICE_ARG(member.name),
                                   SLICE_ARG(originals.frames[i].class_name), SLICE_ARG(originals.frames[i].name));
    return member;
}

bool run_matches_descriptor(struct run *run, struct slice shipped, struct slice wanted) {
    return slice_has_prefix(shipped, wanted) ||
           (run->mapping && slice_has_prefix(restored_descriptor(run, shipped), wanted));
}

struct member_search {
    struct run *run;
    struct slice class_name, name;
    bool wants_fields, looks_elsewhere;
    run_members *found;
    struct buffer text;
};

static bool consider(struct member_search *search, struct run_member member) {
    struct run *run = search->run;
    struct arena answers = {0};
    struct r8_frame kept;
    struct r8_chain originals;
    bool is_ok = originals_of(run, member, &answers, &kept, &originals), is_meant = false;
    for (size_t i = 0; i < originals.count; i++)
        is_meant |= slice_equal(originals.frames[i].class_name, search->class_name) &&
                    slice_equal(originals.frames[i].name, search->name);
    arena_free(&answers);
    if (!is_ok || !is_meant)
        return is_ok;
    member.class_name = arena_copy(&run->arena, member.class_name);
    member.name = arena_copy(&run->arena, member.name);
    member.descriptor = arena_copy(&run->arena, member.descriptor);
    return ARENA_PUSH(&run->arena, search->found, member) || fail_no_memory(&run->inspector->error);
}

static bool visit_member(struct member_search *search, const struct dex_visit *visit, struct dex_member member) {
    struct dex_inspector *inspector = search->run->inspector;
    bool is_field = member.kind <= DEX_INSTANCE_FIELD;
    struct dex_reference reference;
    search->text.size = 0;
    if (!dex_reference(visit->dex, is_field ? DEX_FIELDS : DEX_METHODS, member.index, &reference, &inspector->error) ||
        !dex_add_name(visit->dex, reference.name, &search->text, &inspector->error))
        return false;
    size_t name_size = search->text.size;
    if (!(is_field ? dex_add_type : dex_add_proto)(visit->dex, reference.shape, &search->text, &inspector->error) ||
        !dex_inspector_spend(inspector, search->text.size + 1))
        return false;
    struct slice text = buffer_slice(&search->text);
    return (is_field && !search->wants_fields) ||
           consider(search, (struct run_member){visit->class_name, slice_first(text, name_size),
                                                slice_from(text, name_size), member.access_flags});
}

static bool visit_class(void *context, const struct dex_visit *visit) {
    struct member_search *search = context;
    if (slice_equal(r8_class(search->run->mapping, visit->class_name), search->class_name) == search->looks_elsewhere)
        return true;
    struct dex_members members = dex_members_of(visit->dex, &visit->definition);
    while (dex_next_member(&members))
        if (!visit_member(search, visit, members.current))
            return false;
    return dex_members_check(&members, &search->run->inspector->error);
}

/* R8 moves members between classes, so all of them are searched if its own class lacks one. */
bool run_find_original(struct run *run, struct slice name, bool wants_fields, run_members *found) {
    static const char *const platform[] = {"java.", "android.os.", "android.content.", "android.util.", NULL};
    struct member_search search = {
        run, slice_before_last(name, "."), slice_after_last(name, "."), wants_fields, false, found, {0}};
    bool is_ok = dex_each_class(run->inspector, visit_class, &search);
    search.looks_elsewhere = true;
    if (is_ok && found->count == 0 && !slice_any(name, slice_starts, platform))
        is_ok = dex_each_class(run->inspector, visit_class, &search);
    run->arena.failed |= search.text.failed;
    buffer_free(&search.text);
    return is_ok;
}
