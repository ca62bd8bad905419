/* What the commands that decode share: symbols, options, and the exit status that results. */
#ifndef TOOLS_COMMON_SESSION_H
#define TOOLS_COMMON_SESSION_H

#include "feed/decode_log.h"
#include "feed/read_stream.h"
#include "tools/common/options.h"

struct session {
    struct unstack_symbols *symbols;
    struct unstack_options options;
    struct sink output;
    bool remarks_on_doubts; /* see decoder.h */
    bool has_bad_input;
    bool must_stop;     /* the output is closed or full, or memory ran out */
    bool awaits_store;  /* the default store does not exist yet */
    bool lacks_symbols; /* for a frame of the app */
    size_t unresolved, unverified;
};

/* Output goes to standard output, in colour on a terminal. False, after a remark, when memory runs out. */
bool session_start(struct session *session);

/* From now on, output goes to a file. */
void session_redirect(struct session *session, int stream, const char *name);

/* These remark on what goes wrong, and remember it. A path of "-" is standard input. */
void session_add_symbols(struct session *session, const char *path);
size_t session_decode(struct session *session, const char *path); /* returns the number of frames */
size_t session_decode_text(struct session *session, const char *name, struct slice log);
void session_fail(struct session *session, const struct unstack_error *error);

/* The options that decode and group have in common. */
struct symbol_choice {
    word_list paths, app_patterns;
    const char *release;
};

/* Adds the chosen paths, or the default symbols if there are none. `choice` must outlive the session. */
void session_choose_symbols(struct session *session, const struct symbol_choice *choice);

/* Decodes each line of the input as a record {"id": ..., "log" or "log_base64": ...}. */
void session_decode_records(struct session *session, const char *path);

/* Frees the symbols and returns the exit status. */
int session_end(struct session *session, bool is_strict);

#endif
