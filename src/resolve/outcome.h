/* What every kind of frame does with its answers: several that differ make it ambiguous, and a doubt approximate. */
#ifndef RESOLVE_OUTCOME_H
#define RESOLVE_OUTCOME_H

#include "resolve/resolve.h"
#include "symbols/search/document_search.h"

#define STORE_ADVICE "keep the build that crashed with `unstack store add`, or pass it with -s"

struct outcome {
    enum frame_status status;
    struct slice reason;
    struct source_chain chain;
};

/* A chain of one frame, whose text is copied into the report. */
struct source_chain chain_of(const struct resolver *resolver, struct source_frame source);

/* Adds one file's answer. */
void frame_add_outcome(struct report *report, struct frame *frame, struct outcome outcome);

void frame_make_ambiguous(struct frame *frame, struct slice reason);

/* Makes a resolved frame approximate. `doubt` may be empty. */
void frame_add_doubt(struct report *report, struct frame *frame, struct slice doubt);

/* After the last answer. `ambiguity` is the reason if they differ. `doubt` may be empty. */
void frame_settle(struct report *report, struct frame *frame, struct slice ambiguity, struct slice doubt);

/* After that: verifies the frame if its file is confirmed, and doubts it if something speaks against the file. */
void frame_weigh(struct report *report, struct frame *frame, struct provenance provenance);

/* The log's own words are the answer: the script is the platform's, or the device has translated it. */
void frame_take_as_printed(const struct resolver *resolver, struct frame *frame);

/* Puts a managed frame in the report's module of this name and file, which may be empty. NULL if memory ran out. */
struct module *frame_join_module(struct report *report, struct frame *frame, struct slice name, struct slice path);

/* The same, for a file that answers for the frame. */
struct module *frame_join_document(struct report *report, struct frame *frame, const struct document *document);

/* Leaves a frame raw for want of a file: `documents` met a damaged or a wrong one, or `wanted` was found nowhere. */
void frame_lacks_file(const struct resolver *resolver, struct frame *frame, const struct documents *documents,
                      struct slice name, struct slice wanted, const char *advice);

/* The outcome of a look-up that met damage, of which the user is also told. */
struct outcome outcome_of_damage(struct report *report, const struct document *document, struct unstack_error *error);

struct ranked_document {
    struct document *document;
    size_t rank;
};
typedef ARRAY_OF(struct ranked_document) ranked_list;

/* Those of the highest rank. A rank comes from names and paths, which cannot tell one release from another. */
document_list best_ranked(struct report *report, const ranked_list *ranked);

/* Adds a sentence to the module's note, once. */
void module_add_note(struct report *report, struct module *module, struct slice note);

/* Tells of a file that was set aside, under the modules that the found ones answer for. */
void note_set_aside(struct report *report, const struct documents *documents);

/* " in PLACE, PLACE", the places that were searched, or that there are none. */
struct slice places_searched(const struct resolver *resolver);

/* "LEAD: PATH, PATH" */
struct slice list_documents(struct report *report, const char *lead, struct document *const *documents, size_t count);

#endif
