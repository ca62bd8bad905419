#include "formats/json/index.h"

#include "base/bounds.h"
#include "formats/json/reader.h"

/* Says why the text is not one whole object. */
static bool fail_at_fault(struct slice json, struct unstack_error *error) {
    struct slice value;
    if (!json_parse(json, &value, error))
        return false;
    if (!json_is_object(value))
        return fail(error, UNSTACK_DAMAGED, "the JSON is not an object");
    return fail(error, UNSTACK_DAMAGED, "the JSON is malformed: more follows its end at byte %zu",
                (size_t)(value.data - json.data) + value.size);
}

bool json_index_open(struct json_index *index, struct slice json, const struct json_member_type *type,
                     struct unstack_error *error) {
    struct slice rest = json, key, value;
    *index = (struct json_index){.type = type};
    if (!json_is_object(slice_trim(json)))
        return fail_at_fault(json, error);
    while (json_next_member(&rest, &key, &value)) {
        if (index->members.count == MAX_MAP_FILES)
            return fail(error, UNSTACK_LIMIT, "it lists more than %d files", MAX_MAP_FILES);
        struct json_indexed *member = ARENA_NEW(&index->arena, struct json_indexed, 1);
        if (!member || !ARENA_PUSH(&index->arena, &index->members, member))
            return fail_no_memory(error);
        /* A copy, because the table must not change when a mapped file does. */
        member->key = json_text(&index->arena, key);
        member->json = value;
        if (index->arena.failed || !table_put(&index->by_key, member->key, member))
            return fail_no_memory(error);
    }
    struct slice end = slice_trim(index->members.count ? rest : slice_after(rest, "{"));
    return slice_is(end, "}") || fail_at_fault(json, error);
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
