/* A reply under construction, and its two ways out. */
#ifndef SERVE_REPLY_H
#define SERVE_REPLY_H

#include "base/buffer.h"
#include "base/error.h"

#include <microhttpd.h>

#define JSON_TYPE "application/json"
#define TEXT_TYPE "text/plain; charset=utf-8"

enum { MAX_OWN_HEADERS = 2 };

struct header {
    const char *name, *value;
};

struct reply {
    unsigned status;
    const char *type;
    struct header headers[MAX_OWN_HEADERS]; /* beside those that every reply has */
    struct buffer body;

    bool is_file; /* in place of `body`; the reply owns the stream */
    int file;
    uint64_t file_size;
    bool stays_in_memory;
};

static inline uint64_t reply_size(const struct reply *reply) {
    return reply->file_size + reply->body.size;
}

/*
 * Moves the body to the end of a temporary file, which is then the reply's; the last addition needs that too. Where no
 * such file can be made, as on a read-only system, the body stays in memory.
 */
bool reply_spill(struct reply *reply, struct unstack_error *error);

/* Replaces the body with {"error": message}. */
void reply_set_error(struct reply *reply, unsigned status, struct slice message);

/* Hands the body or the file over to libmicrohttpd. */
bool reply_queue(struct reply *reply, struct MHD_Connection *http, bool is_last);

/* As it goes over the wire, for the moments at which libmicrohttpd takes no reply: before and within a request. */
void reply_spell(const struct reply *reply, struct buffer *out);

void reply_free(struct reply *reply);

#endif
