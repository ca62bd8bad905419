#include "base/json_in.h"

#include "base/json_skim.h"
#include "base/pasted.h"

#include <errno.h>

/* False if the text has something at that position that editors, chats or web pages put into JSON. */
static bool check_not_edited(struct slice text, size_t at, struct unstack_error *error) {
    struct slice rest = slice_from(text, at);
    if (slice_starts(rest, "//") || slice_starts(rest, "/*"))
        return fail(error, UNSTACK_DAMAGED, "JSON allows no comment");
    if ((slice_starts(rest, "}") || slice_starts(rest, "]")) && slice_ends(slice_trim(slice_first(text, at)), ","))
        return fail(error, UNSTACK_DAMAGED, "JSON allows no comma after the last item");
    return check_start_not_pasted(rest, error);
}

bool json_fail_at(struct slice text, size_t at, struct unstack_error *error) {
    if (slice_trim(text).size == 0)
        return fail(error, UNSTACK_DAMAGED, "the file is empty");
    if (json_skim_depth(slice_first(text, at + 1)) > CJSON_NESTING_LIMIT)
        return fail(error, UNSTACK_LIMIT, "the JSON is nested more than %d deep", CJSON_NESTING_LIMIT);
    /* Where it wants a key, cJSON has stepped past the first bad byte. */
    for (size_t place = at - (at > 0); place <= at; place++)
        if (!check_not_edited(text, place, error))
            return fail_within(error, "at byte %zu", place);
    return fail(error, UNSTACK_DAMAGED, "the JSON is cut short or malformed at byte %zu", at);
}

cJSON *json_parse(struct slice text, struct unstack_error *error) {
    /* cJSON before 1.7.18 reads past the end of an object that is cut right after a comma. */
    while (slice_ends(text, ","))
        text.size--;
    const char *end = text.data;
    errno = 0; /* nothing else tells a lack of memory from bad text */
    cJSON *value = cJSON_ParseWithLengthOpts(text.data, text.size, &end, false);
    if (!value && errno == ENOMEM)
        fail_no_memory(error);
    else if (!value)
        json_fail_at(text, text.size ? (size_t)(end - text.data) : 0, error);
    return value;
}

struct slice json_unescape(struct arena *arena, struct slice text) {
    if (!slice_contains(text, "\\") || slice_find_byte(text, '\0') != NOT_FOUND)
        return arena_copy(arena, text);
    struct unstack_error error;
    cJSON *string = json_parse(arena_printf(arena, "\"%.*s\"", SLICE_ARG(text)), &error);
    struct slice plain = arena_copy(arena, string ? slice_of(string->valuestring) : text);
    arena->failed |= !string && error.code == UNSTACK_NO_MEMORY;
    cJSON_Delete(string);
    return plain;
}
