/* Adds to a report what the symbols say of it. */
#ifndef RESOLVE_RESOLVE_H
#define RESOLVE_RESOLVE_H

#include "base/error.h"
#include "model/report.h"
#include "unstack/unstack.h"

/* Gives every frame a status, and a reason with any but resolved. Fails only when memory runs out. */
bool resolve_report(struct report *report, struct unstack_symbols *symbols, const struct unstack_options *options,
                    struct unstack_error *error);

/* Headers and runtimes that are compiled into the app without being its own code. */
bool is_toolchain_code(const struct source_frame *source);

/* What the files of this folder share. */
struct resolver {
    struct report *report;
    struct unstack_symbols *symbols;
    const struct unstack_options *options;
};

bool resolve_native(const struct resolver *resolver, struct module *module, struct unstack_error *error);

/* Each resolves all frames of its kinds, and returns false if a file changed while it was read. */
bool resolve_arkts(const struct resolver *resolver);
bool resolve_javascript(const struct resolver *resolver);
bool resolve_java(const struct resolver *resolver); /* and DEX */

/* A file that a build rewrote while we read it may have given anything, so its frames are resolved again. */
enum { MAX_ATTEMPTS = 3 };
void frame_forget_answer(struct frame *frame);

/* Whether a class or a script is the app's: by the user's patterns if there are any, else as given. */
bool is_app_name(const struct resolver *resolver, struct slice name, bool by_default);

/* Whether a file on the device holds the app's own code. */
bool is_app_file(const struct resolver *resolver, struct slice path, struct slice name);

/* The same of a source file, for a frame that names no library. */
bool is_app_source(const struct resolver *resolver, const struct source_frame *source);

bool is_system_file(struct slice path);

/* These two are in verify.c. The path is that of a symbol file. */
bool is_in_store(const struct resolver *resolver, struct slice path);
void verify_answers(const struct resolver *resolver);

/* The path for people; see `short_file`. */
struct slice shorten_source_path(const struct resolver *resolver, struct slice path);

/* Fills in the lines around the app's first frame, if its file is at hand. */
void quote_source(const struct resolver *resolver, struct first_app_frame *first);

void find_first_app_frame(const struct resolver *resolver);

#endif
