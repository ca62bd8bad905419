#include "base/json_index.h"

#include "base/json_in.h"
#include "base/json_skim.h"

#include <stdatomic.h>

/* The key is copied, because the table must not change when a mapped file does. */
static struct slice keep_key(struct arena *arena, struct slice quoted) {
    if (!slice_contains(quoted, "\\"))
        return arena_copy(arena, slice_from(slice_first(quoted, quoted.size - 1), 1));
    cJSON *string = cJSON_ParseWithLength(quoted.data, quoted.size);
    struct slice key = arena_copy(arena, slice_of(cJSON_GetStringValue(string)));
    cJSON_Delete(string);
    return key;
}

bool json_index_open(struct json_index *index, struct slice json, const struct json_member_type *type,
                     struct unstack_error *error) {
    struct slice rest = json, key, value;
    *index = (struct json_index){.type = type};
    if (!slice_starts(slice_trim(json), "{"))
        return fail(error, UNSTACK_UNSUPPORTED, json.size ? "not a JSON object" : "the file is empty");
    while (json_skim_member(&rest, &key, &value)) {
        struct json_indexed *member = ARENA_NEW(&index->arena, struct json_indexed, 1);
        if (!member || !ARENA_PUSH(&index->arena, &index->members, member))
            return fail_no_memory(error);
        member->key = keep_key(&index->arena, key);
        member->json = value;
        if (index->arena.failed || !table_put(&index->by_key, member->key, member))
            return fail_no_memory(error);
    }
    struct slice end = slice_trim(index->members.count ? rest : slice_after(rest, "{"));
    return slice_is(end, "}") ||
           fail(error, UNSTACK_DAMAGED, "the JSON is cut short or malformed after byte %zu", json.size - rest.size);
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
