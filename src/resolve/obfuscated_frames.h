/* Java and DEX frames with the names and lines of the compiled app, which a mapping translates to the source's. */
#ifndef RESOLVE_OBFUSCATED_FRAMES_H
#define RESOLVE_OBFUSCATED_FRAMES_H

#include "formats/r8/r8.h"
#include "resolve/outcome.h"

struct obfuscated_position {
    struct r8_query query;
    bool is_line_a_pc; /* the DEX file has no line here, so the number may be a dex pc, for a mapping to translate
                        */
};

struct obfuscated_frame {
    struct frame *frame;
    const struct stack *stack;
    size_t position;                             /* in that stack */
    ARRAY_OF(struct obfuscated_position) places; /* several where overloads fit; none if the frame is settled already */
    struct slice map_id;                         /* of the frame's mapping, if known */
    struct slice why_no_line;                    /* for a DEX frame without a line */
    bool is_from_app;                            /* a DEX file gave the places */
    struct provenance provenance;                /* of that file */
    bool is_foreign; /* of the platform or another app, so that no mapping of ours applies */
};

typedef ARRAY_OF(struct obfuscated_frame) obfuscated_list;

/* The report's Java and DEX frames in order, the former with their places. */
obfuscated_list collect_obfuscated_frames(const struct resolver *resolver);

/* Fills in the places of the DEX frames, from the apps at hand. In dex.c. */
void place_dex_frames(const struct resolver *resolver, obfuscated_list *frames, const struct documents *apps);

/* The `pg-map-id` in an app's DEX files, in the report's arena, or nothing. */
struct slice map_id_of_app(struct report *report, const struct document *app);

/* What names alone suggest. In java_names.c. */
bool is_boot_class(struct slice name);
bool is_short_name(struct slice name);
bool shows_obfuscation(const obfuscated_list *frames);

/* Restores the exceptions and locks beside the frames, wherever all the mappings agree; false if none changed. */
bool restore_mentions(struct report *report, struct document *const *mappings, size_t count);

#endif
