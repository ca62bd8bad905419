/* Reading members of parsed JSON. A member that is absent or of another type reads as empty. */
#ifndef BASE_JSON_IN_H
#define BASE_JSON_IN_H

#include "base/slice.h"

#include <cJSON.h>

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
