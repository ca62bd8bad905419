/* Reading members of parsed JSON. A member that is absent or of another type reads as empty. */
#ifndef BASE_JSON_IN_H
#define BASE_JSON_IN_H

#include "base/error.h"
#include "base/slice.h"

#include <cJSON.h>

/* For the caller to cJSON_Delete(), or NULL. */
static inline cJSON *json_parse(struct slice text, struct unstack_error *error) {
    const char *end = text.data;
    cJSON *value = cJSON_ParseWithLengthOpts(text.data, text.size, &end, false);
    if (!value && text.size == 0)
        error_set(error, UNSTACK_DAMAGED, "the file is empty");
    else if (!value)
        error_set(error, UNSTACK_DAMAGED, "the JSON is cut short or malformed at byte %td", end - text.data);
    return value;
}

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
