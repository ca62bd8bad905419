/* --jsonl: many logs in one stream, each with an ID that its results carry. */
#ifndef FEED_RECORDS_H
#define FEED_RECORDS_H

#include "base/buffer.h"
#include "feed/read_stream.h"

/* A zeroed one is empty, and it can be filled again and again. */
struct record {
    struct buffer line, id, log; /* the ID is JSON, and "null" if there is none */
    const char *stream_name;
    uint64_t line_number;
    bool is_too_long;
};

struct record_stream {
    int stream;
    const char *name;
    struct unstack_symbols *symbols; /* whose files are not to stay locked while the stream is silent */
    struct buffer unread, utf16;
    size_t taken; /* of `unread` */
    bool has_started, is_utf16, has_ended;
    uint64_t line_number;
};

/* "-" is standard input. */
bool record_stream_open(struct record_stream *records, const char *path, struct unstack_symbols *symbols,
                        struct unstack_error *error);
void record_stream_close(struct record_stream *records);

/* Takes the next line that is not blank. At the end this fails with UNSTACK_OK. */
bool record_stream_next(struct record_stream *records, struct record *record, struct unstack_error *error);

/* Fills in the ID, even if it fails, and the log. */
bool record_parse(struct record *record, struct unstack_error *error);

/* Puts the record's place before the error. */
void record_blame(const struct record *record, struct unstack_error *error);

void record_free(struct record *record);

#endif
