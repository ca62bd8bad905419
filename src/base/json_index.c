#include "base/json_index.h"

#include "base/json_in.h"
#include "base/json_skim.h"
#include "base/scan.h"

/* Where the member that starts `rest` stops making sense. */
static size_t fault_position(struct slice json, struct slice rest) {
    struct slice key;
    rest = slice_trim(rest);
    if (scan_text(&rest, ",") || scan_text(&rest, "{")) {
        if (json_skim_value(&rest, &key))
            scan_text(&rest, ":");
        rest = slice_trim(rest);
    }
    return (size_t)(rest.data - json.data);
}

bool json_index_open(struct json_index *index, struct slice json, const struct json_member_type *type,
                     struct unstack_error *error) {
    struct slice rest = json, key, value;
    *index = (struct json_index){.type = type};
    if (!slice_starts(slice_trim(json), "{"))
        return json_fail_at(json, json.size ? (size_t)(slice_trim(json).data - json.data) : 0, error);
    while (json_skim_member(&rest, &key, &value)) {
        struct json_indexed *member = ARENA_NEW(&index->arena, struct json_indexed, 1);
        if (!member || !ARENA_PUSH(&index->arena, &index->members, member))
            return fail_no_memory(error);
        /* A copy, because the table must not change when a mapped file does. */
        member->key = json_unescape(&index->arena, slice_from(slice_first(key, key.size - 1), 1));
        member->json = value;
        if (index->arena.failed || !table_put(&index->by_key, member->key, member))
            return fail_no_memory(error);
    }
    struct slice end = slice_trim(index->members.count ? rest : slice_after(rest, "{"));
    if (slice_is(end, "}"))
        return true;
    return json_fail_at(json, fault_position(json, slice_starts(end, "}") ? slice_from(end, 1) : rest), error);
}

void json_index_close(struct json_index *index) {
    for (size_t i = 0; i < index->members.count; i++)
        index->type->free(index->members.items[i]->parsed);
    table_free(&index->by_key);
    arena_free(&index->arena);
}

bool json_index_get(const struct json_index *index, struct slice key, const void **parsed,
                    struct unstack_error *error) {
    struct json_indexed *member = table_get(&index->by_key, key);
    void *published = member ? atomic_load(&member->parsed) : NULL;
    if (member && !published) {
        void *mine = index->type->parse(member->json, error);
        if (!mine)
            return fail_within(error, "%s", member->key.data);
        if (atomic_compare_exchange_strong(&member->parsed, &published, mine))
            published = mine;
        else
            index->type->free(mine);
    }
    *parsed = published;
    return true;
}
