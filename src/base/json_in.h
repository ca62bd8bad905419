/* Reading members of parsed JSON. A member that is absent or of another type reads as empty. */
#ifndef BASE_JSON_IN_H
#define BASE_JSON_IN_H

#include "base/arena.h"
#include "base/error.h"

#include <cJSON.h>

/* For the caller to cJSON_Delete(), or NULL. What follows the first value is ignored. */
cJSON *json_parse(struct slice text, struct unstack_error *error);

/* Fails with what is wrong at that position of the text. */
bool json_fail_at(struct slice text, size_t at, struct unstack_error *error);

/* What stands between a string's quotes, without its escapes; as it is if it is malformed. */
struct slice json_unescape(struct arena *arena, struct slice text);

static inline const cJSON *json_member(const cJSON *object, const char *name) {
    return cJSON_GetObjectItemCaseSensitive(object, name);
}

static inline struct slice json_text_of(const cJSON *object, const char *name) {
    return slice_of(cJSON_GetStringValue(json_member(object, name)));
}

static inline uint64_t json_count_of(const cJSON *object, const char *name) {
    const cJSON *member = json_member(object, name);
    bool is_count = cJSON_IsNumber(member) && member->valuedouble >= 0 && member->valuedouble < 0x1p64;
    return is_count ? (uint64_t)member->valuedouble : 0;
}

#endif
