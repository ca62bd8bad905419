#include "formats/namecache/name_cache.h"

#include "base/json_in.h"
#include "base/scan.h"

bool name_cache_starts(struct slice head) {
    static const char *const members[] = {"\"IdentifierCache\"",   "\"MemberMethodCache\"", "\"PropertyCache\"",
                                          "\"compileSdkVersion\"", "\"FileNameCache\"",     NULL};
    return slice_starts(slice_trim(head), "{") && slice_any(head, slice_contains, members);
}

static void *parse_member(struct slice json, struct unstack_error *error) {
    return json_parse(json, error);
}

static void free_member(void *json) {
    cJSON_Delete(json);
}

static bool get(const struct json_index *cache, struct slice key, const cJSON **member, struct unstack_error *error) {
    const void *parsed = NULL;
    bool done = json_index_get(cache, key, &parsed, error);
    *member = parsed;
    return done;
}

static bool get_entry_package(const struct json_index *cache, struct slice *package, struct unstack_error *error) {
    const cJSON *member;
    bool done = get(cache, slice_of("entryPackageInfo"), &member, error);
    *package = slice_of(cJSON_GetStringValue(member));
    return done;
}

bool name_cache_open(struct json_index *cache, struct slice json, struct unstack_error *error) {
    static const struct json_member_type trees = {parse_member, free_member};
    struct slice package;
    return json_index_open(cache, json, &trees, error) && get_entry_package(cache, &package, error);
}

/* The distinct originals among entries that have no range. */
struct candidates {
    struct slice name;
    bool has_several;
};

struct search {
    struct name_query query;
    struct restored_name *restored;
    uint64_t named_span, any_span; /* of the innermost ranges so far */
    bool is_ranged_elsewhere;
    struct candidates unranged;
};

static void add_candidate(struct candidates *candidates, struct slice name) {
    candidates->has_several |= candidates->name.size && !slice_equal(candidates->name, name);
    candidates->name = name;
}

/* Cuts ":first:last" off a key. Bytecode obfuscation writes ":0:0" for no range. */
static bool take_range(struct slice *key, uint64_t *first, uint64_t *last) {
    struct slice end = slice_after_last(*key, ":"), start = slice_after_last(slice_before_last(*key, ":"), ":");
    if (!scan_decimal(&start, first) || !scan_decimal(&end, last) || start.size || end.size)
        return false;
    *key = slice_before_last(slice_before_last(*key, ":"), ":");
    return *last > 0;
}

static void consider(struct search *search, struct slice key, struct slice obfuscated) {
    uint64_t first = 0, last = 0;
    bool has_range = take_range(&key, &first, &last), is_named = slice_equal(obfuscated, search->query.name);
    struct slice original = slice_contains(key, "#") ? slice_after_last(key, "#") : key;
    if (slice_is(original, "__function"))
        return;
    if (!has_range && is_named)
        add_candidate(&search->unranged, original);
    if (!has_range || search->query.line < first || search->query.line > last) {
        search->is_ranged_elsewhere |= has_range && is_named;
        return;
    }
    if (last - first < search->any_span) {
        search->any_span = last - first;
        search->restored->within = original;
    }
    if (is_named && last - first < search->named_span) {
        search->named_span = last - first;
        search->restored->name = original;
    }
}

static void consider_all(struct search *search, const cJSON *names) {
    const cJSON *entry;
    cJSON_ArrayForEach(entry, names) {
        if (entry->string && cJSON_IsString(entry))
            consider(search, slice_of(entry->string), slice_of(entry->valuestring));
    }
}

static bool is_same_file(struct slice listed, struct slice path) {
    listed = slice_before_last(listed, ".");
    path = slice_before_last(path, ".");
    return slice_equal(listed, path) ||
           (slice_has_suffix(listed, path) && listed.data[listed.size - path.size - 1] == '/');
}

/* Older builds have one table of all files, in which a path may end in .ts where the source's ends in .ets. */
static const cJSON *old_names_of(const cJSON *files, struct slice path) {
    const cJSON *names;
    cJSON_ArrayForEach(names, files) {
        if (names->string && cJSON_IsObject(names) && is_same_file(slice_of(names->string), path))
            return names;
    }
    return NULL;
}

static void decide(const struct search *search, const cJSON *properties) {
    struct restored_name *restored = search->restored;
    struct candidates fallback = search->unranged;
    const cJSON *entry;
    /* An arrow function in a class's field is named only here, and a variable in the file may have the same name. */
    cJSON_ArrayForEach(entry, properties) {
        if (slice_equal(slice_of(cJSON_GetStringValue(entry)), search->query.name))
            add_candidate(&fallback, slice_of(entry->string));
    }
    if (fallback.has_several || (search->is_ranged_elsewhere && search->unranged.name.size)) {
        restored->basis = NAME_UNDECIDED;
    } else if (search->is_ranged_elsewhere) {
        restored->basis = NAME_ELSEWHERE;
        restored->name = fallback.name;
    } else {
        restored->basis = fallback.name.size ? NAME_BY_ELIMINATION : NAME_KEPT;
        restored->name = fallback.name;
    }
}

bool name_cache_restore(const struct json_index *cache, struct name_query query, struct restored_name *restored,
                        struct unstack_error *error) {
    struct search search = {.query = query, .restored = restored, .named_span = UINT64_MAX, .any_span = UINT64_MAX};
    const cJSON *file, *old_files = NULL, *properties;
    *restored = (struct restored_name){0};
    if (!get(cache, query.file, &file, error) || (!file && !get(cache, slice_of("IdentifierCache"), &old_files, error)))
        return false;
    const cJSON *old_names = old_names_of(old_files, query.file);
    if (!file && !old_names)
        return true;
    consider_all(&search, old_names);
    consider_all(&search, json_member(file, "IdentifierCache"));
    consider_all(&search, json_member(file, "MemberMethodCache"));
    restored->basis = NAME_BY_RANGE;
    if (restored->name.size)
        return true;
    if (!get(cache, slice_of("PropertyCache"), &properties, error))
        return false;
    decide(&search, properties);
    return true;
}

struct slice name_cache_entry_package(const struct json_index *cache) {
    struct slice package;
    struct unstack_error told_when_opened;
    get_entry_package(cache, &package, &told_when_opened);
    return package;
}

/* Most caches rename no file, and each frame of a stale log asks. */
static bool may_rename_file(struct json_indexed *member) {
    if (atomic_load(&member->is_ruled_out))
        return false;
    if (slice_contains(member->json, "ObfSourceFile"))
        return true;
    atomic_store(&member->is_ruled_out, true);
    return false;
}

struct slice name_cache_original_key(const struct json_index *cache, struct slice obfuscated_key, struct arena *asker) {
    struct unstack_error unread = {0};
    for (size_t i = 0; i < cache->members.count && obfuscated_key.size; i++) {
        struct json_indexed *member = cache->members.items[i];
        const cJSON *file;
        if (may_rename_file(member) && get(cache, member->key, &file, &unread) &&
            slice_equal(json_text_of(file, "ObfSourceFile"), obfuscated_key))
            return json_text_of(file, "OriSourceFile");
        asker->failed |= unread.code == UNSTACK_NO_MEMORY;
    }
    return NO_SLICE;
}
