/* Chooses among R8 or ProGuard mappings that no map ID tells apart, by how well they explain the shipped names. */
#ifndef SYMBOLS_SEARCH_MAPPING_CHOICE_H
#define SYMBOLS_SEARCH_MAPPING_CHOICE_H

#include "formats/r8/r8.h"
#include "platform/sink.h"
#include "symbols/search/document_search.h"

/* Counts of frames, or of methods, for one mapping. */
struct mapping_score {
    size_t explained;
    size_t misfits;         /* that this build's mapping would have explained */
    size_t unknown_classes; /* whose class the mapping lacks */
    bool renames;           /* the class of at least one */
};

/* Fills the empty `best` with those of `mappings` that tie for the fewest faults, and returns the first's score. */
struct mapping_score mappings_keep_best(const struct documents *mappings, const struct mapping_score *scores,
                                        struct arena *arena, document_list *best);

/*
 * For a trace or an app, which has methods but no frames, and needs exactly one mapping.
 * Set only `sink`. Then call _find(), _weigh() for each method, _settle(), and _free() after a failure too.
 */
struct mapping_choice {
    const struct sink *sink;
    struct unstack_symbols *symbols;
    struct arena arena;
    struct documents mappings;
    struct mapping_score *scores;
    size_t weighed;   /* methods that counted for or against some mapping */
    bool is_verified; /* by the map ID, so that nothing needs weighing */
    const struct document *chosen;
};

/* `paths` are C strings too. `map_id` is the build's, or empty. Fails if there is no mapping, or none with that ID. */
bool mapping_choice_find(struct mapping_choice *choice, const slice_list *paths, struct slice map_id,
                         struct unstack_error *error);

/* Whether any of the mappings lists this shipped class. */
bool mapping_choice_has_class(const struct mapping_choice *choice, struct slice name);

/* Counts a shipped method, "x.Y.m", as evidence. False only when memory runs out. */
bool mapping_choice_weigh(struct mapping_choice *choice, struct slice method, struct unstack_error *error);

/* Sets `chosen`. Fails if several mappings tie, or if even the best is another build's. */
bool mapping_choice_settle(struct mapping_choice *choice, struct unstack_error *error);

void mapping_choice_free(struct mapping_choice *choice);

#endif
