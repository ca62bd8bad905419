#ifndef MODEL_OWNER_RULES_H
#define MODEL_OWNER_RULES_H

#include "model/owner.h"

struct owner_rule {
    enum name_kind kind;
    enum owner owner;
    enum code_scope scope;
    const char *patterns; /* separated by ", "; each has two bytes or more, and may start or end with a wild `*` */
};

/* Ends with a row without patterns. The leftmost match in a name decides, and of those the longest. */
extern const struct owner_rule owner_rules[];

#endif
