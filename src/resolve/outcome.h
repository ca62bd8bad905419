/* Turns a frame's answers into its status: answers that differ make it ambiguous, and a doubt makes it approximate. */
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

/* Sets the status after the last answer. `ambiguity` is the reason if the answers differ. `doubt` may be empty. */
void frame_settle(struct report *report, struct frame *frame, struct slice ambiguity, struct slice doubt);

/* After frame_settle(): verifies the frame if its file is confirmed, and adds any objection to the file as a doubt. */
void frame_apply_provenance(struct report *report, struct frame *frame, struct provenance provenance);

/* Takes the printed position as the source: the script is the platform's, or the device has translated it. */
void frame_take_as_printed(const struct resolver *resolver, struct frame *frame);

/* Puts a managed frame in the report's module of this name and file, which may be empty. NULL if memory ran out. */
struct module *frame_join_module(struct report *report, struct frame *frame, struct slice name, struct slice path);

/* The same, with the name and path of the mapping or map that resolved the frame. */
struct module *frame_join_document(struct report *report, struct frame *frame, const struct document *document);

/* Marks a frame as lacking its file: the search met a damaged or a wrong file, or did not find `wanted`. */
void frame_lacks_file(const struct resolver *resolver, struct frame *frame, const struct documents *documents,
                      struct slice name, struct slice wanted, const char *advice);

/* The outcome of a look-up in a damaged file. Also adds a remark to the report. */
struct outcome outcome_of_damage(struct report *report, const struct document *document, struct unstack_error *error);

struct ranked_document {
    struct document *document;
    size_t rank;
};
typedef ARRAY_OF(struct ranked_document) ranked_list;

/* The documents of the highest rank. A rank comes from names and paths, so it cannot tell releases apart. */
document_list best_ranked(struct report *report, const ranked_list *ranked);

/* Adds a sentence to the module's note, once. */
void module_add_note(struct report *report, struct module *module, struct slice note);

/* Notes a file that the search rejected, on each module that was resolved with one of the accepted files. */
void note_rejected_file(struct report *report, const struct documents *documents);

/* " in PLACE, PLACE", the places that were searched, or that there are none. */
struct slice places_searched(const struct resolver *resolver);

/* "LEAD: PATH, PATH" */
struct slice list_documents(struct report *report, const char *lead, struct document *const *documents, size_t count);

#endif
