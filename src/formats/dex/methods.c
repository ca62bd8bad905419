#include "formats/dex/methods.h"

#include "formats/dex/bounds.h"
#include "formats/dex/mutf8.h"
#include "formats/dex/names.h"

#include <inttypes.h>

struct dex_method_search {
    struct dex_methods *found;
    struct slice descriptor, name; /* as a DEX file spells them */
    struct dex_entry *entry;
    struct dex *dex;
    struct buffer scratch;
};

static bool copy_text(struct dex_method_search *search, dex_text_writer *write, uint32_t index, struct slice *text,
                      struct unstack_error *error) {
    search->scratch.size = 0;
    if (!write(search->dex, index, &search->scratch, error))
        return false;
    *text = arena_copy(search->found->arena, buffer_slice(&search->scratch));
    search->found->bytes += text->size;
    return !(search->scratch.failed || search->found->arena->failed) || fail_no_memory(error);
}

static bool add_method(struct dex_method_search *search, const struct dex_class *owner, struct dex_member member,
                       struct unstack_error *error) {
    struct dex_methods *found = search->found;
    struct dex_method method = {.entry = search->entry, .dex = search->dex, .member = member};
    struct dex_reference reference;
    found->bytes += sizeof method;
    if (found->bytes > MAX_DEX_ANSWER_BYTES)
        return fail(error, UNSTACK_LIMIT,
                    "the methods of one name or place come to more than the limit of %" PRIu64 " MiB",
                    MAX_DEX_ANSWER_BYTES >> 20);
    return dex_reference(search->dex, DEX_METHODS, member.index, &reference, error) &&
           dex_code(search->dex, member.code_offset, &method.code, error) &&
           copy_text(search, dex_add_class_name, owner->type, &method.class_name, error) &&
           copy_text(search, dex_add_name, reference.name, &method.name, error) &&
           copy_text(search, dex_add_proto, reference.shape, &method.descriptor, error) &&
           copy_text(search, dex_add_name, owner->source_file, &method.source_file, error) &&
           (ARENA_PUSH(found->arena, &found->list, method) || fail_no_memory(error));
}

static bool add_overloads(struct dex_method_search *search, const struct dex_class *owner, uint32_t name,
                          struct unstack_error *error) {
    struct dex_members members = dex_members_of(search->dex, owner);
    while (dex_next_method(&members)) {
        struct dex_reference reference;
        if (!dex_reference(search->dex, DEX_METHODS, members.current.index, &reference, error))
            return false;
        bool is_wanted = reference.name == name && (members.current.code_offset || search->found->wants_bodiless);
        if (is_wanted && !add_method(search, owner, members.current, error))
            return false;
    }
    return dex_members_check(&members, error);
}

static bool search_file(struct dex_method_search *search, struct unstack_error *error) {
    uint32_t class_index, name;
    struct dex_class owner;
    if (!dex_find_class(search->dex, search->descriptor, &class_index, error))
        return false;
    return class_index == DEX_NO_INDEX || (dex_class(search->dex, class_index, &owner, error) &&
                                           dex_find_string(search->dex, search->name, &name, error) &&
                                           (name == DEX_NO_INDEX || add_overloads(search, &owner, name, error)));
}

static bool search_entry(struct dex_set *set, struct dex_method_search *search, struct unstack_error *error) {
    const struct dex_files *files = dex_set_files(set, search->entry, error);
    for (size_t i = 0; files && i < files->list.count; i++) {
        search->dex = files->list.items[i];
        if (!search_file(search, error))
            return dex_entry_blame(search->entry, error);
    }
    return files;
}

static bool search_set(struct dex_set *set, struct dex_method_search *search, struct unstack_error *error) {
    bool ok = true;
    for (size_t i = 0; i < set->entries.count; i++) {
        struct unstack_error latest;
        search->entry = &set->entries.items[i];
        if (search_entry(set, search, &latest))
            continue;
        if (ok || latest.code == UNSTACK_NO_MEMORY)
            *error = latest;
        ok = false;
    }
    return ok;
}

bool dex_methods_named(struct dex_set *set, struct slice name, struct dex_methods *found, struct unstack_error *error) {
    struct buffer keys = {0};
    dex_add_descriptor_of(slice_before_last(name, "."), &keys);
    size_t descriptor_size = keys.size;
    mutf8_from_utf8(slice_after_last(name, "."), &keys);
    struct dex_method_search search = {.found = found,
                                       .descriptor = slice_first(buffer_slice(&keys), descriptor_size),
                                       .name = slice_from(buffer_slice(&keys), descriptor_size)};
    bool ok = keys.failed ? fail_no_memory(error) : search_set(set, &search, error);
    buffer_free(&search.scratch);
    buffer_free(&keys);
    return ok;
}

static bool add_covering(struct dex_method_search *search, uint64_t offset, struct unstack_error *error) {
    const struct dex_code_range *ranges;
    size_t count;
    if (!dex_code_ranges_at(search->dex, offset, &ranges, &count, error))
        return false;
    for (size_t i = 0; i < count; i++) {
        struct dex_class owner;
        if (!dex_class(search->dex, ranges[i].class_index, &owner, error) ||
            !add_method(search, &owner, ranges[i].method, error))
            return false;
    }
    return true;
}

bool dex_methods_at(struct dex_set *set, struct dex_entry *entry, uint64_t offset, struct dex_methods *found,
                    struct unstack_error *error) {
    const struct dex_files *files = dex_set_files(set, entry, error);
    struct dex_method_search search = {.found = found, .entry = entry};
    bool ok = files;
    for (size_t i = 0; ok && i < files->list.count; i++) {
        search.dex = files->list.items[i];
        ok = add_covering(&search, offset, error) || dex_entry_blame(entry, error);
    }
    buffer_free(&search.scratch);
    return ok;
}
