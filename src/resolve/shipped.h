/* Java and DEX frames as the shipped code has them, which is what a mapping is asked about. */
#ifndef RESOLVE_SHIPPED_H
#define RESOLVE_SHIPPED_H

#include "formats/r8/r8.h"
#include "resolve/outcome.h"

struct shipped_place {
    struct r8_query query;
    bool is_line_a_pc; /* or may be: the DEX file has no line here, so only a mapping can give one */
};

struct shipped_frame {
    struct frame *frame;
    const struct stack *stack;
    size_t position;                       /* in that stack */
    ARRAY_OF(struct shipped_place) places; /* several where overloads fit; none if the frame is settled already */
    struct slice map_id;                   /* of the mapping that it needs, if that is known */
    struct slice why_no_line;              /* for a DEX frame that has none */
    bool is_from_app;                      /* a DEX file gave the places */
    struct provenance provenance;          /* of that file */
    bool is_foreign;                       /* of the platform or another app, so that no mapping of ours applies */
};

typedef ARRAY_OF(struct shipped_frame) shipped_list;

/* The report's Java and DEX frames in order, the former with their places. */
shipped_list collect_shipped_frames(const struct resolver *resolver);

/* Fills in the places of the DEX frames, from the apps at hand. In dex.c. */
void place_dex_frames(const struct resolver *resolver, shipped_list *frames, const struct documents *apps);

/* The `pg-map-id` in an app's DEX files, in the report's arena, or nothing. */
struct slice map_id_of_app(struct report *report, const struct document *app);

/* What names alone suggest. In java_names.c. */
bool is_boot_class(struct slice name);
bool is_short_name(struct slice name);
bool shows_obfuscation(const shipped_list *frames);

/* Restores the exceptions and locks beside the frames, wherever all the mappings agree; false if none changed. */
bool restore_mentions(struct report *report, struct document *const *mappings, size_t count);

#endif
