/* The one mapping that -s names for a trace or for an app, and the evidence for and against it. */
#ifndef SYMBOLS_SEARCH_MAPPING_CHOICE_H
#define SYMBOLS_SEARCH_MAPPING_CHOICE_H

#include "formats/r8/r8.h"
#include "platform/sink.h"
#include "symbols/search/document_search.h"

enum { MAX_GIVEN_NAME_LENGTH = 2 }; /* of a method that R8 or ProGuard renamed */

/* Set only the sink, add the paths, choose, and free it after a failure too. */
struct mapping_choice {
    const struct sink *sink;
    struct unstack_symbols *symbols;
    struct arena arena;
    struct documents documents;

    const struct document *chosen;
    bool is_verified;     /* by the map ID */
    size_t fits, misfits; /* shipped methods that it lists, and that it should list and does not */
};

bool mapping_choice_add(struct mapping_choice *choice, const char *path, struct unstack_error *error);

/* `map_id` is the build's, or empty. Remarks on the mappings that were passed over. */
bool mapping_choose(struct mapping_choice *choice, struct slice map_id, struct unstack_error *error);

/* Counts a shipped method, "x.Y.m", as evidence. False only when memory runs out. */
bool mapping_choice_weigh(struct mapping_choice *choice, struct slice method, struct unstack_error *error);

/* Fails if the methods that were weighed show the mapping to be another build's. */
bool mapping_choice_check_fit(const struct mapping_choice *choice, struct unstack_error *error);

void mapping_choice_free(struct mapping_choice *choice);

#endif
