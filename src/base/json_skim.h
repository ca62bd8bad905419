/*
 * Finding where JSON values start and end, without building or checking them. It is for splitting a stream into
 * values and for picking a few members out of a large object; cJSON then parses what was picked.
 */
#ifndef BASE_JSON_SKIM_H
#define BASE_JSON_SKIM_H

#include "base/slice.h"

/* Consumes white space and one value. False, with nothing consumed, if the text ends inside the value. */
bool json_skim_value(struct slice *text, struct slice *value);

/* Consumes the `{` or `,` before an object's next member, and that member. `key` keeps its quotes and escapes. */
bool json_skim_member(struct slice *object, struct slice *key, struct slice *value);

/* How many arrays and objects are open at the end of the text. */
size_t json_skim_depth(struct slice text);

#endif
